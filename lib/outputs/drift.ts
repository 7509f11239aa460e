/** Compares an output folder with what a build would write. */
import { join } from 'node:path';
import { OpsynthError } from '../base/errors';
import { at, equal, formatPath, isObject, unique, type Path } from '../base/json';
import { formatOutputIndex, parseOutputIndex } from '../base/output-index';
import { listed } from '../base/words';
import { identityOf, nameOf, type Manifest } from '../kube/manifest';
import { parseManifests } from '../kube/read';
import { isIndex, type Plan } from './plan';

/** One line for each file or object that differs. No value is shown, since it could be a Secret's. */
export function driftOf({ root, changes }: Plan): string[] {
  return changes.flatMap(({ path, old, content }) => {
    const file = join(root, path);
    if (content === undefined) return [`${file}: no longer built`];
    if (old === undefined) return [`${file}: missing`];
    const [found, wanted] = [old.toString().replaceAll('\r\n', '\n'), content.toString()];
    // An index from opsynth 0.1.0 does not name its project file.
    if (isIndex(path) && found === formatOutputIndex(parseOutputIndex(wanted, file).paths)) return [];
    const objects = driftedObjects(found, wanted);
    return objects.length > 0 ? objects.map((line) => `${file}: ${line}`) : [`${file}: differs`];
  });
}

function driftedObjects(foundText: string, wantedText: string): string[] {
  const [found, wanted] = [objectsIn(foundText), objectsIn(wantedText)];
  if (!found || !wanted) return [];
  return unique([...wanted.keys(), ...found.keys()]).flatMap((identity) => {
    const [old, built] = [found.get(identity), wanted.get(identity)];
    if (!old || !built) return [`${nameOf((old ?? built)!)} ${old ? 'is no longer built' : 'is missing'}`];
    return equal(old, built) ? [] : [`${nameOf(old)} differs in ${listed(differingFields(old, built, []), 3)}`];
  });
}

/** Undefined for a file that is not plain manifests, such as a template. */
export function objectsIn(text: string): Map<string, Manifest> | undefined {
  try {
    return new Map(parseManifests(text, 'output').map((object) => [identityOf(object), object]));
  } catch (error) {
    if (error instanceof OpsynthError) return undefined;
    throw error;
  }
}

function differingFields(a: unknown, b: unknown, path: Path): string[] {
  if (equal(a, b)) return [];
  const lists = Array.isArray(a) && Array.isArray(b) && a.length === b.length;
  const steps = lists
    ? [...a.keys()]
    : isObject(a) && isObject(b)
      ? unique([...Object.keys(b), ...Object.keys(a)])
      : undefined;
  return steps
    ? steps.flatMap((step) => differingFields(at(a, step), at(b, step), [...path, step]))
    : [formatPath(path)];
}
