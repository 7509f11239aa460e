/** An operator with every trait that has stopped a sync. */
import { objectsOf } from '../operators';

const KILN_IMAGE = 'example.com/kiln:1.0.0';

const server = (name) => `
apiVersion: apps/v1
kind: Deployment
metadata: {name: ${name}, namespace: kiln-system}
spec:
  selector: {matchLabels: {app: ${name}}}
  template:
    metadata: {labels: {app: ${name}}}
    spec:
      serviceAccountName: kiln
      hostNetwork: false
      containers:
      - name: manager
        image: ${KILN_IMAGE}
        command: [sh, -c, "echo $$ > /tmp/pid; exec /manager"]
        env: [{name: WATCH_NAMESPACE, value: ""}]
        resources: {limits: {cpu: 2000m, memory: 0.5Gi}}
---
{apiVersion: v1, kind: Service, metadata: {name: ${name}, namespace: kiln-system}, spec: {selector: {app: ${name}}, ports: [{port: 443}]}}`;

const webhook = (name) => `
- name: ${name}.example.com
  admissionReviewVersions: [v1]
  sideEffects: None
  clientConfig: {service: {name: ${name}, namespace: kiln-system}}
  rules: [{apiGroups: [GROUP], apiVersions: ["*"], operations: [CREATE, UPDATE], resources: [kilns]}]`;

const version = (name, storage) => `
  - name: ${name}
    served: true
    storage: ${storage}
    additionalPrinterColumns: [{name: Heat, type: integer, jsonPath: .spec.heat, priority: 0}]
    schema: {openAPIV3Schema: {type: object, nullable: false, x-kubernetes-preserve-unknown-fields: true}}`;

const SOURCE = `
{apiVersion: v1, kind: Namespace, metadata: {name: kiln-system}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: kilns.GROUP}
spec:
  group: GROUP
  names: {kind: Kiln, plural: kilns}
  scope: Namespaced
  versions: ${version('v1', true)}${version('v2', false)}
  conversion:
    strategy: Webhook
    webhook: {conversionReviewVersions: [v1], clientConfig: {service: {name: kiln, namespace: kiln-system}}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: kiln, namespace: kiln-system}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: GROUP}
rules: [{apiGroups: [GROUP], resources: [kilns], verbs: [get, list, watch]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: GROUP}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: GROUP}
subjects: [{kind: ServiceAccount, name: kiln, namespace: kiln-system}]
---${server('kiln')}
---${server('guard')}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: GROUP}
webhooks: ${webhook('kiln')}${webhook('guard')}
---
{apiVersion: GROUP/v2, kind: Kiln, metadata: {name: sample, namespace: kiln-system}, spec: {heat: 1}}`;

/** Its props. Each name gives another API group and namespace, so that several can share a cluster. */
export function kiln(name: string, { converts = true } = {}) {
  const objects = objectsOf(SOURCE.replaceAll('GROUP', `${name}.example.com`));
  if (!converts) delete objects[1].spec.conversion;
  return { name, objects, namespace: name, primaryDeployment: 'kiln', certificates: 'cert-manager' as const };
}

/** Its manager is not ready until the Kiln that an argument names exists. The stand-in node reads the annotation. */
export function kilnWithSettings(name: string) {
  const { objects, ...props } = kiln(name, { converts: false });
  const settings = { ...objects.at(-1), metadata: { name: 'kiln-settings', namespace: 'kiln-system' } };
  const podTemplate = {
    metadata: { annotations: { 'waits-for': `/apis/${name}.example.com/v1/namespaces/${name}/kilns/kiln-settings` } },
    spec: { containers: [{ name: 'manager', args: ['--use=kiln-settings'] }] },
  };
  return { ...props, objects: [...objects, settings], podTemplate };
}

const WILDCARD = `
{apiVersion: cert-manager.io/v1, kind: ClusterIssuer, metadata: {name: kiln}, spec: {selfSigned: {}}}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {name: all, namespace: kiln-system}
spec: {secretName: all-tls, dnsNames: ["*.kiln-system.svc"], issuerRef: {kind: ClusterIssuer, name: kiln}}`;

/** It brings a ClusterIssuer, and one Certificate for both of its Services. */
export function wildcardKiln(name: string) {
  const { objects, ...props } = kiln(name, { converts: false });
  for (const { spec } of objects.filter(({ kind }) => kind === 'Deployment')) {
    spec.template.spec.volumes = [{ name: 'tls', secret: { secretName: 'all-tls' } }];
    spec.template.spec.containers[0].volumeMounts = [{ name: 'tls', mountPath: '/tls' }];
  }
  const webhooks = objects.find(({ kind }) => kind === 'ValidatingWebhookConfiguration');
  webhooks.metadata.annotations = { 'cert-manager.io/inject-ca-from': 'kiln-system/all' };
  return { ...props, objects: [...objects, ...objectsOf(WILDCARD)] };
}
