/** The certificates that `Webhook`, a CRD's `conversion` and a gRPC server's `tls` bring. */
import { OpsynthError } from '../../../base/errors';
import { ensureList, objectsAt, type JsonObject } from '../../../base/json';
import { about } from '../../../kube/object/about';
import type { Manifest } from '../../../kube/object/manifest';
import { fitName } from '../../../kube/object/names';
import { podSpecOf } from '../../../kube/workloads/pods';
import type { Context } from '../../pipeline/rendering';
import { useCertManager, useOpenShift, type Provision } from './providers';

/** Has the operator's provider fill a Secret for a new Service, which is changed in place. Gives the objects that this takes. */
export function issueCertificate(
  service: Manifest,
  context: Context,
): Partial<Provision> & { secret: string; objects: Manifest[] } {
  const { certificates = 'cert-manager' } = context.options;
  const [secret, objects] = [fitName(`${service.metadata.name}-cert`), new Set<Manifest>()];
  if (certificates === 'none') {
    context.warn({
      id: 'certificate-not-issued',
      ...about(service),
      cause: "with 'certificates: none', nothing issues this Service's TLS certificate",
      remedy: `supply one in the Secret '${secret}', and its CA to whatever calls the Service`,
    });
    return { secret, objects: [] };
  }
  const provider = (certificates === 'openshift' ? useOpenShift : useCertManager)(objects, context);
  return { ...provider({ service, callers: [] }, secret), objects: [...objects] };
}

/** Mounts a new volume in one container, in place. */
export function mountVolume(
  workload: Manifest,
  containerName: string,
  volume: JsonObject & { name: string },
  mountPath: string,
): void {
  const spec = podSpecOf(workload)!;
  const container = objectsAt(spec, 'containers').find(({ name }) => name === containerName)!;
  if (objectsAt(container, 'volumeMounts').some((mount) => mount.mountPath === mountPath)) {
    throw new OpsynthError(
      about(workload),
      `a certificate is to be mounted at ${mountPath}, where container '${containerName}' has a volume already`,
      'remove that mount; or keep it, and write the objects that use its certificate yourself',
    );
  }
  ensureList(spec, 'volumes').push(volume);
  ensureList(container, 'volumeMounts').push({ name: volume.name, mountPath, readOnly: true });
}
