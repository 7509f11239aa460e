import { join } from 'node:path';
import { containersOf } from '../../lib/kube/workloads/pods';
import { useCluster } from '../support/cluster';
import { CertManager } from '../support/controllers/cert-manager';
import { Flux } from '../support/controllers/flux';
import { build, INSTALLS, live, objectsInReadme, trustedWebhooks, UPGRADE } from '../support/controllers/installs';
import { kiln, kilnWithSettings } from '../support/controllers/kiln';
import { StandInNode } from '../support/controllers/node';
import { describeControllers, using } from '../support/controllers/programs';
import { newOperator } from '../support/operators';

describeControllers('flux', 'cert-manager')('Flux', () => {
  const cluster = useCluster();
  const node = using(new StandInNode(cluster));
  using(new CertManager(cluster));
  const flux = using(new Flux(cluster));

  /** Creates the Kustomizations of ordered/README.md, or else one for the output folder. Gives their names. */
  function deploy(folder, { bases }, specFor = (_path) => ({})) {
    // Substitution is on, so that it would change whatever is not guarded.
    const postBuild = { substitute: { unused: 'x' } };
    if (bases.length === 0) {
      flux.deploy(folder, folder, { postBuild });
      return [folder];
    }
    return objectsInReadme(join(flux.repository, folder, 'ordered')).map(
      ({ metadata: { name }, spec: { path, dependsOn, wait, deletionPolicy } }) => {
        // The first tenant's Kustomization stays the owner of what is shared.
        const exists = cluster.kubectl(['get', 'kustomizations', name, '-n', 'flux-system']).status === 0;
        if (!exists) {
          flux.deploy(name, path.replace('OUTPUT', folder), {
            dependsOn,
            wait,
            deletionPolicy,
            postBuild,
            ...specFor(path),
          });
        }
        return name;
      },
    );
  }

  async function changes(names) {
    const all = [];
    for (const name of names) all.push(...(await flux.changesAtNextReconcile(name)));
    return all;
  }

  test.each(INSTALLS)(
    'installs $name, leaves it unchanged, and upgrades it while it is down',
    async ({ name, make }) => {
      const first = build(make({}), flux.repository, name);
      await flux.commit();
      const names = deploy(name, first);
      await flux.ready(names.at(-1));
      const commandsOf = (objects) => objects.flatMap(containersOf).map(({ command }) => command);

      expect(commandsOf(live(cluster, first.objects))).toEqual(commandsOf(first.objects));
      expect((await trustedWebhooks(cluster, first.objects)) > 0).toBe(name !== 'porter');
      expect(await changes(names)).toEqual([]);

      await node.crash(first.objects);
      const next = build(make(UPGRADE), flux.repository, name);
      await flux.commit();
      await flux.ready(names.at(-1));

      expect(
        live(cluster, next.objects)
          .flatMap(containersOf)
          .map(({ image }) => image),
      ).toEqual(next.images);
      await node.crash([]);
      cluster.ok(['delete', 'kustomizations', '-n', 'flux-system', ...names.toReversed(), '--wait=false']);
    },
  );

  test('cannot install one base with an instance that needs the conversion webhook, which is why we warn', async () => {
    build(newOperator(kiln('whole')), flux.repository, 'whole');
    await flux.commit();
    flux.deploy('whole', 'whole', { retryInterval: '1h' });

    expect(await flux.failure('whole')).toMatch(/Kiln\/whole\/sample dry-run failed.*conversion webhook/);
    expect(cluster.get('deployments', '-n', 'whole').items).toEqual([]);
  });

  test('creates the settings that the manager waits for, though its own webhook covers them', async () => {
    const built = build(newOperator(kilnWithSettings('settings')), flux.repository, 'settings');
    await flux.commit();
    await flux.ready(deploy('settings', built).at(-1));

    expect(cluster.get('kilns.settings.example.com', '-n', 'settings').items).toHaveLength(2);
  });

  test("installs two tenants, each with only a namespace admin's rights, and they do not fight", async () => {
    const names = [];
    for (const tenant of ['team-a', 'team-b']) {
      const account = { kind: 'ServiceAccount', name: tenant, namespace: 'flux-system' };
      const built = build(
        newOperator({ ...kiln('shared', { converts: false }), namespace: tenant, scope: 'namespaced' }),
        flux.repository,
        tenant,
      );
      cluster.ok(['create', 'namespace', tenant]);
      cluster.ok([
        'create',
        'rolebinding',
        'flux',
        '-n',
        tenant,
        '--clusterrole=admin',
        `--serviceaccount=${account.namespace}:${account.name}`,
      ]);
      await flux.commit();
      names.push(
        ...deploy(tenant, built, (path) =>
          /(3-roles|4-operator|6-resources)$/.test(path) ? { serviceAccountName: tenant } : {},
        ),
      );
      await flux.ready(names.at(-1));
    }
    for (const name of names) await flux.ready(name);

    expect(await changes(new Set(names))).toEqual([]);
  });
});
