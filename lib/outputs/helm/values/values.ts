/** A chart's values. values.yaml, its schema and the README's table are all written from this one list. */
import { equal, setKey, type JsonObject } from '../../../base/json';
import { inlineString, toYaml } from '../../../base/yaml/write';
import { onOneLine } from '../../markdown';

export interface Value {
  /** What it does, in a sentence or two. */
  readonly about: string;
  readonly default: unknown;
  readonly schema: JsonObject;
  /** Whether templates need it, so that `null` cannot remove it. */
  readonly required?: boolean;
  /** Accepted, but left out of values.yaml and the README: it changes nothing in this chart. */
  readonly idle?: boolean;
}

/** As `helm create` has them. Other keys follow, in the order that they were added. */
const ORDER =
  `nameOverride fullnameOverride scope crds adminObjects rbac monitoring certManager commonLabels commonAnnotations
  replicaCount image imagePullSecrets serviceAccount podAnnotations podLabels podSecurityContext securityContext resources
  livenessProbe readinessProbe startupProbe extraArgs extraEnv envFrom volumes volumeMounts nodeSelector tolerations affinity
  topologySpreadConstraints priorityClassName dnsPolicy dnsConfig strategy updateStrategy podDisruptionBudget
  containers grpcServer deployments statefulSets daemonSets`.split(/\s+/);

/** The keys of a value's name as `--set` takes it, where `\.` is a dot within a key. */
export function keysOf(name: string): string[] {
  return name.split(/(?<!\\)\./).map((key) => key.replaceAll('\\.', '.'));
}

/** The names of the values that a template reads with dots alone. */
export function valuesReadBy(template: string): string[] {
  return [...template.matchAll(/\.Values\.(\w+(?:\.\w+)*)/g)].map(([, name]) => name!);
}

/** How a template reaches a key of a mapping. */
export function member(expression: string, key: string): string {
  return /^[A-Za-z]\w*$/.test(key) ? `${expression}.${key}` : `(index ${expression} ${JSON.stringify(key)})`;
}

/** A mapping of values. */
export class Section {
  private readonly entries = new Map<string, Value | Section>();

  /** @param expression how a template reaches it */
  constructor(
    public readonly expression = '.Values',
    public readonly about = '',
  ) {}

  /** Adds a value, and gives the expression for it. */
  public add(key: string, value: Value): string {
    this.entries.set(key, value);
    return member(this.expression, key);
  }

  public section(key: string, about = ''): Section {
    if (!this.entries.has(key)) this.entries.set(key, new Section(member(this.expression, key), about));
    return this.entries.get(key) as Section;
  }

  /** Follows keys as far as they name something. `rest` has those that are left. */
  public find(keys: readonly string[]): { holder: Section; entry?: Value | Section; rest: readonly string[] } {
    const entry = this.entries.get(keys[0]!);
    if (entry instanceof Section && keys.length > 1) return entry.find(keys.slice(1));
    return { holder: this, entry, rest: keys };
  }

  /** Adds a value below this, with the mappings on the way to it. */
  public addAt(keys: readonly string[], value: Value): void {
    keys
      .slice(0, -1)
      .reduce<Section>((section, key) => section.section(key), this)
      .add(keys.at(-1)!, value);
  }

  public copy(): Section {
    const copy = new Section(this.expression, this.about);
    for (const [key, entry] of this.entries) copy.entries.set(key, entry instanceof Section ? entry.copy() : entry);
    return copy;
  }

  public has(key: string): boolean {
    return this.entries.has(key);
  }

  public get idle(): boolean {
    return this.shown().length === 0;
  }

  private shown(): [string, Value | Section][] {
    const rank = (key: string): number => (ORDER.includes(key) ? ORDER.indexOf(key) : ORDER.length);
    return [...this.entries].filter(([, entry]) => !entry.idle).sort(([a], [b]) => rank(a) - rank(b));
  }

  public toYaml(indent = ''): string {
    return this.shown()
      .map(([key, entry]) => {
        const comment = (onOneLine(entry.about).match(/\S.{0,115}(?= |$)|\S+/g) ?? [])
          .map((line) => `${indent}# ${line}\n`)
          .join('');
        if (entry instanceof Section) return `${comment}${indent}${inlineString(key)}:\n${entry.toYaml(`${indent}  `)}`;
        return comment + toYaml({ [key]: entry.default }).replace(/(^|\n)(?=[^\n])/g, `$1${indent}`);
      })
      .join(indent === '' ? '\n' : '');
  }

  public toJson(): JsonObject {
    const defaults: JsonObject = {};
    for (const [key, entry] of this.shown()) {
      setKey(defaults, key, entry instanceof Section ? entry.toJson() : entry.default);
    }
    return defaults;
  }

  public toSchema(): JsonObject {
    const properties: JsonObject = {};
    for (const [key, entry] of this.entries) {
      setKey(
        properties,
        key,
        entry instanceof Section ? entry.toSchema() : { description: entry.about, ...entry.schema },
      );
    }
    const required = this.shown()
      .filter(([, entry]) => entry instanceof Section || entry.required)
      .map(([key]) => key);
    return { type: 'object', additionalProperties: false, ...(required.length > 0 ? { required } : {}), properties };
  }

  /** Each value, by its name as `--set` takes it. */
  public list(prefix = ''): [name: string, value: Value][] {
    return this.shown().flatMap(([key, entry]): [string, Value][] => {
      const name = prefix + key.replaceAll('.', '\\.');
      return entry instanceof Section ? entry.list(`${name}.`) : [[name, entry]];
    });
  }
}

export function flag(about: string, on: boolean, idle = false): Value {
  return { about, default: on, schema: { type: 'boolean' }, required: true, idle };
}

/** What is written as text whichever way YAML or `--set` reads it. */
export const SCALAR = { type: ['string', 'number', 'boolean'] };
export const TEXT_MAP = { type: ['object', 'null'], additionalProperties: { type: [...SCALAR.type, 'null'] } };

/** A list of mappings, each with these keys and any others. */
export function listOf(...required: string[]): JsonObject {
  const properties = Object.fromEntries(required.map((key) => [key, { type: 'string' }]));
  return {
    type: ['array', 'null'],
    items: { type: 'object', ...(required.length > 0 ? { required, properties } : {}) },
  };
}

/** Whether it has the schema's type, and is in its `enum`. Null stands for no value. */
export function fits(value: unknown, { type, enum: allowed }: JsonObject): boolean {
  if (value === null) return true;
  if (Array.isArray(allowed) && !allowed.some((one) => equal(one, value))) return false;
  const types: unknown[] = [type ?? []].flat();
  const actual = Array.isArray(value) ? 'array' : typeof value === 'bigint' ? 'number' : typeof value;
  const isInteger = typeof value === 'bigint' || Number.isInteger(value);
  return types.length === 0 || types.includes(actual) || (types.includes('integer') && isInteger);
}

/** What `fits` takes, in words. */
export function wantedBy({ type, enum: allowed }: JsonObject): string {
  const words = [allowed ?? type].flat().filter((one) => one !== null && one !== 'null' && one !== '');
  return [...new Set(words.map(String))].join(' or ');
}
