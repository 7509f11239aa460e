/** The parts of one cluster, judged together, and what their controllers do. */
import { toYamlStream } from '../../lib/base/yaml/write';
import { reviewSides } from '../../lib/commands/review/review';
import { joinReviews } from '../../lib/review/join';
import { reviewParts } from '../../lib/review/review';
import { scratch } from '../support/files';
import { binding, changed, crd, deployment, inApp, role, rule, version } from './fixtures';

const account = inApp('v1', 'ServiceAccount', 'manager');
const manager = deployment({}, { serviceAccountName: 'manager' });
const widgets = crd([version('v1', { type: 'object' })]);
const annotated = (object, annotations) => changed(object, (copy) => (copy.metadata.annotations = annotations));
const FLUX = { 'kustomize.toolkit.fluxcd.io/prune': 'disabled' };
const ARGO = { 'argocd.argoproj.io/sync-options': 'Prune=false' };
const HELM = { 'helm.sh/resource-policy': 'keep' };

const partsOf = (folders, rest = {}) =>
  Object.entries<any>(folders).map(([folder, objects]) => ({ folder, objects, ...rest }));
const briefly = ({ findings }) => findings.map(({ severity, rule, folders }) => `${severity} ${rule} ${folders}`);
const judged = (before, after, rest = {}) =>
  briefly(joinReviews(reviewParts(partsOf(before, rest), partsOf(after, rest))));

test('a reference is followed into another folder', () => {
  expect(judged({ a: [account], b: [manager] }, { a: [], b: [manager] })).toEqual([
    'breaking reference-broken b',
    'info object-removed a',
  ]);
  expect(judged({ a: [account], b: [deployment()] }, { a: [account], b: [manager] }).join()).not.toContain('breaking');
});

test('a role of one folder gives access through the binding of another', () => {
  const side = (resources) => ({ a: [role('r', [rule('get', resources)])], b: [binding('b', 'ClusterRole/r')] });

  expect(judged(side('pods'), side('pods secrets'))).toContain('risky permission-gained a');
});

test('an object that changes hands is not removed, but its data may be pruned on the way', () => {
  const moving = (object) => judged({ a: [object], b: [manager] }, { a: [], b: [manager, object] });

  expect(moving(account)).toEqual(['info object-moved b']);
  expect(moving(annotated(widgets, { ...FLUX, ...ARGO }))).toEqual([]);
  expect(moving(widgets)).toEqual(['risky data-moved b']);
});

test('folders that hold the same object are for different clusters, unless they name one', () => {
  const sides = [
    { dev: [widgets], prod: [widgets] },
    { dev: [], prod: [widgets] },
  ] as const;

  expect(judged(...sides)).toEqual(['breaking crd-removed dev']);
  expect(judged(...sides, { cluster: 'one' })).toEqual([]);
});

test.each([
  [undefined, { ...FLUX, ...ARGO }, 'risky'],
  [undefined, { ...FLUX, ...HELM }, 'breaking'],
  [{ controller: 'kustomize-controller' }, FLUX, 'risky'],
  [{ controller: 'kustomize-controller' }, { ...ARGO, ...HELM }, 'breaking'],
  [{ controller: 'kustomize-controller', prunes: false }, {}, 'risky'],
  [{ controller: 'argocd' }, ARGO, 'risky'],
  [{ controller: 'argocd' }, { ...FLUX, ...HELM }, 'breaking'],
  [{ controller: 'helm-controller' }, HELM, 'risky'],
  [{ controller: 'helm-controller' }, { ...FLUX, ...ARGO }, 'breaking'],
])('under %j, removing a CRD with %j is %s', (applier, annotations, severity) => {
  expect(judged({ a: [annotated(widgets, annotations)] }, { a: [] }, { applier })).toEqual([
    `${severity} crd-removed a`,
  ]);
});

test('a change that the controller never applies is said to be so, and breaks nothing', () => {
  const next = crd([version('v1', { type: 'object', required: ['size'] })]);
  const applier = { controller: 'helm-controller', neverUpgraded: new Set([next]) };

  expect(judged({ a: [widgets] }, { a: [next] }, { applier })).toEqual(['risky change-not-applied a']);
});

test('a controller that forces an update makes the object anew', () => {
  const sides = ['ClusterRole/x', 'ClusterRole/y'].map((to) => ({ a: [binding('b', to, undefined, [])] }));
  const applier = { controller: 'kustomize-controller', forces: true };

  expect(judged(sides[0], sides[1], { applier })).toEqual(['risky object-recreated a']);
});

test('the files that stock cdk8s writes are compared one by one', async () => {
  const side = (tag) =>
    scratch({
      'cluster.k8s.yaml': toYamlStream([deployment({ image: `example.com/a:1.${tag}` })]),
      'namespaced.k8s.yaml': toYamlStream([deployment({ args: ['--here'] })]),
    });

  expect(briefly(await reviewSides(side(1), side(2), {}, () => {}))).toEqual(['info image-changed cluster.k8s.yaml']);
});
