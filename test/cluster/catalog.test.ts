import { rmSync } from 'node:fs';
import { dirname, delimiter, join } from 'node:path';
import { inlineBlobs, jsonStream, publish } from '../sources/catalog/fixtures';
import { describeCluster, useCluster } from '../support/cluster';
import { readTree, scratch, writeFiles } from '../support/files';
import { useRegistry } from '../support/registry';
import { describeWith, opsynth, run, runOk, tool } from '../support/tools';

describeCluster()('from a catalog to a cluster', () => {
  const cluster = useCluster({ controllers: false });

  describeWith('crane')('through a registry', () => {
    const registry = useRegistry();

    test('build, apply, update, apply; then with the registry stopped, build the same bytes', async () => {
      const source = { catalog: `oci://${registry.host}/catalog:latest`, package: 'widget', channel: 'stable' };
      const accept = [{ rule: 'helm-scope-broken', reason: 'The made-up manager has no watch setting.' }];
      const config = { source, accept, namespace: 'widgets', outputs: { helm: {} } };
      const cwd = scratch({ 'opsynth.yaml': JSON.stringify(config) });
      const env = { OPSYNTH_CACHE_DIR: scratch() };
      const command = (...args) => {
        const { status, stdout, stderr } = opsynth(args, { cwd, env });
        expect([status, stderr]).toEqual([0, expect.not.stringMatching(/warning|error/)]);
        return stdout;
      };
      const expectInstalled = (version, digest) => {
        command('build');
        cluster.apply(readTree(cwd)['dist/widget.k8s.yaml']);
        const { metadata, spec } = cluster.get('deployment', 'widget', '-n', 'widgets');
        expect(spec.template.spec.containers[0].image).toBe(`example.com/widget:${version}`);
        expect(metadata.annotations).toMatchObject({
          'olm.operatorframework.io/package-name': 'widget',
          'olm.operatorframework.io/bundle-version': version,
          'olm.operatorframework.io/bundle-reference': `${registry.host}/widget:${version}@${digest}`,
        });
      };
      const readsSecrets = () =>
        cluster.can('system:serviceaccount:widgets:widget', { verb: 'list', resource: 'secrets' });

      await publish(registry.host, ['1.0.0']);
      command('build');
      const bundles = await publish(registry.host, ['1.0.0', '1.1.0', '2.0.0']);
      expectInstalled('1.0.0', bundles['1.0.0'].digest);
      expect(command('update')).toContain('widget: 1.0.0 -> 1.1.0');
      expectInstalled('1.1.0', bundles['1.1.0'].digest);
      expect(await readsSecrets()).toBe(false);
      expect(command('update')).toMatch(/1\.1\.0 -> 2\.0\.0[^]*gains get, list on secrets/);
      expectInstalled('2.0.0', bundles['2.0.0'].digest);
      expect(await readsSecrets()).toBe(true);

      const online = readTree(cwd);
      await registry.stop();
      rmSync(join(cwd, 'dist'), { recursive: true });
      command('build');
      expect(readTree(cwd)).toEqual(online);
      expect(opsynth(['update'], { cwd, env })).toMatchObject({
        status: 2,
        stderr: expect.stringContaining(`cannot reach ${registry.host}`),
      });
      expect(readTree(cwd)).toEqual(online);
    });
  });

  for (const helm of ['helm3', 'helm4'] as const) {
    describeWith(helm)(`with ${helm}`, () => {
      test("resolve starts from the release's deployed revision", () => {
        const config = {
          source: { catalog: 'catalog', package: 'widget' },
          scope: 'namespaced',
          outputs: { helm: {} },
        };
        const cwd = scratch({
          'opsynth.yaml': JSON.stringify(config),
          'catalog/c.json': jsonStream(inlineBlobs(['1.0.0'])),
          'foreign/Chart.yaml': '{apiVersion: v2, name: foreign, version: 0.1.0}',
        });
        const home = scratch();
        const env = {
          KUBECONFIG: cluster.kubeconfig,
          PATH: dirname(tool(helm)) + delimiter + process.env.PATH,
          HOME: home,
          XDG_CACHE_HOME: home,
          XDG_CONFIG_HOME: home,
        };
        const upgrade = (chart) => [
          'upgrade',
          '--install',
          'mine',
          chart,
          '--namespace',
          helm,
          '--create-namespace',
          '--set',
          'crds.enabled=false',
        ];
        const succeeds = (command) => expect(opsynth([command], { cwd }).status).toBe(0);
        const resolve = () =>
          opsynth(['resolve', 'catalog', 'widget', '--installed-release', 'mine', '-n', helm, '--format', 'json'], {
            cwd,
            env,
          });

        expect(resolve().stderr).toMatch(/^error: Helm release mine: helm failed: .*not found/);
        runOk(tool(helm), upgrade('./foreign'), { cwd, env });
        expect(resolve().stderr).toContain('give the version with --installed');
        succeeds('build');
        runOk(tool(helm), upgrade('dist/helm/widget'), { cwd, env });
        writeFiles(cwd, { 'catalog/c.json': jsonStream(inlineBlobs(['1.0.0', '1.1.0', '2.0.0'])) });
        succeeds('update');
        succeeds('build');
        writeFiles(cwd, {
          'dist/helm/widget/templates/refused.yaml': '{apiVersion: v1, kind: ConfigMap, metadata: {name: Not_Valid}}',
        });
        expect(run(tool(helm), upgrade('dist/helm/widget'), { cwd, env }).status).toBe(1);
        expect(runOk(tool(helm), ['history', 'mine', '--namespace', helm], { env })).toContain('failed');
        expect(JSON.parse(resolve().stdout)).toMatchObject({ installed: '1.0.0', version: '1.1.0' });
      });
    });
  }
});
