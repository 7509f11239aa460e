import { remembered } from '../base/remember';
import { toYaml } from '../base/write-yaml';
import type { Manifest } from '../kube/manifest';
import { HEADER } from './layout';

/** File contents, by their path below the output folder, with '/' between its parts. */
export type Files = Map<string, string>;

/** An object is written once, however many outputs hold it. */
export const yamlOf = remembered((manifest: Manifest) => toYaml(manifest));

/** A file of objects, as `kubectl apply` takes it. */
export function manifestFile(objects: readonly Manifest[]): string {
  return HEADER + objects.map(yamlOf).join('---\n');
}
