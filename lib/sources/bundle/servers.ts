/** The Services, webhook configurations, conversions and APIServices that a ClusterServiceVersion declares. */
import { OpsynthError } from '../../base/errors';
import { clone, ensureObject, objectAt, objectsAt, stringAt, stringsAt, type JsonObject } from '../../base/json';
import { listed } from '../../base/words';
import { edited, identityOf, isCrd, isKind, placeOf, type Manifest } from '../../kube/object/manifest';
import { fitName } from '../../kube/object/names';
import { AUTH_DELEGATOR, AUTH_READER } from '../../kube/rbac/built-in';
import { newBinding } from '../../kube/rbac/rules';
import { serviceAccountOf } from '../../kube/workloads/pods';

const CONFIGURATION_KINDS = new Map([
  ['ValidatingAdmissionWebhook', 'ValidatingWebhookConfiguration'],
  ['MutatingAdmissionWebhook', 'MutatingWebhookConfiguration'],
]);

export function withServers(objects: readonly Manifest[], csv: Manifest, namespace: string): Manifest[] {
  const fail = (cause: string, remedy: string): OpsynthError => new OpsynthError(placeOf(csv), cause, remedy);
  const deployments = objects.filter((object) => isKind(object, 'Deployment'));
  const services = new Map<Manifest, Manifest>();
  /** The Deployment that a definition names, and the port of its Service that leads there. */
  const serverOf = (
    definition: JsonObject,
  ): { deployment: Manifest; service: { name: string; namespace: string; port: number } } => {
    const deployment = deployments.find(({ metadata }) => metadata.name === definition.deploymentName);
    if (!deployment) {
      const names = listed(deployments.map(({ metadata }) => metadata.name)) || 'none';
      throw fail(
        `'${String(definition.generateName ?? definition.name)}' is served by the unknown deployment '${String(definition.deploymentName)}'`,
        `name one of the bundle's: ${names}`,
      );
    }
    if (!services.has(deployment)) services.set(deployment, emptyService(deployment, namespace));
    const service = services.get(deployment)!;
    return { deployment, service: { name: service.metadata.name, namespace, port: openPort(service, definition) } };
  };

  const made: Manifest[] = [];
  const conversions = new Map<string, JsonObject>();
  for (const definition of objectsAt(csv, 'spec', 'webhookdefinitions')) {
    const { service } = serverOf(definition);
    const kind = CONFIGURATION_KINDS.get(String(definition.type));
    if (kind) {
      made.push(configurationOf(kind, definition, { ...service, path: definition.webhookPath }));
      continue;
    }
    if (definition.type !== 'ConversionWebhook') {
      throw fail(`'${String(definition.type)}' is not a type of webhook`, 'correct the bundle');
    }
    for (const name of stringsAt(definition, 'conversionCRDs')) {
      if (!objects.some((object) => isCrd(object) && object.metadata.name === name)) {
        throw fail(`a webhook converts '${name}', which the bundle does not hold`, 'add the CRD');
      }
      if (conversions.has(name)) throw fail(`two webhooks convert '${name}'`, 'keep one');
      conversions.set(name, {
        clientConfig: { service: { ...service, path: definition.webhookPath ?? '/' } },
        conversionReviewVersions: definition.admissionReviewVersions,
      });
    }
  }
  for (const definition of objectsAt(csv, 'spec', 'apiservicedefinitions', 'owned')) {
    const { deployment, service } = serverOf(definition);
    made.push(...apiServiceOf(definition, service, serviceAccountOf(deployment) ?? 'default'));
  }
  const replaced = new Map([...services.values()].map((service) => [identityOf(service), service]));
  const kept = objects.filter((object) => {
    // OLM overwrites a shipped Service of the same name. Its labels and other ports may be in use, so they stay.
    const ours = replaced.get(identityOf(object));
    const ports = objectsAt(ours, 'spec', 'ports');
    const others = objectsAt(object, 'spec', 'ports').filter(({ port }) => !ports.some((one) => one.port === port));
    if (!ours) return true;
    ours.metadata = clone(object.metadata);
    ensureObject(ours, 'spec').ports = [
      ...ports,
      ...others.map((port) => ({ name: `port-${String(port.port)}`, ...port })),
    ];
    return false;
  });
  return [
    ...kept.map((object) => (isCrd(object) ? withConversion(object, conversions.get(object.metadata.name)) : object)),
    ...services.values(),
    ...made,
  ];
}

