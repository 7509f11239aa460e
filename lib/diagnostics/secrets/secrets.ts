/** Keeps the values of Secrets, and whatever is named as a secret, out of messages. */
import { canonicalJson, isObject, objectAt, setKey, type JsonObject } from '../../base/json';
import { holdsSecrets, precedesSecret } from './names';
import { HIDDEN, withoutCredentials } from './text';

const EMBEDDED_SECRET = /\bkind\\*["']?\s*:\s*\\*["']?Secret\b/;
/** A shorter value, such as 'true', turns up in other fields by chance. */
const SHORTEST = 6;
/** A value of several lines may be repeated with another indent, so each line this long counts as a value too. */
const SHORTEST_LINE = 16;

/** The values of the Secrets among some objects, to find where other fields repeat them. */
export class Secrets {
  private readonly lengthsByStart = new Map<string, Set<number>>();
  private readonly values = new Set<string>();

  constructor(objects: readonly JsonObject[]) {
    for (const secret of objects.filter(
      ({ apiVersion, kind }) => kind === 'Secret' && !String(apiVersion).includes('/'),
    )) {
      for (const [field, from, to] of [
        ['data', 'base64', 'utf8'],
        ['stringData', 'utf8', 'base64'],
      ] as const) {
        for (const given of Object.values(objectAt(secret, field) ?? {})) {
          const value = typeof given === 'string' ? given : given == null ? '' : canonicalJson(given);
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
    if (typeof value === 'string') {
      return EMBEDDED_SECRET.test(value) ? HIDDEN : withoutCredentials(this.withoutValues(value));
    }
    if (typeof value === 'number' || typeof value === 'bigint') return this.values.has(String(value)) ? HIDDEN : value;
    if (Array.isArray(value)) {
      return value.map((item, index) => (precedesSecret(value[index - 1], item) ? HIDDEN : this.masked(item)));
    }
    if (!isObject(value)) return value;
    const copy: JsonObject = {};
    for (const key of Object.keys(value)) {
      setKey(copy, key, holdsSecrets(value, key) ? HIDDEN : this.masked(value[key]));
    }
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
