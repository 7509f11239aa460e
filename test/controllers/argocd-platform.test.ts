import { deployment, namespace } from '../build/platform/fixtures';
import { useCluster } from '../support/cluster';
import { ArgoCd } from '../support/controllers/argocd';
import { PlatformRun, PLATFORMS, SMALL, underArgoCd } from '../support/controllers/platforms';
import { describeControllers, eventually, using } from '../support/controllers/programs';

describeControllers('argocd', "cert-manager's chart").each(PLATFORMS)(
  'Argo CD, with cert-manager and four $name',
  (platform) => {
    const cluster = useCluster();
    const argo = using(new ArgoCd(cluster));
    const controller = underArgoCd(cluster, argo);
    const run = new PlatformRun(cluster, controller, platform);

    test('installs them in order', () => run.expectInstallInOrder());

    if (platform === SMALL) {
      test('goes on to the next wave once an operator that cannot be synced is taken out of the file', async () => {
        const refused = deployment('broken');
        refused.spec.selector.matchLabels.app = 'other';
        const late = { objects: [namespace('late'), deployment('late')], dependsOn: ['oven'] };
        await run.change({ broken: { objects: [namespace('broken'), refused] }, late });
        await argo.refresh('prod.operators');
        const retries = async () => (await argo.application('prod-broken')).status.operationState.retryCount;
        await eventually('its sync to fail', retries);
        expect((await argo.application('prod-late')).reason).toBe('NotFound');

        await run.change({ broken: undefined });
        await argo.refresh('prod-broken');
        await eventually(
          'its deletion',
          async () => (await argo.application('prod-broken')).metadata.deletionTimestamp,
        );
        await argo.terminate('prod-broken');
        await controller.rootReady();
        await controller.ready('late');
        expect((await argo.application('prod-broken')).reason).toBe('NotFound');
      });
    }

    test('removes them, and keeps every CRD and Namespace', () => run.expectRemovalKeepsData());
  },
);
