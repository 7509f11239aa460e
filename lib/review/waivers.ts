/** Reads the file of accepted findings. */
import { OpsynthError } from '../base/errors';
import { isObject, type JsonObject, type Path } from '../base/json';
import { locate } from '../base/read-yaml';
import { refuseRepeatedKeys } from '../base/repeated-keys';
import { nearest } from '../base/words';
import { parseDocuments } from '../kube/read';
import { RULES } from './rules';

/** Accepts the finding with this `id`, or every finding of this `rule` on this `object`. */
export interface Waiver {
  readonly id?: string;
  readonly rule?: string;
  readonly object?: string;
  readonly reason: string;
  /** Names the waiver in messages. */
  readonly place: string;
}

const FORMAT = 'opsynth/v1';
const EXAMPLE = "write 'waivers:' and under it '- {id: ID, reason: WHY}'";

type Fail = (path: Path, cause: string, remedy: string) => never;

export function parseWaivers(text: string, file: string): Waiver[] {
  const [document, second] = [...parseDocuments(text, file)];
  if (!document) return [];
  refuseRepeatedKeys(document, file);
  if (second) {
    throw new OpsynthError(
      `${file}:${second.line}`,
      'the file has more than one document',
      "put all the waivers in one 'waivers' list",
    );
  }
  const fail: Fail = (path, cause, remedy) => {
    throw new OpsynthError(`${file}:${lineOf(text, path) ?? document.line}`, cause, remedy);
  };
  const { value } = document;
  if (!isObject(value)) return fail([], 'the file is not a mapping', EXAMPLE);
  checkKeys(value, ['apiVersion', 'waivers'], [], fail);
  if ((value.apiVersion ?? FORMAT) !== FORMAT) {
    fail(['apiVersion'], `this opsynth reads only apiVersion ${FORMAT}`, 'correct it, or upgrade opsynth');
  }
  const list = value.waivers ?? [];
  if (!Array.isArray(list)) return fail(['waivers'], "'waivers' is not a list", EXAMPLE);
  return list.map((entry, index) => ({
    ...waiverOf(entry, ['waivers', index], fail),
    place: `${file}: waivers[${index}]`,
  }));
}

/** JSON that is not also YAML has no line to give. */
function lineOf(text: string, path: Path): number | undefined {
  try {
    return locate(text, path).line;
  } catch {
    return undefined;
  }
}

function checkKeys(value: JsonObject, known: readonly string[], path: Path, fail: Fail): void {
  for (const key of Object.keys(value).filter((candidate) => !known.includes(candidate))) {
    const meant = nearest(key, known);
    fail(
      [...path, key],
      `${JSON.stringify(key)} is not a key here`,
      meant ? `did you mean '${meant}'?` : `the keys are ${known.join(', ')}`,
    );
  }
}

function waiverOf(entry: unknown, path: Path, fail: Fail): Omit<Waiver, 'place'> {
  if (!isObject(entry)) return fail(path, 'a waiver is not a mapping', "write '- {id: ID, reason: WHY}'");
  checkKeys(entry, ['id', 'rule', 'object', 'reason'], path, fail);
  const text = (key: string): string | undefined => {
    const value = entry[key] ?? '';
    return typeof value === 'string'
      ? value.trim() || undefined
      : fail([...path, key], `'${key}' is not text`, 'put it in quotes');
  };
  const [id, rule, object, reason] = [text('id'), text('rule'), text('object'), text('reason')];
  if (!reason) return fail(path, 'the waiver has no reason', "add 'reason: why this is acceptable'");
  if (id ? rule || object : !rule || !object) {
    fail(path, 'the waiver does not say what it accepts', "give either 'id', or both 'rule' and 'object'");
  }
  if (id && !/^[a-z-]+:[0-9a-f]{12}$/.test(id)) {
    fail([...path, 'id'], `${JSON.stringify(id)} is not the id of a finding`, 'copy the whole id from the review');
  }
  if (rule && !Object.hasOwn(RULES, rule)) {
    const meant = nearest(rule, Object.keys(RULES));
    fail(
      [...path, 'rule'],
      `there is no rule ${JSON.stringify(rule)}`,
      meant ? `did you mean '${meant}'?` : "use the part of a finding's id before the colon",
    );
  }
  return { id, rule, object, reason };
}
