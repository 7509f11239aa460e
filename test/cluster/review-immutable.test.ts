/** Changes each field of each built-in kind, and compares the review's answer with the API server's. */
import { at, clone, ensureObject, formatPath, isObject } from '../../lib/base/json';
import { builtInFields, builtInType } from '../../lib/kube/schema/built-in-types';
import { reviewObjects } from '../../lib/review/review';
import { binding, changed, inApp, object, podTemplate, role, rule } from '../review/fixtures';
import { describeCluster } from '../support/cluster';
import { contains, urlOf, useServer } from './review-server';
import { UPDATES } from './review-updates';

const ADMISSION = 'admissionregistration.k8s.io/v1';
const devices = { requests: [{ name: 'a', exactly: { deviceClassName: 'a' } }] };
const matchConstraints = {
  resourceRules: [{ apiGroups: ['none.example.com'], apiVersions: ['v1'], operations: ['CREATE'], resources: ['a'] }],
};

/** One of each kind. None names anything that the server would call. */
const SAMPLES = [
  ...new Map(UPDATES.toReversed().map(({ before }) => [before.kind, before])).values(),
  inApp('v1', 'Endpoints', 'a'),
  inApp('v1', 'LimitRange', 'a', { spec: { limits: [{ type: 'PersistentVolumeClaim', max: { storage: '9Ti' } }] } }),
  object('v1', 'Namespace', 'a'),
  object('v1', 'Node', 'a', { spec: { podCIDR: '10.1.0.0/24', providerID: 'a' } }),
  inApp('v1', 'PodTemplate', 'a', { template: podTemplate() }),
  inApp('v1', 'ReplicationController', 'a', { spec: { replicas: 0, selector: { app: 'a' }, template: podTemplate() } }),
  inApp('v1', 'ServiceAccount', 'a'),
  object(ADMISSION, 'MutatingWebhookConfiguration', 'a'),
  object(ADMISSION, 'ValidatingWebhookConfiguration', 'a'),
  object(ADMISSION, 'ValidatingAdmissionPolicy', 'a', {
    spec: { matchConstraints, validations: [{ expression: 'true' }] },
  }),
  object(ADMISSION, 'ValidatingAdmissionPolicyBinding', 'a', {
    spec: { policyName: 'a', validationActions: ['Warn'] },
  }),
  inApp('apps/v1', 'ControllerRevision', 'a', { revision: 1, data: { a: 'a' } }),
  inApp('autoscaling/v2', 'HorizontalPodAutoscaler', 'a', {
    spec: { maxReplicas: 3, scaleTargetRef: { apiVersion: 'apps/v1', kind: 'Deployment', name: 'none' } },
  }),
  inApp('coordination.k8s.io/v1', 'Lease', 'a', { spec: { holderIdentity: 'a' } }),
  object('flowcontrol.apiserver.k8s.io/v1', 'FlowSchema', 'a', { spec: { priorityLevelConfiguration: { name: 'a' } } }),
  object('flowcontrol.apiserver.k8s.io/v1', 'PriorityLevelConfiguration', 'a', {
    spec: { type: 'Limited', limited: { limitResponse: { type: 'Reject' } } },
  }),
  inApp('networking.k8s.io/v1', 'Ingress', 'a', {
    spec: { defaultBackend: { service: { name: 'a', port: { number: 80 } } } },
  }),
  inApp('networking.k8s.io/v1', 'NetworkPolicy', 'a', { spec: { podSelector: {} } }),
  object('networking.k8s.io/v1', 'ServiceCIDR', 'a', { spec: { cidrs: ['10.2.0.0/24'] } }),
  role('a', [rule('get', 'pods')]),
  role('a', [rule('get', 'pods')], 'app'),
  binding('a', 'ClusterRole/a'),
  object('resource.k8s.io/v1', 'DeviceClass', 'a', { spec: { selectors: [{ cel: { expression: 'true' } }] } }),
  inApp('resource.k8s.io/v1', 'ResourceClaim', 'a', { spec: { devices } }),
  inApp('resource.k8s.io/v1', 'ResourceClaimTemplate', 'a', { spec: { spec: { devices } } }),
  object('resource.k8s.io/v1', 'ResourceSlice', 'a', {
    spec: { driver: 'example.com', nodeName: 'a', pool: { name: 'a', generation: 1, resourceSliceCount: 1 } },
  }),
  object('storage.k8s.io/v1', 'CSINode', 'a', { spec: { drivers: [{ name: 'a', nodeID: 'a' }] } }),
  inApp('storage.k8s.io/v1', 'CSIStorageCapacity', 'a', {
    storageClassName: 'a',
    nodeTopology: { matchLabels: { a: 'a' } },
  }),
  object('storage.k8s.io/v1', 'VolumeAttachment', 'a', {
    spec: { attacher: 'a', nodeName: 'a', source: { persistentVolumeName: 'a' } },
  }),
].filter((one, index, all) => all.findIndex(({ kind }) => kind === one.kind) === index);

