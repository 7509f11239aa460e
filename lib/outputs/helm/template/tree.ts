/** A template as a tree: plain JSON with a few further kinds of node. It is written in the style of the combined YAML. */
import { at, isObject, setKey, unique, type JsonObject } from '../../../base/json';
import { inlineString, toYaml } from '../../../base/yaml/write';
import { needsEscapes, quoted, type Marks } from './marks';

/** A scalar that a pipeline prints. */
export class Action {
  constructor(public readonly action: string) {}
}

/** A mapping or a list that a pipeline prints as block YAML. */
export class Block {
  constructor(public readonly block: string) {}
}

/** A list that is written already, for the depth that it stands at. */
export class Written {
  constructor(public readonly written: string) {}
}

/** In a list or a mapping: any number of its items or entries. A mapping ignores the key that this stands under. */
export class Spread {
  constructor(public readonly spread: Block | readonly unknown[]) {}
}

export interface Case {
  /** Such as `if .Values.a` or `with .Values.b`. The last case may have none. */
  readonly test?: string;
  readonly value: unknown;
}

/** The first case that holds. With none, the entry or item is left out, as it is for a value of undefined. */
export class Conditional {
  constructor(public readonly cases: readonly Case[]) {}
}

export function when(test: string, value: unknown, otherwise?: unknown): Conditional {
  return new Conditional([{ test, value }, ...(otherwise === undefined ? [] : [{ value: otherwise }])]);
}

/** A list or a mapping that the source lacks, and that is written while one of `tests` holds. */
class Grown extends Conditional {
  constructor(
    public readonly tests: readonly string[],
    public readonly content: unknown,
    public readonly otherwise: unknown,
  ) {
    super(when(`if ${joinTests('or', tests)}`, content, otherwise).cases);
  }
}

export function joinTests(operator: 'and' | 'or', tests: readonly string[]): string {
  if (tests.length === 1) return tests[0]!;
  return `${operator} ${tests.map((one) => (/^[.\w]+$/.test(one) ? one : `(${one})`)).join(' ')}`;
}

/** The list or mapping in a field, to add to. Where the source has none, it is written only while `test` or an earlier one holds. */
export function grow<T extends object>(holder: JsonObject, field: string, test: string, empty: T): T {
  const own = at(holder, field);
  if (own instanceof Grown) {
    setKey(holder, field, new Grown(unique([...own.tests, test]), own.content, own.otherwise));
    return own.content as T;
  }
  if ((Array.isArray(own) || isMapping(own)) && Object.keys(own).length > 0) return own as T;
  setKey(holder, field, new Grown([test], empty, own));
  return empty;
}

/** The key that a `Spread` stands under. No label or annotation can have it. */
export const REST = '~ the rest';

export function isMapping(node: unknown): node is JsonObject {
  return isObject(node) && ![Action, Block, Written, Spread, Conditional].some((kind) => node instanceof kind);
}

const LEADING_KEYS = ['apiVersion', 'kind', 'metadata', 'name', 'namespace'];
/** YAML's limit on a key that is written without '?' is 1,024 characters, and a mark may grow. */
const LONGEST_SIMPLE_KEY = 500;

function keysOf(mapping: JsonObject): string[] {
  const keys = Object.keys(mapping)
    .filter((key) => mapping[key] !== undefined)
    .sort();
  return [...LEADING_KEYS.filter((key) => keys.includes(key)), ...keys.filter((key) => !LEADING_KEYS.includes(key))];
}

/** The text of a mapping, ending in a newline. */
export function writeTemplate(root: JsonObject, marks: Marks): string {
  const writer = new Writer(marks);
  writer.entries(root, '', '');
  return writer.lines.join('');
}

class Writer {
  public readonly lines: string[] = [];

  constructor(private readonly marks: Marks) {}

  /** `lead` starts the first line, and `indent` the others. */
  public entries(mapping: JsonObject, lead: string, indent: string): void {
    const keys = keysOf(mapping);
    // What follows a dash must always be there.
    const first =
      lead === indent
        ? keys[0]
        : keys.find((key) => !(mapping[key] instanceof Conditional || mapping[key] instanceof Spread));
    if (first === undefined) this.lines.push(`${lead.trimEnd()}\n`);
    else this.entry(first, mapping[first], lead, indent);
    for (const key of keys) if (key !== first) this.entry(key, mapping[key], indent, indent);
  }

  private entry(key: string, node: unknown, lead: string, indent: string): void {
    if (node instanceof Conditional) {
      return this.choice(node, indent, (value) => this.entry(key, value, indent, indent));
    }
    if (node instanceof Spread) return this.spread(node, indent);
    const name = this.inline(key);
    const head = name.length > LONGEST_SIMPLE_KEY ? `${lead}? ${name}\n${indent}:` : `${lead}${name}:`;
    const inner = `${indent}  `;
    if (node instanceof Written) {
      this.lines.push(`${head}\n`, this.marks.template(node.written));
    } else if (node instanceof Block) {
      this.lines.push(`${head}\n`);
      this.spread(new Spread(node), inner);
    } else if (Array.isArray(node) && node.length > 0) {
      this.lines.push(`${head}\n`);
      for (const item of node) this.item(item, indent);
    } else if (isMapping(node) && keysOf(node).length > 0) {
      this.lines.push(`${head}\n`);
      this.entries(node, inner, inner);
    } else {
      this.lines.push(`${head} ${this.scalar(node, indent)}`);
    }
  }

  private item(node: unknown, indent: string): void {
    if (node instanceof Conditional) return this.choice(node, indent, (value) => this.item(value, indent));
    if (node instanceof Spread) return this.spread(node, indent);
    if (Array.isArray(node) && node.length > 0) {
      this.lines.push(`${indent}-\n`);
      for (const item of node) this.item(item, `${indent}  `);
    } else if (isMapping(node) && keysOf(node).length > 0) {
      this.entries(node, `${indent}- `, `${indent}  `);
    } else {
      this.lines.push(`${indent}- ${this.scalar(node, indent)}`);
    }
  }

  private spread({ spread }: Spread, indent: string): void {
    if (spread instanceof Block) this.lines.push(`${indent}{{- ${spread.block} | nindent ${indent.length} }}\n`);
    else for (const item of spread) this.item(item, indent);
  }

  private choice({ cases }: Conditional, indent: string, write: (value: unknown) => void): void {
    cases.forEach(({ test, value }, index) => {
      this.lines.push(`${indent}{{- ${[index > 0 && 'else', test].filter(Boolean).join(' ')} }}\n`);
      if (value !== undefined) write(value);
    });
    this.lines.push(`${indent}{{- end }}\n`);
  }

  private scalar(node: unknown, indent: string): string {
    if (node instanceof Action) return `{{ ${node.action} }}\n`;
    if (typeof node !== 'string') return toYaml(node);
    const yaml = node.includes('\n') && !needsEscapes(node) ? toYaml(node) : '';
    return yaml.startsWith('|')
      ? this.marks.template(yaml.replace(/\n(?= )/g, `\n${indent}`))
      : `${this.inline(node)}\n`;
  }

  /** Text with a mark is quoted, since a namespace may be called `123` or `true`. */
  private inline(text: string): string {
    const expression = this.marks.meaning(text);
    if (expression) return `{{ ${expression.replace(/^\((.*)\)$/, '$1')} | quote }}`;
    return this.marks.template(this.marks.within(text) || needsEscapes(text) ? quoted(text) : inlineString(text));
  }
}
