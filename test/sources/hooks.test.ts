import { join } from 'node:path';
import { toYamlStream } from '../../lib/base/yaml/write';
import { loadSource } from '../../lib/build/load-source';
import { scratch } from '../support/files';
import { view } from '../support/operators';

const RBAC = 'rbac.authorization.k8s.io';
const object = (apiVersion, kind, name, rest = {}, hook?) => ({
  apiVersion,
  kind,
  metadata: { name, namespace: 'a', ...(hook && { annotations: { 'helm.sh/hook': hook } }) },
  ...rest,
});
const job = (name, hook, pod = {}) => object('batch/v1', 'Job', name, { spec: { template: { spec: pod } } }, hook);
const account = (name, hook?) => object('v1', 'ServiceAccount', name, {}, hook);
const role = (name) => object(`${RBAC}/v1`, 'Role', name);
const binding = (name, roleName, ...accounts) =>
  object(`${RBAC}/v1`, 'RoleBinding', name, {
    roleRef: { apiGroup: RBAC, kind: 'Role', name: roleName },
    subjects: accounts.map((one) => ({ kind: 'ServiceAccount', name: one, namespace: 'a' })),
  });
const load = (...objects) => view(loadSource(join(scratch({ 'in.yaml': toYamlStream(objects) }), 'in.yaml')));
const namesOf = ({ objects }) => objects.map(({ kind, metadata }) => `${kind}/${metadata.name}`);

test.each(['pre-delete', 'post-delete', 'pre-rollback, post-rollback', 'test', 'test-success'])(
  'a %s hook is left out with what only it uses',
  (hook) => {
    const volumes = ['wipe-sh', 'settings'].map((name) => ({ name, configMap: { name } }));
    const source = load(
      ...[
        job('wipe', hook, { serviceAccountName: 'wiper', volumes }),
        account('wiper'),
        role('wiper'),
        binding('wiper', 'wiper', 'wiper'),
      ],
      ...[
        binding('wiper-reads', 'reader', 'wiper'),
        object('v1', 'ConfigMap', 'wipe-sh'),
        object('v1', 'ConfigMap', 'settings'),
      ],
      ...[
        job('wipe-too', hook, { serviceAccountName: 'main' }),
        job('main', undefined, { serviceAccountName: 'main' }),
      ],
      ...[account('main'), role('reader'), binding('main', 'reader', 'main')],
    );
    expect(namesOf(source)).toEqual([
      'ConfigMap/settings',
      'Job/main',
      'ServiceAccount/main',
      'Role/reader',
      'RoleBinding/main',
    ]);
    expect(source.warned('hook-dropped')).toHaveLength(7);
  },
);

test('an object that is given for several events, or also as no hook, is one object', () => {
  const { objects, ids } = load(
    ...['pre-install', 'post-upgrade', 'pre-delete'].map((hook) => account('a', hook)),
    account('b', 'pre-install'),
    account('b'),
  );
  expect([objects, ids]).toEqual([[account('a', 'pre-install,post-upgrade'), account('b')], []]);
});
