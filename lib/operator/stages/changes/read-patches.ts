/** Reads each entry of `patches`, from its value, its text or its file. */
import { atLine, atOption, OpsynthError, type Place } from '../../../base/errors';
import { isObject, objectAt, stringAt, type JsonObject } from '../../../base/json';
import { readText } from '../../../base/text';
import { parseYaml } from '../../../base/yaml/read';
import { groupOf } from '../../../kube/object/manifest';
import type { Patch, Target } from '../../options/change-options';

export interface ReadPatch {
  readonly place: Place;
  readonly target: Target;
  readonly optional?: boolean;
  /** A strategic merge patch, or JSON patch operations. */
  readonly change: JsonObject | readonly unknown[];
}

export function readPatches(patches: readonly Patch[] = []): ReadPatch[] {
  return patches.flatMap((entry, index) => {
    const { patch, path, target, optional } = entry;
    const whole = path === undefined ? atOption('patches', index, 'patch') : { place: path, file: path };
    const text = path === undefined ? patch : readText(path);
    const documents = typeof text === 'string' ? [...parseYaml(text, whole.place)] : [{ value: text, line: 0 }];
    if (documents.length === 0) throw new OpsynthError(whole, 'the patch is empty', 'write one, or remove the entry');
    return documents.map(({ value, line }) => {
      const place = path === undefined ? whole : atLine(path, line);
      if (!isObject(value) && !Array.isArray(value)) {
        const remedy = path === undefined ? "to name a file, use 'path'" : 'write one of the two';
        throw new OpsynthError(
          place,
          'this is neither a part of an object nor a list of JSON patch operations',
          remedy,
        );
      }
      return {
        place,
        optional,
        target: target ?? readTarget(value, place),
        change: isObject(value) ? withoutIdentity(value) : value,
      };
    });
  });
}

function readTarget(patch: unknown, place: Place): Target {
  const [kind, name] = [stringAt(patch, 'kind'), stringAt(patch, 'metadata', 'name')];
  if (kind === undefined || name === undefined) {
    throw new OpsynthError(
      place,
      'the patch does not say which object it is for',
      "give it a 'target', such as {kind: Deployment, name: NAME}",
    );
  }
  const apiVersion = stringAt(patch, 'apiVersion');
  return {
    kind,
    name,
    namespace: stringAt(patch, 'metadata', 'namespace'),
    group: apiVersion && groupOf({ apiVersion }),
  };
}

/** As in kustomize, a merge patch's kind and name only say what it is for, and never rename. */
function withoutIdentity({ apiVersion: _version, kind: _kind, ...patch }: JsonObject): JsonObject {
  if (!isObject(patch.metadata)) return patch;
  const { name: _name, namespace: _namespace, ...metadata } = objectAt(patch, 'metadata')!;
  return { ...patch, metadata };
}
