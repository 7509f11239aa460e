import { toYamlStream } from '../../lib/base/yaml/write';
import { binding, inApp, object, role, rule } from '../review/fixtures';
import { GIT_ENV, repository } from '../review/repository';
import { writeFiles } from '../support/files';
import { converting, definition, manager, namespace, resource, served, workload } from '../verify/fixtures';
import { describeVerify, outputFiles, verified } from '../verify/support';

const having = expect.stringContaining;
const [text, integer] = [{ type: 'string' }, { type: 'integer' }];
const stored = (version) => ({ ...version, storage: true });
const spare = (version) => ({ ...version, storage: false });
const claim = (accessMode) =>
  inApp('v1', 'PersistentVolumeClaim', 'data', {
    spec: { accessModes: [accessMode], resources: { requests: { storage: '1Gi' } } },
  });
const KEPT = [
  namespace('app'),
  role('a', [rule('get', 'pods')]),
  role('b', [rule('get', 'pods')]),
  ...manager('controller-manager'),
];

const OLD = [
  ...KEPT,
  definition('Widget', [
    served('v1', {
      size: integer,
      colour: text,
      'a.b': text,
      parts: { type: 'array', items: { type: 'object', properties: { name: text, note: text } } },
    }),
  ]),
  definition('Mode', [served('v1', { mode: { ...text, default: 'slow' } })]),
  definition('Gone'),
  definition('Bumped', [stored(served('v1alpha1', { size: integer }))]),
  definition('Twin', [served('v1', { size: integer, colour: text }), served('v2', { size: integer, colour: text })]),
  definition('Converted'),
  resource('Widget', 'shipped', { size: 50 }, 'v1', 'app'),
  workload('reselected'),
  inApp('v1', 'ServiceAccount', 'dropped'),
  workload('orphan', {}, { serviceAccountName: 'dropped' }),
  binding('rebound', 'ClusterRole/a'),
  claim('ReadWriteOnce'),
  inApp('v1', 'ConfigMap', 'free', { data: { a: '1' } }),
  inApp('policy/v1beta1', 'PodDisruptionBudget', 'ancient'),
];

const NEW = [
  ...KEPT,
  definition('Widget', [
    served('v1', {
      size: { ...integer, maximum: 10 },
      parts: { type: 'array', items: { type: 'object', properties: { name: text } } },
    }),
  ]),
  definition('Mode', [served('v1', { mode: { ...text, enum: ['fast'], default: 'fast' } })]),
  definition('Bumped', [served('v1', { size: integer })]),
  definition('Twin', [spare(served('v1', { size: integer })), stored(served('v2', { size: integer, colour: text }))]),
  definition(
    'Converted',
    [spare(served('v1', { size: integer })), stored(served('v2', { replicas: integer }))],
    converting('https://127.0.0.1:1/convert'),
  ),
  resource('Widget', 'shipped', { size: 50 }, 'v1', 'app'),
  workload('reselected', {}, {}, 'app', { selector: { matchLabels: { tier: 'b' } } }),
  workload('orphan', {}, { serviceAccountName: 'dropped' }),
  binding('rebound', 'ClusterRole/b'),
  claim('ReadWriteMany'),
  inApp('v1', 'ConfigMap', 'free', { data: { a: '2' } }),
  inApp('policy/v1', 'PodDisruptionBudget', 'ancient', { spec: { maxUnavailable: 1 } }),
];

const exported = resource('Widget', 'exported', { size: 2 });
Object.assign(exported.metadata, { resourceVersion: '7', uid: 'a', finalizers: ['example.com/keep'] });

const RESOURCES = [
  resource('Widget', 'fine', { size: 1, parts: [{ name: 'a' }] }),
  { ...exported, status: { ready: true } },
  resource('Widget', 'fine', { size: 2 }, 'v1', undefined),
  resource('Widget', 'large', { size: 11 }, 'v1', 'another-team'),
  resource('Widget', 'painted', { colour: 'red', 'a.b': 'c', parts: [{ name: 'a', note: 'b' }] }),
  resource('Widget', 'both', { size: 12, colour: 'red' }),
  resource('Mode', 'defaulted', {}),
  resource('Gone', 'homeless', {}),
  resource('Bumped', 'behind', {}, 'v1alpha1'),
  resource('Bumped', 'ahead', { size: 1 }),
  resource('Twin', 'stored-as-v1', { colour: 'red' }, 'v2'),
  resource('Converted', 'unconverted', { size: 1 }),
  resource('Converted', 'converted', { replicas: 1 }, 'v2'),
  object('other.example.com/v1', 'Thing', 'unknown'),
  object('v1', 'Secret', 'beside', { metadata: { namespace: 'team' }, stringData: { a: 'b' } }),
];

for (const version of ['1.29', '1.34'] as const) {
  describeVerify(version)(`an upgrade from a git revision, on Kubernetes ${version}`, () => {
    let result;
    beforeAll(async () => {
      const { folder: cwd } = repository(outputFiles('dist', OLD));
      writeFiles(cwd, { ...outputFiles('dist', NEW), 'apps/all.yaml': toYamlStream(RESOURCES) });
      result = await verified(['dist', '--upgrade-from=main:dist', '--resources=apps'], { cwd, version, env: GIT_ENV });
    });

    test('each update that is refused', () => {
      expect(result.status).toBe(1);
      expect(result.said('update-refused')).toEqual({
        reselected: having('spec.selector'),
        rebound: having('roleRef'),
        data: having('immutable'),
        'bumpeds.example.com': having('status.storedVersions[0]'),
      });
    });

    test("the install's own resource is checked as new, and a pruned account is missed", () => {
      expect(result.said('apply-refused')).toEqual({ shipped: having('spec.size') });
      expect(result.said('pod-not-admitted')).toEqual({ orphan: having('"dropped"') });
    });

    test('each resource that the new CRDs refuse, with the field', () => {
      expect(result.said('resource-refused')).toEqual({
        large: having('spec.size'),
        both: having('spec.size'),
        defaulted: having('spec.mode: Unsupported value: "slow"'),
        homeless: having('Gone'),
        behind: having('v1alpha1'),
      });
      expect(result.of('resource-refused')[0]).toMatchObject({ severity: 'breaking', file: 'apps/all.yaml' });
    });

    test('each field that is lost', () => {
      expect(result.of('resource-field-lost').map(({ severity, object, path }) => [severity, object, ...path])).toEqual(
        [
          ['breaking', 'Twin/team/stored-as-v1', 'spec', 'colour'],
          ['breaking', 'Widget/team/both', 'spec', 'colour'],
          ['breaking', 'Widget/team/painted', 'spec', 'colour'],
          ['breaking', 'Widget/team/painted', 'spec', 'parts', 0, 'note'],
          ['breaking', 'Widget/team/painted', 'spec', 'a.b'],
        ],
      );
    });

    test('what needs a conversion webhook, an unknown CRD or an older server is not passed', () => {
      expect(result.said('not-checked')).toEqual({
        unconverted: having('conversion webhook'),
        unknown: having('Thing'),
        ancient: having('policy/v1beta1'),
      });
    });
  });
}
