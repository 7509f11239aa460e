/** Compares an output folder with what a build would write. */
import { join } from 'node:path';
import { diff } from '../base/diff';
import { OpsynthError } from '../base/errors';
import { readIfThere } from '../base/files';
import { equal, formatPath, unique } from '../base/json';
import { listed } from '../base/words';
import { identityOf, nameOf, type Manifest } from '../kube/object/manifest';
import { parseManifests } from '../kube/object/read';
import { formatOutputIndex, parseOutputIndex } from './output-index';
import { bytesOf, isIndex, type Plan } from './plan';

/** One line for each file or object that differs. No value is shown, since it could be a Secret's. */
export function driftOf({ root, changes }: Plan): string[] {
  return changes.flatMap(({ path, content }) => {
    const file = join(root, path);
    const old = readIfThere(file);
    if (content === undefined) return [`${file}: no longer built`];
    if (old === undefined) return [`${file}: missing`];
    const [found, wanted] = [old.toString().replaceAll('\r\n', '\n'), bytesOf(content).toString()];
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
    if (equal(old, built)) return [];
    const fields = unique(diff(old, built).map(({ path }) => formatPath(path)));
    return [`${nameOf(old)} differs in ${listed(fields, 3) || 'a field that is null'}`];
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
