import { about } from '../../kube/object/about';
import { groupKindOf } from '../../kube/object/manifest';
import type { Check } from '../pipeline/rendering';

/** Of Argo CD 3's default `resource.exclusions`, the kinds that people write. */
const EXCLUDED = ['/Endpoints', 'discovery.k8s.io/EndpointSlice', 'coordination.k8s.io/Lease'];

export const checkArgoExclusions: Check = (objects, { warn }) => {
  for (const object of objects.filter((one) => EXCLUDED.includes(groupKindOf(one)))) {
    warn({
      id: 'argocd-excludes-kind',
      ...about(object),
      cause: 'by default, Argo CD does not apply objects of this kind',
      remedy: `under Argo CD, take ${object.kind} out of 'resource.exclusions' in argocd-cm`,
    });
  }
};
