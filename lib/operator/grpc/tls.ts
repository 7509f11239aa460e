/** Gives a gRPC server with `tls` its certificate, and the manager the CA. */
import { OpsynthError } from '../../base/errors';
import { ensureList, ensureObject } from '../../base/json';
import { about } from '../../kube/object/about';
import { copyOf, isKind, type Manifest } from '../../kube/object/manifest';
import { fitName } from '../../kube/object/names';
import { requireDeployment } from '../pipeline/infer';
import type { Context, Transform } from '../pipeline/rendering';
import { newAuthority } from '../stages/certificates/authority';
import { issueCertificate, mountVolume } from '../stages/certificates/serving';
import { placeOfServer, withDefaults, type Server } from './objects';

const SERVER_FOLDER = '/etc/grpc/tls';

export function caFolderOf({ serviceName }: Server): string {
  return `/etc/grpc/ca/${serviceName}`;
}

export const withGrpcCertificates: Transform = (objects, context) =>
  context.servers
    .filter(({ tls }) => tls)
    .reduce((before, options) => secure(before.map(copyOf), withDefaults(options, context), context), objects);

function secure(objects: readonly Manifest[], server: Server, context: Context): readonly Manifest[] {
  const { manager, options } = context;
  const { serviceName, namespace, containerName } = server;
  const service = objects.find(
    (one) => isKind(one, 'Service') && one.metadata.name === serviceName && one.metadata.namespace === namespace,
  )!;
  const isOpenShift = options.certificates === 'openshift';
  if (manager && namespace !== context.namespace && !isOpenShift) {
    throw new OpsynthError(
      about(service),
      `the CA of its certificate is in a Secret in '${namespace}', which the manager cannot mount`,
      "remove the gRPC server's 'namespace', or its 'tls'",
    );
  }
  const issued = issueCertificate(service, context);
  const secretName = issued.secret;
  const host = requireDeployment(objects, placeOfServer(server, context).deployment, namespace, 'grpcServer');
  mountVolume(host, containerName, { name: fitName(`${containerName}-tls`), secret: { secretName } }, SERVER_FOLDER);
  if (manager) {
    const source = isOpenShift
      ? { configMap: { name: 'openshift-service-ca.crt', items: [{ key: 'service-ca.crt', path: 'ca.crt' }] } }
      : { secret: { secretName, items: [{ key: 'ca.crt', path: 'ca.crt' }] } };
    const workload = requireDeployment(objects, manager.deployment, context.namespace, 'grpcServer');
    mountVolume(workload, manager.container, { name: fitName(`${serviceName}-ca`), ...source }, caFolderOf(server));
  }
  const certificate = issued.objects.find((one) => isKind(one, 'Certificate'));
  if (!certificate) return objects;
  // A client reads its CA once, so that must outlast the server's certificate.
  const authority = fitName(`${serviceName}-ca`);
  const spec = Object.assign(ensureObject(certificate, 'spec'), { issuerRef: { name: authority } });
  ensureList(spec, 'dnsNames').unshift(serviceName);
  return [...objects, certificate, ...newAuthority(authority, namespace)];
}
