/** What the readers and the writers of OLM bundles both know of the format. */
import type { JsonObject } from '../../base/json';

/** How the keys in a bundle's annotations.yaml begin. */
export const BUNDLE_ANNOTATION = 'operators.operatorframework.io.bundle.';
export const SUGGESTED_NAMESPACE = 'operatorframework.io/suggested-namespace';

/** Whether a bundle's property asks for another package or API. */
export function isRequirement({ type }: JsonObject): boolean {
  return /\.required$|^olm\.constraint$/.test(String(type));
}
