/** Words that stand in an object's text for what only Helm knows, such as the release's namespace. */
import { inlineString } from '../../../base/yaml/write';

export const RELEASE_NAMESPACE = '.Release.Namespace';

/** Helm deletes the first from all that it renders, and its linter takes the second for a mistake. */
const MISREAD = /<no value>|\.Release\.Time/;
/** Helm trims each document, and counts these as space although YAML does not. */
const TRIMMED_AWAY = /[\u00A0\u1680\u2000-\u200A\u202F\u205F\u3000]\s*$/;

/** Whether text comes out of Helm unchanged only in double quotes, with escapes. */
export function needsEscapes(text: string): boolean {
  return MISREAD.test(text) || TRIMMED_AWAY.test(text.slice(-4));
}

/** Text as a string in double quotes, which YAML and Go templates read alike. */
export function quoted(text: string): string {
  return escapeMisread(`"${inlineString(` ${text}`).slice(2)}`);
}

/** For text in double quotes. */
export function escapeMisread(text: string): string {
  return text.replaceAll('<no value>', '\\u003cno value>').replaceAll('.Release.Time', '\\u002eRelease.Time');
}

export class Marks {
  /** A valid name, so that an operator can be rendered into it. */
  public readonly namespace: string;
  private readonly expressions = new Map<string, string>();
  private readonly marks = new Map<string, string>();
  private readonly any: RegExp;
  private readonly special: RegExp;

  /** @param prefix from `markPrefixOf`. The first mark is the placeholder of `PlaceholderRender`. */
  constructor(private readonly prefix: string) {
    this.any = new RegExp(`(${this.prefix}\\d+x)`);
    this.special = new RegExp(`\\{{2,}|\\{(?=${this.prefix})|${this.prefix}\\d+x`, 'g');
    this.namespace = this.markFor(RELEASE_NAMESPACE);
  }

  /** The mark for a template expression. What that gives must need no escape in YAML. */
  public markFor(expression: string): string {
    if (!this.marks.has(expression)) {
      this.marks.set(expression, `${this.prefix}${this.marks.size}x`);
      this.expressions.set(this.marks.get(expression)!, expression);
    }
    return this.marks.get(expression)!;
  }

  public within(text: string): boolean {
    return text.includes(this.prefix);
  }

  /** The expression that a text is the mark of. */
  public meaning(text: string): string | undefined {
    return this.expressions.get(text);
  }

  /** A template that gives this text, with each mark filled in. */
  public template(text: string): string {
    if (!text.includes('{{') && !this.within(text)) return text;
    return text.replace(this.special, (found) => `{{ ${this.expressions.get(found) ?? `"${found}"`} }}`);
  }

  /** An expression that gives this text, to use as an argument. */
  public expression(text: string): string {
    const parts = text
      .split(this.any)
      .filter(Boolean)
      .map((part) => this.expressions.get(part) ?? quoted(part));
    return parts.length > 1 ? `(print ${parts.join(' ')})` : (parts[0] ?? '""');
  }

  /** The text for people to read. */
  public shown(text: string): string {
    return text.replaceAll(this.namespace, 'NAMESPACE');
  }
}
