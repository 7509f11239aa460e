/** Random objects of built-in kinds and random patches, made from the table of types, and judged by kubectl. */
import fc from 'fast-check';
import { strategicMerge } from '../../lib/kube/object/strategic-merge';
import { builtInFields, builtInType } from '../../lib/kube/schema/built-in-types';
import { describeWith, runOk, runsOf, tool } from '../support/tools';

const KINDS = [
  'apps/v1 Deployment',
  'apps/v1 StatefulSet',
  'batch/v1 CronJob',
  'v1 Pod',
  'v1 Service',
  'v1 ServiceAccount',
  'v1 ConfigMap',
  'policy/v1 PodDisruptionBudget',
  'networking.k8s.io/v1 NetworkPolicy',
  'rbac.authorization.k8s.io/v1 ClusterRole',
  'admissionregistration.k8s.io/v1 ValidatingWebhookConfiguration',
  'admissionregistration.k8s.io/v1 ValidatingAdmissionPolicy',
];
const RUNS = runsOf(4);
const SCALARS = {
  string: ['a', 'b', 'c', 'd'],
  integer: [1, 2, 3, 4],
  boolean: [true, false],
  quantity: ['1', '2'],
  intOrString: [1, 'a'],
};

/** Whether a list that merges is among the next levels, so that the random values go where the merge keys are. */
function leadsToMerge(field, depth = 5) {
  return (
    field.merges ||
    (depth > 0 &&
      !field.collection &&
      [...(builtInFields(field.type)?.values() ?? [])].some((inner) => leadsToMerge(inner, depth - 1)))
  );
}

/** A value of a type. With `old`, a patch for that value, which also deletes and replaces. */
function valueOf(type, random: () => number, old = undefined, depth = 0) {
  const pick = (items) => items[Math.floor(random() * items.length)];
  const some = (items) => items.filter(() => random() < 0.6).sort(() => random() - 0.5);
  const fields = builtInFields(type);
  if (!fields) return SCALARS[type] && pick(SCALARS[type]);
  const result = {};
  for (const [name, field] of depth > 7 ? [] : fields) {
    const had = old?.[name];
    if (
      ['apiVersion', 'kind', 'status', 'name', 'namespace', 'managedFields'].includes(name) ||
      random() > (leadsToMerge(field) ? 0.8 : had ? 0.4 : 0.08)
    ) {
      continue;
    }
    const inner = (previous = undefined) => valueOf(field.type, random, previous, depth + 1);
    if (had !== undefined && random() < 0.1) result[name] = null;
    else if (field.mergeKey) {
      const items = some(SCALARS[builtInFields(field.type).get(field.mergeKey).type]).map((id) => {
        const twin = had?.find((item) => item[field.mergeKey] === id);
        return { ...(twin && random() < 0.2 ? { $patch: 'delete' } : inner(twin)), [field.mergeKey]: id };
      });
      if (items.length > 0) result[name] = items;
    } else if (field.collection === 'list') {
      result[name] = field.merges ? ['z', ...some(SCALARS.string)] : [inner() ?? 'a'];
    } else if (field.collection === 'map') {
      result[name] = Object.fromEntries(
        some(['x', 'y']).map((key) => [key, had?.[key] && random() < 0.3 ? null : inner()]),
      );
    } else result[name] = inner(had);
  }
  return result;
}

describeWith('kubectl')('a strategic merge equals that of kubectl patch --local', () => {
  const judge = (object, patch) => {
    const args = ['patch', '--local', '-f', '-', '-o', 'json', '-p', JSON.stringify(patch)];
    const theirs = JSON.parse(runOk(tool('kubectl'), args, { input: JSON.stringify(object) }));
    expect(strategicMerge(object, patch, builtInType(object), { place: 'patch', style: 'kubectl' })).toEqual(theirs);
    return theirs;
  };

  test.each(KINDS)('on random patches of a %s', (name) => {
    const [apiVersion, kind] = name.split(' ');
    const type = builtInType({ apiVersion, kind });
    let changed = 0;
    fc.assert(
      fc.property(fc.infiniteStream(fc.noBias(fc.nat(9999))), (numbers) => {
        const random = () => numbers.next().value / 10000;
        const made = valueOf(type, random);
        const object = JSON.parse(
          JSON.stringify({ ...made, apiVersion, kind, metadata: { ...made.metadata, name: 'a' } }),
        );
        const patch = JSON.parse(JSON.stringify(valueOf(type, random, object)));
        if (patch.metadata === null) delete patch.metadata;
        changed += Number(JSON.stringify(judge(object, patch)).length !== JSON.stringify(object).length);
      }),
      { seed: 1, numRuns: RUNS, endOnFailure: true },
    );
    expect(changed).toBeGreaterThan(0);
  });

  test.each([
    { spec: { containers: [{ name: 'd' }, { $patch: 'replace' }] } },
    {
      spec: {
        '$setElementOrder/containers': [{ name: 'c' }, { name: 'd' }, { name: 'a' }],
        containers: [{ name: 'd' }],
      },
    },
    { spec: { volumes: [{ name: 'v', $retainKeys: ['name', 'secret'], secret: { secretName: 's' } }] } },
    { spec: { nodeSelector: { $patch: 'replace', b: 'c' } } },
    { metadata: { '$deleteFromPrimitiveList/finalizers': ['x'] } },
  ])('on the directives of %j', (patch) => {
    const spec = {
      containers: ['a', 'b', 'c'].map((name) => ({ name })),
      volumes: [{ name: 'v', emptyDir: {} }],
      nodeSelector: { a: 'b' },
    };
    const pod = { apiVersion: 'v1', kind: 'Pod', metadata: { name: 'a', finalizers: ['x', 'y'] }, spec };
    expect(judge(pod, patch)).not.toEqual(pod);
  });
});
