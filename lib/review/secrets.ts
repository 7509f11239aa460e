/** Keeps the values of Secrets, and whatever is named as a secret, out of messages. */
import { at, isObject, objectAt, setKey, type JsonObject } from '../base/json';
import { isKind, type Manifest } from '../kube/manifest';
import { HIDDEN, isHarmless, isSecretName, precedesSecret, withoutCredentials } from './passwords';
import { textOf } from './values';

/** Annotations in which tools keep a copy of the whole object. */
const COPY_OF_OBJECT = /last-applied|^kapp\.k14s\.io\/original|\.cattle\.io\/applied$/;
const EMBEDDED_SECRET = /\bkind\\*["']?\s*:\s*\\*["']?Secret\b/;
const CREDENTIAL_NAME = /(password|passwd|token|secret|(api|access|private|secret)_?key)$/i;
const PUBLIC_FIELDS = ['apiVersion', 'kind', 'metadata', 'type', 'immutable'];
const DATA_FIELDS = ['data', 'stringData'];
/** A shorter value, such as 'true', turns up in other fields by chance. */
const SHORTEST = 6;
/** A value of several lines may be repeated with another indent, so each line this long counts as a value too. */
const SHORTEST_LINE = 16;

/** What is always hidden, in a Secret inside another object too. Stored waivers' ids were made with just this, so it must not change. */
function holdsCertainSecrets(parent: JsonObject, key: string): boolean {
  // Without metadata it may be a reference to a Secret, whose name is worth showing.
  if (parent.kind === 'Secret') return 'metadata' in parent ? !PUBLIC_FIELDS.includes(key) : DATA_FIELDS.includes(key);
  if (key === 'value' && typeof parent.name === 'string') return CREDENTIAL_NAME.test(parent.name);
  return COPY_OF_OBJECT.test(key);
}

/** Whether what is under this key must not be shown. */
export function holdsSecrets(parent: JsonObject, key: string): boolean {
  if (holdsCertainSecrets(parent, key)) return true;
  const [value, name] = [parent[key], key === 'value' ? (parent.name ?? parent.key) : key];
  return (
    typeof name === 'string' && (name !== key || isWrittenOut(value, key)) && !isHarmless(value) && isSecretName(name)
  );
}

/** Most mappings and lists under such names as `secret` and `credentials` only refer to a Secret. */
function isWrittenOut(value: unknown, key: string): boolean {
  const isScalar = (one: unknown): boolean => ['string', 'number', 'bigint'].includes(typeof one);
  if (typeof value !== 'object' || value === null) return isScalar(value);
  return isScalar(at(value, 'value')) || (/(password|token|key)s$/i.test(key) && Object.values(value).some(isScalar));
}

/** The values of the Secrets among some objects, to find where other fields repeat them. */
export class Secrets {
  private readonly lengthsByStart = new Map<string, Set<number>>();
  private readonly values = new Set<string>();

  constructor(objects: readonly Manifest[]) {
    for (const secret of objects.filter((object) => isKind(object, 'Secret'))) {
      for (const [field, from, to] of [
        ['data', 'base64', 'utf8'],
        ['stringData', 'utf8', 'base64'],
      ] as const) {
        for (const value of Object.values(objectAt(secret, field) ?? {}).map(textOf)) {
          for (const text of [value, Buffer.from(value, from).toString(to)]) {
            const lines = text.split('\n').filter((line) => line.trim().length >= SHORTEST_LINE);
            for (const part of [text, ...lines]) this.add(part.trim());
          }
        }
      }
    }
  }

  /** A copy that is safe to show. */
  public masked(value: unknown): unknown {
    return this.copy(value, true);
  }

  /** A copy as the id in a stored waiver may have it. It is not safe to show. */
  public formerlyMasked(value: unknown): unknown {
    return this.copy(value, false);
  }

  private copy(value: unknown, byName: boolean): unknown {
    if (typeof value === 'string') {
      if (EMBEDDED_SECRET.test(value)) return HIDDEN;
      return byName ? withoutCredentials(this.withoutValues(value)) : this.withoutValues(value);
    }
    if (typeof value === 'number' || typeof value === 'bigint') return this.values.has(String(value)) ? HIDDEN : value;
    if (Array.isArray(value)) {
      return value.map((item, index) =>
        byName && precedesSecret(value[index - 1], item) ? HIDDEN : this.copy(item, byName),
      );
    }
    if (!isObject(value)) return value;
    const copy: JsonObject = {};
    const hides = byName ? holdsSecrets : holdsCertainSecrets;
    for (const key of Object.keys(value)) setKey(copy, key, hides(value, key) ? HIDDEN : this.copy(value[key], byName));
    return copy;
  }

  private withoutValues(text: string): string {
    if (this.values.size === 0) return text;
    let [result, copied] = ['', 0];
    for (let start = 0; start + SHORTEST <= text.length; start++) {
      for (const length of this.lengthsByStart.get(text.slice(start, start + SHORTEST)) ?? []) {
        if (!this.values.has(text.slice(start, start + length))) continue;
        if (start >= copied) result += text.slice(copied, start) + HIDDEN;
        copied = Math.max(copied, start + length);
      }
    }
    return result + text.slice(copied);
  }

  private add(value: string): void {
    if (value.length < SHORTEST) return;
    const start = value.slice(0, SHORTEST);
    this.values.add(value);
    this.lengthsByStart.set(start, (this.lengthsByStart.get(start) ?? new Set<number>()).add(value.length));
  }
}
