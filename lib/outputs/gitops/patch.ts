/** `gitops.flux.patch` and `gitops.argocd.patch`. */
import { canonicalJson, ensureObject, objectsAt, type JsonObject } from '../../base/json';
import type { Manifest } from '../../kube/object/manifest';
import { strategicMerge } from '../../kube/object/strategic-merge';

/** Mappings merge, null deletes, and a list replaces. But `dependsOn` is added to, since the install rests on it. */
export function patched(object: Manifest, ...patches: readonly (JsonObject | undefined)[]): Manifest {
  return patches.reduce<Manifest>((before, patch) => {
    if (!patch) return before;
    const after = strategicMerge(before, patch, undefined, { place: 'gitops', style: 'kubectl' }) as Manifest;
    if (objectsAt(patch, 'spec', 'dependsOn').length > 0) {
      const all = [before, after].flatMap((one) => objectsAt(one, 'spec', 'dependsOn'));
      ensureObject(after, 'spec').dependsOn = [...new Map(all.map((one) => [canonicalJson(one), one])).values()];
    }
    return after;
  }, object);
}
