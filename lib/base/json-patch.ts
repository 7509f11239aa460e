/** JSON patches (RFC 6902), which fail where a path is absent. */
import { applyOperation, deepClone, type Operation } from 'fast-json-patch';
import { OpsynthError, type Place } from './errors';
import { at, clone, isObject, stringAt, type JsonObject } from './json';

const OPERATIONS = ['add', 'remove', 'replace', 'move', 'copy', 'test'] as const;

export function parsePointer(pointer: string): string[] {
  return pointer
    .split('/')
    .slice(1)
    .map((step) => step.replaceAll('~1', '/').replaceAll('~0', '~'));
}

/** What is wrong with an operation on a document. The library would go on past an absent path. */
function faultOf(document: JsonObject, operation: unknown): [cause: string, remedy: string] | undefined {
  const [op, path, from] = ['op', 'path', 'from'].map((key) => stringAt(operation, key));
  if (!OPERATIONS.some((one) => one === op)) return ["it has no valid 'op'", `use one of ${OPERATIONS.join(', ')}`];
  const moves = op === 'move' || op === 'copy';
  if (!path?.startsWith('/') || (moves && !from?.startsWith('/'))) {
    return [`it needs ${moves ? "a 'from' and " : ''}a 'path'`, "start a path with '/', as in /spec/replicas"];
  }
  if (!moves && op !== 'remove' && at(operation, 'value') === undefined) return ["it has no 'value'", 'add one'];
  const steps = parsePointer(path);
  const parent = at(document, ...steps.slice(0, -1));
  const hasRoom =
    isObject(parent) || (Array.isArray(parent) && (steps.at(-1) === '-' || Number(steps.at(-1)) <= parent.length));
  const needed = moves ? from! : op === 'add' ? undefined : path;
  if (needed !== undefined && at(document, ...parsePointer(needed)) === undefined) {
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
  place: Place,
  subject: string,
): JsonObject {
  return operations.reduce<JsonObject>((current, operation, index) => {
    const fail = (cause: string, remedy: string): OpsynthError =>
      new OpsynthError(place, `operation ${index + 1} does not apply to ${subject}: ${cause}`, remedy);
    const fault = faultOf(current, operation);
    if (fault) throw fail(...fault);
    try {
      return applyOperation(current, deepClone(operation) as Operation).newDocument;
    } catch (error) {
      throw fail((error as Error).message.split('\n')[0]!, "compare it with the object that 'opsynth render' prints");
    }
  }, clone(document));
}
