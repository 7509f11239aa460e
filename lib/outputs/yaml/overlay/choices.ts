/** What an overlay decides, and the marks that stand for each such value inside a text. */

export type OverlayChoice =
  | { readonly of: 'namespace' | 'prefix' | 'suffix' }
  /** `added` if the overlay adds labels to selectors, and else `none`. */
  | { readonly of: 'labels' }
  | { readonly of: 'image' | 'repository' | 'tag'; readonly image: string };

/** A text in which values alternate with what stays: `literals` has one item more. */
export interface TextPattern {
  readonly literals: readonly string[];
  readonly values: readonly OverlayChoice[];
}

export const constant = (text: string): TextPattern => ({ literals: [text], values: [] });
export const alone = (value: OverlayChoice): TextPattern => ({ literals: ['', ''], values: [value] });

export class ValueMarks {
  private readonly values: OverlayChoice[] = [{ of: 'namespace' }];
  private readonly any: RegExp;

  /** @param prefix from `markPrefixOf`. The first mark is the placeholder of `PlaceholderRender`. */
  constructor(private readonly prefix: string) {
    // A namespace that is part of a name stays, as the name does.
    this.any = new RegExp(`(?<![\\w-])${prefix}0x(?![\\w-])|${prefix}[1-9]\\d*x`, 'g');
  }

  public markFor(value: OverlayChoice): string {
    return `${this.prefix}${this.values.push(value) - 1}x`;
  }

  public within(text: string): boolean {
    return text.includes(this.prefix);
  }

  /** @param plain gives back the text that stays as it was built */
  public templateOf(text: string, plain: (text: string) => string): TextPattern {
    const values = (text.match(this.any) ?? []).map((mark) => this.values[Number(mark.slice(this.prefix.length, -1))]!);
    return { literals: text.split(this.any).map(plain), values };
  }
}