/** What no manifest holds, what is named after its content, and what review-verify.test.ts changes. */
const LEFT_OUT = ['APIService', 'CertificateSigningRequest', 'CustomResourceDefinition', 'Event', 'IPAddress'];

/** Other values for a field. The server tells which of them are valid. */
function valuesFor(field, value) {
  if (field.choices) return field.choices.filter((choice) => choice !== value);
  if (typeof value === 'string' && /^10\./.test(value)) return [value.replace('10.', '11.')];
  const scalars = {
    boolean: [!value],
    bytes: ['Yg=='],
    integer: [(value ?? 1) + 1],
    intOrString: [7],
    quantity: ['3Gi'],
  };
  return scalars[field.type] ?? (field.type === 'string' ? [value ? `${value}b` : 'b'] : []);
}

/** An edit for each field that the object has, and for each that can be set beside or below one. */
function editsOf(value, type: string, path: (string | number)[]) {
  return [...(builtInFields(type) ?? [])].flatMap(([name, field]) => {
    const [inner, here] = [value?.[name], [...path, name]];
    if (['apiVersion', 'kind', 'status'].includes(name) && path.length === 0) return [];
    if (name === 'metadata') return [{ path: [...here, 'annotations'], value: { b: 'b' } }];
    const isList = field.collection === 'list';
    if (builtInFields(field.type)) {
      // A list's first item stands for the others. Of what is absent, only the object's own structs are entered.
      if (field.collection === 'map' || (inner === undefined && (isList || value === undefined || path.length > 2))) {
        return [];
      }
      return isList ? editsOf(inner[0], field.type, [...here, 0]) : editsOf(inner, field.type, here);
    }
    if (field.type === 'any' && isObject(inner)) return [{ path: here, value: { ...inner, b: 'b' } }];
    return valuesFor(field, isList ? inner?.[0] : field.collection ? undefined : inner).map((one) => ({
      path: here,
      value: isList ? [one] : field.collection ? { ...inner, b: one } : one,
    }));
  });
}

describeCluster()('the fields that cannot be updated', () => {
  const { cluster, apply, mustApply } = useServer();

  test('are tried for each kind that the server stores', async () => {
    const { groups } = (await cluster.request('GET', '/apis')).body;
    const paths = ['/api/v1', ...groups.map(({ preferredVersion }) => `/apis/${preferredVersion.groupVersion}`)];
    const lists = await Promise.all(paths.map(async (path) => (await cluster.request('GET', path)).body.resources));
    const kinds = lists.flat().filter(({ name, verbs }) => !name.includes('/') && verbs.includes('patch'));

    expect(new Set(kinds.map(({ kind }) => kind))).toEqual(new Set([...SAMPLES.map(({ kind }) => kind), ...LEFT_OUT]));
  });

  test.each(SAMPLES)('of $kind', async (sample) => {
    const before = changed(sample, (copy) => (copy.metadata.name = `old-${sample.kind.toLowerCase()}`));
    await mustApply(before);
    if (before.kind === 'PersistentVolumeClaim') {
      const status = { phase: 'Bound', capacity: { storage: '2Gi' } };
      await mustApply(
        object('storage.k8s.io/v1', 'StorageClass', 'growing', { provisioner: 'a', allowVolumeExpansion: true }),
      );
      await cluster.request(
        'PATCH',
        `${urlOf(before)}/status`,
        { status },
        { 'content-type': 'application/merge-patch+json' },
      );
    }

    const results = await Promise.all(
      editsOf(before, builtInType(before), []).map(async ({ path, value }) => {
        const after = changed(before, (copy) => {
          let parent = copy;
          for (const step of path.slice(0, -1)) parent = parent[step] ?? ensureObject(parent, step);
          parent[path.at(-1)] = clone(value);
        });
        const created = await apply({ ...after, metadata: { ...after.metadata, name: 'new' } }, '&dryRun=All');
        // A value that is invalid in itself, or that the server drops or rewrites, tells nothing about updates.
        if (created.status >= 300 || !contains(at(created.body, ...path), value)) return [];
        const { status, body } = await apply(after, '&dryRun=All');
        const review = reviewObjects([before], [after]).findings.some(({ rule }) =>
          /^(immutable|defaulted)-field$/.test(rule),
        );
        return [
          {
            edit: `${formatPath(path)} = ${JSON.stringify(value)}`,
            review,
            server: status >= 300 && body.message.slice(-150),
          },
        ];
      }),
    );

    expect(results.flat().length).toBeGreaterThan(0);
    expect(results.flat().filter(({ review, server }) => review !== Boolean(server))).toEqual([]);
  });
});
