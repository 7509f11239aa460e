/** Reads Go templates far enough to tell which functions they call, and where each argument comes from. */

/** In a field's path: any key or item. */
export const ANY = '*';

export type Expression =
  /** `text` is missing where the spelling is one that is not decoded here. */
  | { readonly kind: 'literal'; readonly text?: string }
  /** What the template was given: its first dot. */
  | { readonly kind: 'input' }
  | { readonly kind: 'variable'; readonly name: string }
  | { readonly kind: 'field'; readonly of: Expression; readonly path: readonly string[] }
  | Call;

/** `a | f b` is the call `f b a`. The action `template` is a call of `include`. */
export interface Call {
  readonly kind: 'call';
  readonly name: string;
  readonly args: readonly Expression[];
}

/** The body of a file, or of one `define`. */
export interface Template {
  /** Missing for the body of a file. */
  readonly name?: string;
  /** Every call and field, at any depth. */
  readonly expressions: Expression[];
  readonly printed: Expression[];
  /** All that is ever assigned to a variable of each name. */
  readonly variables: Map<string, Expression[]>;
}

const INPUT: Expression = { kind: 'input' };
const COMMENT = /(?:-[ \t\r\n])?\/\*[^]*?\*\//y;
const TOKEN =
  /[ \t\r\n]+-\}\}|[ \t\r\n]*(?:\}\}|("(?:\\.|[^"\\\n])*"|`[^`]*`|'(?:\\.|[^'\\\n])*'|[+-]?\.?\d[\w.+-]*|(?:\$\w*|\w+|\)|\.\w+)(?:\.\w+)*|:=|[.(|,=]))/y;
const MOST_DEPTH = 100;

class NotUnderstood extends Error {}

/** The body of the text and then the templates that it defines, or undefined unless all of it is understood. */
export function parseTemplates(text: string): Template[] | undefined {
  try {
    return new Parser().parse(text);
  } catch (error) {
    if (error instanceof NotUnderstood) return undefined;
    throw error;
  }
}

/** The tokens of each action but the comments. */
function* actionsIn(text: string): Generator<string[]> {
  for (let at = text.indexOf('{{'); at !== -1; at = text.indexOf('{{', TOKEN.lastIndex)) {
    COMMENT.lastIndex = at += 2;
    if (COMMENT.test(text)) at = COMMENT.lastIndex;
    else if (/^-[ \t\r\n]/.test(text.slice(at, at + 2))) at++;
    const tokens: string[] = [];
    TOKEN.lastIndex = at;
    for (let match = TOKEN.exec(text); match?.[1] !== undefined || !match; match = TOKEN.exec(text)) {
      if (!match) throw new NotUnderstood();
      tokens.push(match[1]!);
    }
    if (tokens.length > 0) yield tokens;
  }
}

function literalOf(token: string): Expression {
  if (token.startsWith('`')) return { kind: 'literal', text: token.slice(1, -1).replaceAll('\r', '') };
  // Go prints 0x10 as 16, and 'a' as 97.
  if (!token.startsWith('"')) {
    return { kind: 'literal', text: /^(?:0|[1-9]\d*|true|false)$/.test(token) ? token : undefined };
  }
  try {
    return { kind: 'literal', text: JSON.parse(token) as string };
  } catch {
    return { kind: 'literal' };
  }
}

export function textOf(expression: Expression | undefined): string | undefined {
  return expression?.kind === 'literal' ? expression.text : undefined;
}

interface Scope {
  readonly template: Template;
  dot: Expression;
}

class Parser {
  private readonly templates: Template[] = [];
  private readonly scopes: Scope[] = [];
  /** What is left of the action, last token first. */
  private tokens: string[] = [];

  public parse(text: string): Template[] {
    this.define(undefined);
    for (const tokens of actionsIn(text)) {
      this.tokens = tokens.reverse();
      this.action();
      if (this.tokens.length > 0 || this.scopes.length > MOST_DEPTH) throw new NotUnderstood();
    }
    if (this.scopes.length !== 1) throw new NotUnderstood();
    return this.templates;
  }

  private get scope(): Scope {
    return this.scopes.at(-1)!;
  }

  private take(token: string): boolean {
    return this.tokens.at(-1) === token && this.tokens.pop() !== undefined;
  }

