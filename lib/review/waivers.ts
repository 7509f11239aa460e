/** Reads the file of accepted findings. */
import { OpsynthError } from '../base/errors';
import type { Path } from '../base/json';
import { validateAs, type Document } from '../base/validate';
import { didYouMean } from '../base/words';
import { locate } from '../base/yaml/read';
import { refuseRepeatedKeys } from '../base/yaml/repeated-keys';
import { parseDocuments } from '../kube/object/read';
import { RULES } from './rules/rules';

export interface WaiverFile {
  readonly apiVersion?: string;
  readonly waivers?: readonly WaiverEntry[];
}

/** Accepts the finding with this `id`, or every finding of this `rule` on this `object`. */
export interface WaiverEntry {
  readonly id?: string;
  readonly rule?: string;
  readonly object?: string;
  readonly reason: string;
}

export interface Waiver extends WaiverEntry {
  /** Names the waiver in messages. */
  readonly place: string;
}

const FORMAT = 'opsynth/v1';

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
  const places: Document = {
    placeOf: (path) => `${file}:${tryLocate(text, path)?.line ?? document.line}`,
    spellingOf: (path) => tryLocate(text, path)?.spelling,
  };
  const { apiVersion = FORMAT, waivers = [] } = validateAs('WaiverFile', document.value, places) as WaiverFile;
  if (apiVersion !== FORMAT) {
    const cause = `this opsynth reads only apiVersion ${FORMAT}`;
    throw new OpsynthError(places.placeOf(['apiVersion']), cause, 'correct it, or upgrade opsynth');
  }
  return waivers.map((entry, index) => ({
    ...checkWaiver(entry, ['waivers', index], places),
    place: `${file}: waivers[${index}]`,
  }));
}

/** JSON that is not also YAML has no line to give. */
function tryLocate(text: string, path: Path): ReturnType<typeof locate> | undefined {
  try {
    return locate(text, path);
  } catch {
    return undefined;
  }
}

/** Checks what the schema cannot say, and trims the texts. */
function checkWaiver(entry: WaiverEntry, path: Path, { placeOf }: Document): WaiverEntry {
  const fail = (where: Path, cause: string, remedy: string): never => {
    throw new OpsynthError(placeOf(where), cause, remedy);
  };
  const [id, rule, object, reason] = [entry.id, entry.rule, entry.object, entry.reason].map(
    (text) => text?.trim() || undefined,
  );
  if (!reason) return fail(path, 'the waiver has no reason', "add 'reason: why this is acceptable'");
  if (id ? rule || object : !rule || !object) {
    fail(path, 'the waiver does not say what it accepts', "give either 'id', or both 'rule' and 'object'");
  }
  if (id && !/^[a-z-]+:[0-9a-f]{12}$/.test(id)) {
    fail([...path, 'id'], `${JSON.stringify(id)} is not the id of a finding`, 'copy the whole id from the review');
  }
  if (rule && !Object.hasOwn(RULES, rule)) {
    fail(
      [...path, 'rule'],
      `there is no rule ${JSON.stringify(rule)}`,
      didYouMean(rule, Object.keys(RULES)) ?? "use the part of a finding's id before the colon",
    );
  }
  return { id, rule, object, reason };
}
