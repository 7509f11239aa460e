/** Finds the objects that `outputs.helm` names. */
import { OpsynthError, type Place } from '../../base/errors';
import { matchesGlob } from '../../base/glob';
import { unique, type Path } from '../../base/json';
import { didYouMean } from '../../base/words';
import { about } from '../../kube/object/about';
import { nameOf, type Manifest } from '../../kube/object/manifest';
import type { ChartDraft, ObjectDraft } from './draft';

/** `Kind/name` and `Kind/namespace/name`, as the combined YAML has them. */
export function namesOf({ marks, builtIn }: ChartDraft, object: Manifest): string[] {
  return unique([`${object.kind}/${object.metadata.name}`, nameOf(object)]).map((name) =>
    name.replaceAll(marks.namespace, builtIn),
  );
}

/** The place of a warning about an object, or one of its fields, under the name that the combined YAML has for it. */
export function aboutBuilt({ marks, builtIn }: ChartDraft, { kind, metadata }: Manifest, path?: Path): Place {
  const built = (text: string): string => text.replaceAll(marks.namespace, builtIn);
  return about({ kind, metadata: { name: built(metadata.name), namespace: built(metadata.namespace ?? '') } }, path);
}

/** The drafts that a pattern names, or an error if there is none. `*` in a name matches any text. */
export function requireDrafts(
  chart: ChartDraft,
  drafts: readonly ObjectDraft[],
  pattern: string,
  place: Place,
): ObjectDraft[] {
  const found = drafts.filter(({ object }) => namesOf(chart, object).some((name) => matchesGlob(name, pattern)));
  if (found.length > 0) return found;
  const remedy =
    didYouMean(
      pattern,
      drafts.map(({ object }) => namesOf(chart, object)[0]!),
    ) ?? 'write Kind/name, as the combined YAML has them';
  throw new OpsynthError(place, `'${pattern}' names no object that this can apply to`, remedy);
}