function emptyService(deployment: Manifest, namespace: string): Manifest {
  const name = fitName(`${deployment.metadata.name.replaceAll('.', '-')}-service`);
  return {
    apiVersion: 'v1',
    kind: 'Service',
    metadata: { name, namespace },
    spec: { selector: clone(objectAt(deployment, 'spec', 'selector', 'matchLabels')), ports: [] },
  };
}

/** Adds a definition's port to the Service, and returns it. Two that differ only in their target get a port each. */
function openPort(service: Manifest, definition: JsonObject): number {
  const ports = objectsAt(service, 'spec', 'ports');
  let port = Number(definition.containerPort) || 443;
  const targetPort = definition.targetPort || port;
  while (ports.some((other) => other.port === port && other.targetPort !== targetPort)) port++;
  if (!ports.some((other) => other.port === port)) {
    ensureObject(service, 'spec').ports = [...ports, { name: String(port), port, targetPort }].sort(
      (a, b) => Number(a.port) - Number(b.port),
    );
  }
  return port;
}

function configurationOf(kind: string, definition: JsonObject, service: JsonObject): Manifest {
  const name = (stringAt(definition, 'generateName') ?? '').replace(/-$/, '');
  const { rules, failurePolicy, matchPolicy, objectSelector, sideEffects, timeoutSeconds, admissionReviewVersions } =
    definition;
  const webhook = {
    // Kubernetes wants a webhook's name to have three parts at least.
    name: name.split('.').length < 3 ? `${name}.webhook.local` : name,
    clientConfig: { service },
    rules,
    failurePolicy,
    matchPolicy,
    objectSelector,
    sideEffects,
    timeoutSeconds,
    admissionReviewVersions,
    reinvocationPolicy: kind.startsWith('Mutating') ? definition.reinvocationPolicy : undefined,
  };
  return clone({ apiVersion: 'admissionregistration.k8s.io/v1', kind, metadata: { name }, webhooks: [webhook] });
}

function withConversion(crd: Manifest, webhook: JsonObject | undefined): Manifest {
  if (!webhook) return crd;
  const form = crd.apiVersion.endsWith('v1beta1')
    ? { webhookClientConfig: webhook.clientConfig, conversionReviewVersions: webhook.conversionReviewVersions }
    : { webhook };
  return edited(crd, (copy) => (ensureObject(copy, 'spec').conversion = clone({ strategy: 'Webhook', ...form })));
}

/** An APIService, and what its server needs to have Kubernetes authenticate and authorize its callers. */
function apiServiceOf(
  { group, version }: JsonObject,
  service: { name: string; namespace: string },
  account: string,
): Manifest[] {
  const subjects = (): { kind: string; name: string; namespace: string }[] => [
    { kind: 'ServiceAccount', name: account, namespace: service.namespace },
  ];
  return [
    {
      apiVersion: 'apiregistration.k8s.io/v1',
      kind: 'APIService',
      metadata: { name: `${String(version)}.${String(group)}` },
      spec: { group, version, groupPriorityMinimum: 2000, versionPriority: 15, service },
    },
    newBinding(`${service.name}-auth-delegator`, undefined, { kind: 'ClusterRole', name: AUTH_DELEGATOR }, subjects()),
    newBinding(`${service.name}-auth-reader`, 'kube-system', { kind: 'Role', name: AUTH_READER }, subjects()),
  ];
}
