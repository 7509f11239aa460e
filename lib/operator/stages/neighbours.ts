import { edited, identityOf, isKind } from '../../kube/object/manifest';
import type { Transform } from '../pipeline/rendering';
import { withoutStrayNamespaces } from './hygiene';
import { moveNamespace } from './namespace/move';

/** Adds the objects that were made beside the operator, in its chart. They follow its namespace, and no other option. */
export const withNeighbours: Transform = (objects, context) => {
  const { builtNamespace: from, namespace: to, resources, warn } = context;
  const { neighbours = [], sharesChart } = context.added ?? {};
  if (neighbours.length === 0) return objects;
  const follows = !sharesChart && objects.some(({ metadata }) => metadata.namespace === to);
  const among = [...context.inputs.flatMap((input) => input.objects), ...neighbours];
  const moved = follows ? moveNamespace(neighbours, { from, to, among, resources, warn }) : neighbours;
  const added = new Map(withoutStrayNamespaces(moved, context).map((object) => [object, identityOf(object)]));
  // The operator writes its Namespace unasked, so the user's own is merged into it.
  const merged = objects.map((object) => {
    const twin = isKind(object, 'Namespace') && [...added].find(([, identity]) => identity === identityOf(object))?.[0];
    if (!twin) return object;
    added.delete(twin);
    return edited(twin, ({ metadata }) => {
      for (const key of ['labels', 'annotations'] as const) {
        if (object.metadata[key]) metadata[key] = { ...object.metadata[key], ...metadata[key] };
      }
    });
  });
  return [...merged, ...added.keys()];
};
