/** JSON patches (RFC 6902), which fail where a path is absent. */
import { JsonPatch } from 'cdk8s';
import { OpsynthError } from './errors';
import { at, clone, isObject, stringAt, type JsonObject } from './json';

const OPERATIONS = new Map<unknown, (operation: { path: string; from: string; value: unknown }) => JsonPatch>([
  ['add', ({ path, value }) => JsonPatch.add(path, value)],
  ['remove', ({ path }) => JsonPatch.remove(path)],
  ['replace', ({ path, value }) => JsonPatch.replace(path, value)],
  ['move', ({ from, path }) => JsonPatch.move(from, path)],
  ['copy', ({ from, path }) => JsonPatch.copy(from, path)],
  ['test', ({ path, value }) => JsonPatch.test(path, value)],
]);

export function stepsOf(pointer: string): string[] {
  return pointer
    .split('/')
    .slice(1)
    .map((step) => step.replaceAll('~1', '/').replaceAll('~0', '~'));
}

/** What is wrong with an operation on a document. The library would go on past an absent path. */
function faultOf(document: JsonObject, operation: unknown): [cause: string, remedy: string] | undefined {
  const [op, path, from] = ['op', 'path', 'from'].map((key) => stringAt(operation, key));
  if (!OPERATIONS.has(op)) return ["it has no valid 'op'", `use one of ${[...OPERATIONS.keys()].join(', ')}`];
  const moves = op === 'move' || op === 'copy';
  if (!path?.startsWith('/') || (moves && !from?.startsWith('/'))) {
    return [`it needs ${moves ? "a 'from' and " : ''}a 'path'`, "start a path with '/', as in /spec/replicas"];
  }
  if (!moves && op !== 'remove' && at(operation, 'value') === undefined) return ["it has no 'value'", 'add one'];
  const steps = stepsOf(path);
  const parent = at(document, ...steps.slice(0, -1));
  const hasRoom =
    isObject(parent) || (Array.isArray(parent) && (steps.at(-1) === '-' || Number(steps.at(-1)) <= parent.length));
  const needed = moves ? from! : op === 'add' ? undefined : path;
  if (needed !== undefined && at(document, ...stepsOf(needed)) === undefined) {
    return [`there is nothing at ${needed}`, "correct the path, in which a key's '/' is written '~1', or use 'add'"];
  }
  return hasRoom
    ? undefined
    : [`there is no place for ${path}`, 'correct the path, or add the mapping or list that holds it first'];
}

/**
 * A changed copy.
 * @param subject names the document in errors
 */
export function applyJsonPatch(
  document: JsonObject,
  operations: readonly unknown[],
  place: string,
  subject: string,
): JsonObject {
  return operations.reduce<JsonObject>((current, operation, index) => {
    const fail = (cause: string, remedy: string): OpsynthError =>
      new OpsynthError(place, `operation ${index + 1} does not apply to ${subject}: ${cause}`, remedy);
    const fault = faultOf(current, operation);
    if (fault) throw fail(...fault);
    try {
      return JsonPatch.apply(current, OPERATIONS.get(at(operation, 'op'))!(operation as never)) as JsonObject;
    } catch (error) {
      throw fail((error as Error).message.split('\n')[0]!, "compare it with the object that 'opsynth render' prints");
    }
  }, clone(document));
}
