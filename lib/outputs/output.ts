import { remembered } from '../base/remember';
import { toYaml } from '../base/yaml/write';
import { HEADER } from '../folder/layout';
import type { Manifest } from '../kube/object/manifest';

/** File contents, by their path below the output folder, with '/' between its parts. */
export type Files = Map<string, string>;

/** An object is written once, however many outputs hold it. */
export const yamlOf = remembered((manifest: Manifest) => toYaml(manifest));

/** A file of objects, as `kubectl apply` takes it. */
export function manifestFile(objects: readonly Manifest[]): string {
  return HEADER + objects.map(yamlOf).join('---\n');
}
