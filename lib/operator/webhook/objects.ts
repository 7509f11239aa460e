/** The Service, certificate and configurations by which the API server calls the manager. Names and defaults are kubebuilder's. */
import { OpsynthError } from '../../base/errors';
import { clone, ensureList, ensureObject, objectsAt, type JsonObject } from '../../base/json';
import { about } from '../../kube/object/about';
import { annotate, edited, isCrd, type Manifest } from '../../kube/object/manifest';
import { fitName } from '../../kube/object/names';
import { CERTIFICATE_MOUNTS } from '../../kube/references/certificates';
import { podSpecOf } from '../../kube/workloads/pods';
import { selectorOf } from '../grpc/objects';
import { requireManager } from '../pipeline/infer';
import type { Transform } from '../pipeline/rendering';
import { issueCertificate, mountVolume } from '../stages/certificates/serving';
import type { Hook } from './options';

const PORT = 9443;

const KINDS = { validating: 'ValidatingWebhookConfiguration', mutating: 'MutatingWebhookConfiguration' } as const;

export const withWebhooks: Transform = (objects, context) => {
  const hooks = context.added?.hooks ?? [];
  if (hooks.length === 0) return objects;
  const manager = requireManager(objects, context, 'Webhook');
  const service = {
    name: fitName(`${context.name}-webhook-service`),
    namespace: manager.metadata.namespace ?? context.namespace,
  };
  const serviceObject: Manifest = {
    apiVersion: 'v1',
    kind: 'Service',
    metadata: { ...service },
    spec: { selector: selectorOf(manager), ports: [{ name: 'https', port: 443, targetPort: PORT, protocol: 'TCP' }] },
  };
  const { secret, injection, objects: issuing } = issueCertificate(serviceObject, context);
  const clientConfigOf = ({ path }: Hook): JsonObject => ({ service: { ...service, path } });
  const injected = (caller: Manifest): Manifest =>
    injection ? edited(caller, (copy) => annotate(copy, ...injection)) : caller;

  const configurations = Object.entries(KINDS).flatMap(([type, kind]) => {
    const webhooks = hooks.flatMap((hook) =>
      hook.type === type && 'webhook' in hook ? [{ ...clone(hook.webhook), clientConfig: clientConfigOf(hook) }] : [],
    );
    const metadata = { name: `${context.name}-${type}-webhook-configuration` };
    const configuration = { apiVersion: 'admissionregistration.k8s.io/v1', kind, metadata, webhooks };
    requireDistinctNames(configuration);
    return webhooks.length > 0 ? [injected(configuration)] : [];
  });
  const changed = objects.map((object) => {
    if (object === manager) return edited(object, (copy) => serve(copy, context.manager!.container, secret));
    const hook = isCrd(object) && hooks.find((one) => one.type === 'conversion' && one.crd === object.metadata.name);
    if (!hook) return object;
    const webhook = { clientConfig: clientConfigOf(hook), conversionReviewVersions: ['v1'] };
    return edited(
      injected(object),
      (copy) => (ensureObject(copy, 'spec').conversion = { strategy: 'Webhook', webhook }),
    );
  });
  return [...changed, serviceObject, ...issuing, ...configurations];
};

function serve(manager: Manifest, containerName: string, secretName: string): void {
  const { name, mountPath } = CERTIFICATE_MOUNTS[0];
  mountVolume(manager, containerName, { name, secret: { secretName } }, mountPath);
  const container = objectsAt(podSpecOf(manager), 'containers').find((one) => one.name === containerName)!;
  if (objectsAt(container, 'ports').some(({ containerPort }) => containerPort === PORT)) return;
  ensureList(container, 'ports').push({ name: 'webhook-server', containerPort: PORT, protocol: 'TCP' });
}

function requireDistinctNames(configuration: Manifest): void {
  const names = objectsAt(configuration, 'webhooks').map(({ name }) => String(name));
  const twice = names.find((name, index) => names.indexOf(name) !== index);
  if (twice) {
    throw new OpsynthError(about(configuration), `two webhooks are called '${twice}'`, "give one of them a 'name'");
  }
}
