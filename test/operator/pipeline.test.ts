import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Chart, JsonPatch, Testing } from 'cdk8s';
import { loadSource, writeOutputs } from '../../lib/api';
import { scratch } from '../support/files';
import { newOperator, view, warned, WIDGET } from '../support/operators';

const extra = {
  apiVersion: 'apps/v1',
  kind: 'Deployment',
  metadata: { name: 'dashboard', namespace: 'widget-system' },
  spec: {
    selector: { matchLabels: { app: 'dashboard' } },
    template: {
      metadata: { labels: { app: 'dashboard' } },
      spec: { containers: [{ name: 'ui', image: 'example.com/dashboard:1', args: ['pull example.org/a/b:1 first'] }] },
    },
  },
};

function widget(props = {}) {
  const source = loadSource(WIDGET);
  const operator = newOperator({ ...source, objects: [...source.objects, extra], ...props });
  return { operator, manager: operator.object('Deployment', operator.render().manager.deployment) };
}

describe('checks see patched objects', () => {
  test('an image and an account that a patch brings in are reported, in every install', () => {
    const { operator, manager } = widget({ images: { registry: 'mirror.test' } });
    manager.addJsonPatch(
      JsonPatch.replace('/spec/template/spec/containers/0/image', 'docker.io/acme/other:1'),
      JsonPatch.add('/spec/template/spec/serviceAccountName', 'nobody'),
    );
    for (const warnings of [operator.warnings, operator.render({ namespace: 'x', scope: 'namespaced' }).warnings]) {
      expect(warned(warnings, 'image-not-mirrored').join()).toContain('containers[0].image');
      expect(warnings.filter(({ cause }) => cause.includes('nobody'))).toHaveLength(1);
    }
  });

  test('a patch that mends what is warned of ends the warning', () => {
    const { operator } = widget({ images: { registry: 'mirror.test' } });
    expect(warned(operator.warnings, 'image-not-mirrored')).toHaveLength(1);
    operator.object('Deployment', 'dashboard').addJsonPatch(JsonPatch.remove('/spec/template/spec/containers/0/args'));
    expect(warned(operator.warnings, 'image-not-mirrored')).toEqual([]);
  });

  test('a manager that a patch renames is still the manager', () => {
    const { operator, manager } = widget();
    manager.addJsonPatch(JsonPatch.replace('/metadata/name', 'renamed'));
    expect(operator.render().manager.deployment).toBe('renamed');
    expect(operator.render({ scope: 'namespaced' }).manager.deployment).toBe('renamed');
  });
});

describe('a removed child', () => {
  test('is gone from a stock synth and from every output', () => {
    const { operator } = widget({ scope: 'namespaced', version: '1.0.0' });
    expect(operator.node.tryRemoveChild(operator.object('Deployment', 'dashboard').node.id)).toBe(true);
    const outdir = scratch();
    const { files } = writeOutputs(operator, {
      outdir,
      quiet: true,
      helm: {},
      olm: { imageRepository: 'example.com/w' },
    });

    expect(files.filter((file) => /^(helm|olm|split)\//.test(file)).length).toBeGreaterThan(10);
    expect(files.filter((file) => readFileSync(join(outdir, file), 'utf8').includes('dashboard'))).toEqual([]);
    expect(JSON.stringify(Testing.synth(Chart.of(operator)))).not.toContain('dashboard');
    expect(() => operator.object('Deployment', 'dashboard')).toThrow(/no Deployment 'dashboard'/);
  });

  test('takes along the Roles that stand for it in the other scope', () => {
    const { operator } = widget();
    const { name } = view(operator.render()).all('ClusterRoleBinding')[0].metadata;
    const bindings = () =>
      view(operator.render({ scope: 'namespaced' }))
        .all('RoleBinding')
        .map((one) => one.metadata.name);
    expect(bindings()).toContain(name);
    operator.node.tryRemoveChild(operator.object('ClusterRoleBinding', name).node.id);
    expect(bindings()).not.toContain(name);
  });

  test('may be the manager', () => {
    const { operator, manager } = widget({
      grpcServer: { image: 'example.com/server:1', port: 3001 },
      accept: [{ rule: 'service-unreachable', reason: 'The manager runs elsewhere.' }],
    });
    operator.node.tryRemoveChild(manager.node.id);
    const { files } = writeOutputs(operator, { outdir: scratch(), quiet: true, helm: {} });
    expect(operator.render()).toMatchObject({ manager: undefined, grpcServers: [] });
    expect(files.filter((file) => /deployment/.test(file))).toEqual([expect.stringContaining('dashboard')]);
  });
});
