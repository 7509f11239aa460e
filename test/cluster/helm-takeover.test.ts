import { loadSource } from '../../lib/index';
import { HAND_WRITTEN, TAKEOVER } from '../outputs/helm/hand-written';
import { chartsOf, describeHelm, helm, helmOk, HELMS } from '../outputs/helm/support';
import { describeCluster, useCluster } from '../support/cluster';
import { scratch } from '../support/files';
import { newOperator, WIDGET } from '../support/operators';
import { standInCrds } from '../support/stand-ins';

const source = loadSource(WIDGET);
const widget = () => newOperator({ ...source, name: 'widget' });

(describeHelm === describe ? describeCluster() : describe.skip).each(HELMS)(
  '%s, from a hand-written chart',
  (version) => {
    const cluster = useCluster({ controllers: false });
    const ok = (...args: string[]) => helmOk(version, [...args, '--namespace=ops'], cluster.kubeconfig);
    const takeOver = ['--take-ownership', ...(version === 'helm4' ? ['--force-conflicts'] : [])];
    const KEPT = ['namespace/ops', 'crd/widgets.example.com', 'deployment/prod-widget', 'serviceaccount/prod-widget'];
    const live = (): any[] => JSON.parse(cluster.ok(['get', '--namespace=ops', '--output=json', ...KEPT])).items;

    test('an upgrade keeps every object and the values, and is refused without the earlier selector', async () => {
      cluster.apply(standInCrds(source.objects));
      await cluster.established();
      cluster.ok(['create', 'namespace', 'ops']);
      ok('install', 'prod', scratch(HAND_WRITTEN), '--set=replicas=3,dashboard.enabled=true', ...takeOver);
      const before = live();

      const upgrade = (options: object, ...flags: string[]) =>
        helm(
          version,
          ['upgrade', 'prod', chartsOf(widget(), options).main.path, '--namespace=ops', ...flags],
          cluster.kubeconfig,
        );
      expect(upgrade(TAKEOVER).stderr).toMatch(/widgets\.example\.com.*cannot be imported/);
      expect(upgrade({ ...TAKEOVER, selectors: undefined }, ...takeOver).stderr).toContain('field is immutable');
      expect(upgrade(TAKEOVER, ...takeOver).stdout).toContain('WARNING: the value dashboard does nothing');
      expect(upgrade(TAKEOVER).status).toBe(0);

      const after = live();
      expect(after.map(({ metadata }) => [metadata.uid, metadata.deletionTimestamp])).toEqual(
        before.map(({ metadata }) => [metadata.uid, undefined]),
      );
      expect([after[0].metadata.labels.team, after[2].spec.replicas]).toEqual(['a', 3]);
      ok('uninstall', 'prod');
      expect(cluster.ok(['get', 'namespace/ops', '--output=jsonpath={.status.phase}'])).toBe('Active');
    });

    test('a release of ours changes its strategy, and gains a disruption budget', () => {
      const { path } = chartsOf(widget(), { keepNamespace: true }).main;
      const run = (...flags: string[]) =>
        helmOk(
          version,
          ['upgrade', '--install', 'new', path, '--namespace=fresh', '--create-namespace', ...takeOver, ...flags],
          cluster.kubeconfig,
        );
      run();
      // Server-side apply cannot remove the rolling update that the server has filled in.
      run(
        '--set=strategy.type=Recreate,podDisruptionBudget.enabled=true',
        ...(version === 'helm4' ? ['--server-side=false', '--force-conflicts=false'] : []),
      );
      const { items } = JSON.parse(cluster.ok(['get', 'deployments,pdb', '--namespace=fresh', '--output=json']));
      expect([items[0].spec.strategy, items[1].spec.maxUnavailable]).toEqual([{ type: 'Recreate' }, 1]);
    });
  },
);
