import { binding, inApp, object, podTemplate, role, rule } from '../review/fixtures';

export const namespace = (name: string, labels?: object) => object('v1', 'Namespace', name, { metadata: { labels } });

export function served(name: string, properties: object, rest: object = {}) {
  const spec = { type: 'object', properties, ...rest };
  return {
    name,
    served: true,
    storage: name === 'v1',
    schema: { openAPIV3Schema: { type: 'object', properties: { spec } } },
  };
}

export function definition(
  kind: string,
  versions: object[] = [served('v1', { size: { type: 'integer' } })],
  rest: object = {},
) {
  const plural = `${kind.toLowerCase()}s`;
  return object('apiextensions.k8s.io/v1', 'CustomResourceDefinition', `${plural}.example.com`, {
    spec: { group: 'example.com', names: { kind, plural }, scope: 'Namespaced', versions, ...rest },
  });
}

export const converting = (url: string) => ({
  conversion: { strategy: 'Webhook', webhook: { conversionReviewVersions: ['v1'], clientConfig: { url } } },
});

export const resource = (kind: string, name: string, spec: object, version = 'v1', inNamespace = 'team') =>
  object(`example.com/${version}`, kind, name, { metadata: { namespace: inNamespace }, spec });

export function workload(
  name: string,
  container: object = {},
  pod: object = {},
  inNamespace = 'app',
  spec: object = {},
) {
  return object('apps/v1', 'Deployment', name, {
    metadata: { namespace: inNamespace },
    spec: { selector: { matchLabels: { app: 'a' } }, template: podTemplate(container, pod), ...spec },
  });
}

/** A manager in the namespace app, with these rules in the whole cluster or in one namespace. */
export function manager(
  name: string,
  rules = [rule('list watch', '*', 'example.com')],
  container: object = {},
  boundIn?: string,
) {
  return [
    inApp('v1', 'ServiceAccount', name),
    role(name, rules),
    binding(name, `ClusterRole/${name}`, boundIn, [{ kind: 'ServiceAccount', namespace: 'app', name }]),
    workload(name, container, { serviceAccountName: name }),
  ];
}