  private define(name: string | undefined): void {
    const template: Template = { name, expressions: [], printed: [], variables: new Map([['$', [INPUT]]]) };
    this.templates.push(template);
    this.scopes.push({ template, dot: INPUT });
  }

  private action(): void {
    const keyword = this.tokens.pop()!;
    if (keyword === 'end' || keyword === 'else') {
      if (this.scopes.length === 1) throw new NotUnderstood();
      this.scopes.pop();
      if (keyword === 'else') this.open(this.tokens.pop());
    } else if (keyword === 'if' || keyword === 'with' || keyword === 'range') {
      this.open(keyword);
    } else if (keyword === 'define' || keyword === 'block' || keyword === 'template') {
      const name = literalOf(this.tokens.pop() ?? '"');
      if (textOf(name) === undefined) throw new NotUnderstood();
      if (keyword !== 'define') this.call('include', [name, ...(this.tokens.length > 0 ? [this.pipeline(0)] : [])]);
      if (keyword !== 'template') this.define(textOf(name));
    } else if (keyword !== 'break' && keyword !== 'continue') {
      this.tokens.push(keyword);
      const isAssignment = /^:?=$/.test(this.tokens.at(-2) ?? '');
      const value = this.pipeline(0);
      if (!isAssignment) this.scope.template.printed.push(value);
    }
  }

  private open(keyword: string | undefined): void {
    const { template, dot } = this.scope;
    const value = keyword === undefined ? dot : this.pipeline(0, keyword === 'range');
    this.scopes.push({ template, dot: keyword === 'if' ? dot : value });
  }

  /** For `range`, the result is an item of the pipeline's value. */
  private pipeline(depth: number, isRange = false): Expression {
    if (depth > MOST_DEPTH) throw new NotUnderstood();
    const names: string[] = [];
    while (/^(?::?=|,)$/.test(this.tokens.at(-2) ?? '')) names.push(this.tokens.splice(-2)[1]!);
    let value = this.command(depth, []);
    while (this.take('|')) value = this.command(depth, [value]);
    if (isRange) value = { kind: 'field', of: value, path: [ANY] };
    const { variables } = this.scope.template;
    for (const name of names) (variables.get(name) ?? variables.set(name, []).get(name)!).push(value);
    return names.length > 0 ? { kind: 'variable', name: names.at(-1)! } : value;
  }

  private command(depth: number, piped: Expression[]): Expression {
    const first = this.tokens.at(-1) ?? '';
    const head =
      /^[a-z_]\w*$/i.test(first) && !/^(?:true|false|nil)$/.test(first) ? this.tokens.pop()! : this.operand(depth);
    const args: Expression[] = [];
    while (!/^[|)]/.test(this.tokens.at(-1) ?? '|')) args.push(this.operand(depth));
    args.push(...piped);
    if (typeof head === 'string') return this.call(head, args);
    // A method's result counts as a part of its receiver, and `.Files.Get "a"` as the field `.Files.Get.a`.
    const isGet = head.kind === 'field' && head.path.at(-1) === 'Get';
    return isGet ? { ...head, path: [...head.path, textOf(args[0]) ?? ANY] } : head;
  }

  private operand(depth: number): Expression {
    let token = this.tokens.pop() ?? '|';
    if (/^(?:["`'+-]|\.?\d|(?:true|false|nil)$)/.test(token)) return literalOf(token);
    if (token === '.') return this.scope.dot;
    const inner = token === '(' ? this.pipeline(depth + 1) : undefined;
    if (inner) token = this.tokens.pop() ?? '|';
    if (!(inner ? /^\)/ : /^[\w$.]/).test(token)) throw new NotUnderstood();
    const [name = '', ...path] = token.split('.');
    const of: Expression =
      inner ?? (name === '' ? this.scope.dot : name.startsWith('$') ? { kind: 'variable', name } : this.call(name, []));
    return path.length === 0 ? of : this.noted({ kind: 'field', of, path });
  }

  private call(name: string, args: Expression[]): Expression {
    return this.noted({ kind: 'call', name, args });
  }

  private noted(expression: Expression): Expression {
    this.scope.template.expressions.push(expression);
    return expression;
  }
}
