import { annotate, annotationOf, edited, isKind, type Manifest } from '../../kube/object/manifest';
import type { BundleInfo } from '../construct/props';

/** The annotations that say which bundle is installed, under the keys that OLM v1 uses for its releases. */
export function provenanceOf(
  bundle: Pick<BundleInfo, 'package' | 'name' | 'version' | 'reference'>,
): Record<string, string> {
  return {
    'olm.operatorframework.io/package-name': bundle.package,
    'olm.operatorframework.io/bundle-name': bundle.name,
    'olm.operatorframework.io/bundle-version': bundle.version,
    ...(bundle.reference ? { 'olm.operatorframework.io/bundle-reference': bundle.reference } : {}),
  };
}

/** Records a bundle from a catalog or an image on its Deployments, or on everything when it has none. Another bundle's record stays. */
export function withProvenance(
  objects: readonly Manifest[],
  { bundle }: { readonly bundle?: BundleInfo },
): readonly Manifest[] {
  if (bundle?.reference === undefined) return objects;
  const hasDeployment = objects.some((object) => isKind(object, 'Deployment'));
  return objects.map((object) => {
    if (
      (hasDeployment && !isKind(object, 'Deployment')) ||
      annotationOf(object, 'olm.operatorframework.io/bundle-name')
    ) {
      return object;
    }
    return edited(object, (copy) =>
      Object.entries(provenanceOf(bundle)).forEach(([key, value]) => annotate(copy, key, value)),
    );
  });
}
