import { visitStrings } from '../../../base/json';
import { about } from '../../../kube/object/about';
import { isCrd, isKind, type Manifest } from '../../../kube/object/manifest';
import { isSharedNamespace } from '../../../kube/object/names';
import type { Transform } from '../../pipeline/rendering';
import { NAME_LABEL } from './move';

/** Adds the Namespace to an operator that is given a new one, and takes it away where it is not the operator's to own. */
export const withNamespaceObject: Transform = (
  objects,
  { namespace, sourceNamespace, options, bundle, isChart, rulesRole, resources, warn },
) => {
  const own = objects.find((object) => isKind(object, 'Namespace') && object.metadata.name === namespace);
  const moved = namespace !== sourceNamespace;
  if (options.createNamespace === false || (isSharedNamespace(namespace) && moved)) {
    if (own && options.createNamespace !== false) {
      warn({
        id: 'namespace-object-dropped',
        ...about(own),
        cause: "every cluster has this namespace already, so the source's Namespace object is left out",
        remedy: "if the operator needs that object's labels, put them on the namespace yourself",
      });
    }
    return objects.filter((object) => object !== own);
  }
  const inhabited = objects.some(
    (object) => object.metadata.namespace === namespace && resources.isNamespaced(object) !== false,
  );
  const wanted =
    options.createNamespace ?? (inhabited && (moved || isChart || bundle !== undefined || rulesRole !== undefined));
  if (own || !wanted || isSharedNamespace(namespace)) return objects;
  const labels = selectingLabels(objects, namespace);
  return [
    ...objects,
    {
      apiVersion: 'v1',
      kind: 'Namespace',
      metadata: { name: namespace, ...(Object.keys(labels).length > 0 ? { labels } : {}) },
    },
  ];
};

/** The labels by which selectors name the namespace, apart from the one that Kubernetes sets. */
function selectingLabels(objects: readonly Manifest[], namespace: string): Record<string, string> {
  const labels: Record<string, string> = {};
  for (const object of objects.filter((one) => !isCrd(one))) {
    visitStrings(object, (text, path) => {
      const key = String(path.at(-1));
      if (
        text === namespace &&
        path.at(-3) === 'namespaceSelector' &&
        NAME_LABEL.test(key) &&
        !key.startsWith('kubernetes.io/')
      ) {
        labels[key] = text;
      }
    });
  }
  return labels;
}
