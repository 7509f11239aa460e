/**
 * How `relocate/` learns what an overlay chose. The base holds one more object, which kustomize leaves out of its result.
 * The overlay gives it the namespace, prefix, suffix and images like any other, and replacements join new texts in it.
 */
import { canonicalJson, groupBy, type JsonObject } from '../../../base/json';
import { constant, type OverlayChoice, type TextPattern } from './choices';

export const OVERLAY_VALUES_KIND = 'OverlayValues';
export const LOCAL_CONFIG = 'config.kubernetes.io/local-config';
/** An index past the end makes a replacement append. */
const END = 1_000_000;

/** A field of the OverlayValues object, or a part of one. */
interface FieldRef {
  readonly path: string;
  readonly options?: { readonly delimiter: string; readonly index: number };
}

type Copy = readonly [from: FieldRef, to: FieldRef];

export class OverlayValues {
  /** What makes the values, in order. */
  private readonly copies: Copy[] = [];
  /** What joins them into texts. The nth list holds the nth step of every text. */
  private readonly rounds: Copy[][] = [];
  private readonly images: Record<string, string>[] = [];
  private readonly texts: string[] = [];
  private labels: JsonObject = {};
  private readonly known = new Map<string, FieldRef>();

  constructor(
    public readonly name: string,
    private readonly namespace: string,
  ) {}

  public get object(): JsonObject {
    const { name, namespace, images, texts } = this;
    return {
      apiVersion: 'opsynth/v1',
      kind: OVERLAY_VALUES_KIND,
      metadata: { name, namespace, annotations: { [LOCAL_CONFIG]: 'true' } },
      spec: { images, texts, ...this.labels },
    };
  }

  /** The replacements that fill in the texts. kustomize searches all objects for each, so like ones are made one. */
  public get steps(): JsonObject[] {
    const by = (copies: readonly Copy[], key: (copy: Copy) => unknown): Copy[][] => [
      ...groupBy(copies, (copy) => JSON.stringify(key(copy)) ?? '').values(),
    ];
    const alike = [...this.copies.map((one) => [one]), ...this.rounds.flatMap((round) => by(round, ([from]) => from))];
    return alike.map((copies) => ({
      source: this.source(copies[0]![0]),
      targets: by(copies, ([, to]) => to.options).map((same) => ({
        select: this.selector,
        fieldPaths: same.map(([, to]) => to.path),
        options: same[0]![1].options,
      })),
    }));
  }

  /** The source of a replacement. */
  public source({ path, options }: FieldRef): JsonObject {
    return { ...this.selector, fieldPath: path, options };
  }

  /** Where a template's text will be, once `steps` have run. */
  public spotOf({ literals, values }: TextPattern): FieldRef {
    return this.once({ literals, values }, () => {
      if (values.length === 0) return this.text(literals[0]!);
      if (values.length === 1 && literals.join('') === '') return this.valueOf(values[0]!);
      const result = this.text('');
      const empty = (): FieldRef => this.spotOf(constant(''));
      // A replacement can only append after a delimiter, so each literal is the delimiter before a value.
      const after = (delimiter: string): FieldRef =>
        delimiter ? { ...result, options: { delimiter, index: END } } : result;
      const copies = values.map((value, index): Copy => [this.valueOf(value), after(literals[index]!)]);
      // An earlier run of `relocate/` may have left its text here.
      if (literals[0]) copies.unshift([empty(), result]);
      if (literals.at(-1)) copies.push([empty(), after(literals.at(-1)!)]);
      copies.forEach((copy, round) => (this.rounds[round] ??= []).push(copy));
      return result;
    });
  }

  public get selector(): JsonObject {
    return { kind: OVERLAY_VALUES_KIND, name: this.name, namespace: this.namespace };
  }

  private valueOf(value: OverlayChoice): FieldRef {
    if (value.of === 'labels') return this.labelsAdded();
    if (!('image' in value)) {
      const options = { delimiter: this.name, index: value.of === 'prefix' ? 0 : 1 };
      return value.of === 'namespace' ? { path: 'metadata.namespace' } : { path: 'metadata.name', options };
    }
    const { of, image } = value;
    const whole = this.once(image, () => ({ path: `spec.images.${this.images.push({ image }) - 1}.image` }));
    return of === 'image' ? whole : this.once(value, () => this.partOf(whole, of));
  }

  /** Only list items can be picked by their value. The second always matches, since a replacement fails if none does. */
  private labelsAdded(): FieldRef {
    const labels = { as: 'built' };
    this.labels = { labels, checks: [0, 1].map(() => ({ labels, result: '' })) };
    const result = { path: 'spec.checks.0.result' };
    this.copy({ path: 'spec.labels' }, { path: 'spec.checks.0.labels' });
    this.copy(this.spotOf(constant('added')), result);
    this.copy(this.spotOf(constant('none')), { path: String.raw`spec.checks.[labels=^\W*as\W+built\W*$].result` });
    return result;
  }

  /** The name or the tag of an image. Its host may hold a colon too, so that is set aside first. */
  private partOf(image: FieldRef, part: 'repository' | 'tag'): FieldRef {
    const host = { delimiter: '/', index: 0 };
    const beforeTag = { delimiter: ':', index: 0 };
    const word = this.spotOf(constant('NAME'));
    const result = this.text('');
    this.copy(image, result);
    this.copy(word, { ...result, options: host });
    if (part === 'tag') {
      // All that follows the name, since a digest has a colon of its own.
      this.copy(word, { ...result, options: beforeTag });
      return { ...result, options: { delimiter: 'NAME:', index: 1 } };
    }
    this.copy({ ...result, options: beforeTag }, result);
    this.copy({ ...image, options: host }, { ...result, options: host });
    return result;
  }

  private text(initial: string): FieldRef {
    return { path: `spec.texts.${this.texts.push(initial) - 1}` };
  }

  private copy(from: FieldRef, to: FieldRef): void {
    this.copies.push([from, to]);
  }

  private once(key: unknown, make: () => FieldRef): FieldRef {
    const text = canonicalJson(key);
    if (!this.known.has(text)) this.known.set(text, make());
    return this.known.get(text)!;
  }
}
