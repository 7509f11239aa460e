/** Compares an output folder with what a build would write. */
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { onFile, OpsynthError } from '../base/errors';
import { at, equal, formatPath, isObject, unique, type Path } from '../base/json';
import { formatOutputIndex, OUTPUT_INDEX, readOutputIndex } from '../base/output-index';
import { listed } from '../base/words';
import { identityOf, nameOf, type Manifest } from '../kube/manifest';
import { parseManifests } from '../kube/read';
import type { Files } from './output';
import { readIfThere } from './writer';

/** One line for each file or object that differs. No value is shown, since it could be a Secret's. */
export function findDrift(folder: string, files: Files): string[] {
  return onFile(folder, () => {
    const stale = (readOutputIndex(folder) ?? []).filter((path) => !files.has(path) && existsSync(join(folder, path)));
    const differing = [...files, [OUTPUT_INDEX, formatOutputIndex(files.keys())] as const].flatMap(([path, wanted]) => {
      const file = join(folder, path);
      // git may check text out with CRLF.
      const found = readIfThere(file)?.toString().replaceAll('\r\n', '\n');
      if (found === wanted.replaceAll('\r\n', '\n')) return [];
      if (found === undefined) return [`${file}: missing`];
      const objects = driftedObjects(found, wanted);
      return objects.length > 0 ? objects.map((line) => `${file}: ${line}`) : [`${file}: differs`];
    });
    return [...differing, ...stale.map((path) => `${join(folder, path)}: no longer built`)];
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
function objectsIn(text: string): Map<string, Manifest> | undefined {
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
