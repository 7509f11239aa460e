import type { Warning } from '../diagnostics/warning';
import { about } from '../kube/object/about';
import { isEncrypted, type Manifest } from '../kube/object/manifest';

/** A stop for each object that SOPS has encrypted, among those that go into a chart or a bundle. */
export function stopsForEncrypted(objects: readonly Manifest[], installer: 'Helm' | 'OLM'): Warning[] {
  return objects.filter(isEncrypted).map((object) => ({
    id: 'encrypted-object-packaged',
    stops: true,
    ...about(object),
    cause: `SOPS has encrypted it, and ${installer} cannot decrypt it, so the operator would not get its values`,
    remedy: "leave it out with 'exclude', and create it in the cluster some other way",
  }));
}
