import { useCluster } from '../support/cluster';
import { Flux } from '../support/controllers/flux';
import { live } from '../support/controllers/installs';
import { kiln } from '../support/controllers/kiln';
import { PlatformRun, PLATFORMS, SMALL, underFlux } from '../support/controllers/platforms';
import { describeControllers, using } from '../support/controllers/programs';

describeControllers('flux', "cert-manager's chart").each(PLATFORMS)(
  'Flux, with cert-manager and four $name',
  (platform) => {
    const cluster = useCluster();
    const flux = using(new Flux(cluster));
    const controller = underFlux(cluster, flux);
    const run = new PlatformRun(cluster, controller, platform);

    test('installs them in order', () => run.expectInstallInOrder());

    if (platform === SMALL) {
      test('keeps an operator running when it stops needing ordered bases, and when it needs them again', async () => {
        const { objects, ...entry } = kiln('oven', { converts: false });
        const uids = () => live(cluster, run.objectsOf('oven', /^Deployment$/)).map(({ metadata }) => metadata.uid);
        const before = uids();

        cluster.ok([
          'patch',
          'kustomization',
          'oven.operator',
          '-n',
          'flux-system',
          '--type=merge',
          '--field-manager=flux',
          '--patch={"spec":{"suspend":true}}',
        ]);
        const simple = { objects: objects.filter(({ kind }) => kind !== 'Kiln'), outputs: { ordered: false } };
        for (const next of [simple, { objects }]) {
          await run.change({ oven: { ...entry, ...next } });
          await controller.rootReady();
          await flux.ready('oven');
          expect(uids()).toEqual(before);
        }
      });
    }

    test('removes them, and keeps every CRD and Namespace', () => run.expectRemovalKeepsData());

    if (platform === SMALL) {
      test('has left the custom resources of ordered bases in place', () => {
        const { items } = cluster.get('kilns.v1.oven.example.com', '-n', 'oven');
        expect(items.map(({ metadata }) => [metadata.name, metadata.deletionTimestamp])).toEqual([
          ['sample', undefined],
        ]);
      });
    }
  },
);
