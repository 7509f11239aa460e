import { useCluster } from '../support/cluster';
import { ArgoCd } from '../support/controllers/argocd';
import { Flux } from '../support/controllers/flux';
import { testHooksAndData } from '../support/controllers/hooked';
import { underArgoCd, underFlux } from '../support/controllers/platforms';
import { describeControllers, using } from '../support/controllers/programs';

describeControllers('flux')('Flux', () => {
  const cluster = useCluster();
  testHooksAndData(cluster, underFlux(cluster, using(new Flux(cluster))));
});

describeControllers('argocd')('Argo CD', () => {
  const cluster = useCluster();
  testHooksAndData(cluster, underArgoCd(cluster, using(new ArgoCd(cluster))));
});
