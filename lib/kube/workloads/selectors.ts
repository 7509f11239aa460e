/** Which labels a LabelSelector matches, and how two selectors compare. */
import {
  at,
  canonicalJson,
  groupBy,
  isObject,
  listAt,
  objectAt,
  objectsAt,
  stringAt,
  stringsAt,
  unique,
  type JsonObject,
} from '../../base/json';

function requirementsOf(selector: unknown): JsonObject[] {
  const exact = Object.entries(objectAt(selector, 'matchLabels') ?? {});
  return [
    ...exact.map(([key, value]) => ({ key, operator: 'In', values: [value] })),
    ...objectsAt(selector, 'matchExpressions'),
  ];
}

function keyOf(requirement: JsonObject): string {
  return stringAt(requirement, 'key') ?? '';
}

function meets(labels: JsonObject, requirement: JsonObject): boolean {
  const { operator } = requirement;
  const value = at(labels, keyOf(requirement));
  return operator === 'In' || operator === 'NotIn'
    ? listAt(requirement, 'values').includes(value) === (operator === 'In')
    : (value !== undefined) === (operator === 'Exists');
}

/** Whether a selector matches these labels. The empty selector matches all, and an absent one none. */
export function selects(selector: unknown, labels: JsonObject): boolean {
  return isObject(selector) && requirementsOf(selector).every((requirement) => meets(labels, requirement));
}

/** For each key, whether `a` and `b` accept each value that they can tell apart: those they name, any other, and none. */
function verdicts(a: unknown, b: unknown): (readonly [boolean, boolean])[][] {
  const [ofA, ofB] = [requirementsOf(a), requirementsOf(b)];
  return unique([...ofA, ...ofB].map(keyOf)).map((key) => {
    const [onA, onB] = [ofA.filter((item) => keyOf(item) === key), ofB.filter((item) => keyOf(item) === key)];
    const values = [...[...onA, ...onB].flatMap((item) => stringsAt(item, 'values')), '(any other)'];
    return [{}, ...values.map((value) => ({ [key]: value }))].map(
      (labels) => [onA.every((item) => meets(labels, item)), onB.every((item) => meets(labels, item))] as const,
    );
  });
}

/** Whether `outer` matches all that `inner` matches. Here and in `overlap`, an absent selector matches all. */
export function isWithin(inner: unknown, outer: unknown): boolean {
  return verdicts(inner, outer).every((values) => values.every(([byInner, byOuter]) => !byInner || byOuter));
}

/** Whether some set of labels is matched by both. */
export function overlap(a: unknown, b: unknown): boolean {
  return verdicts(a, b).every((values) => values.some(([byA, byB]) => byA && byB));
}

/** The `key=value` labels that a selector, or a map of labels given as `matchLabels`, asks for. */
export function exactLabelsOf(selector: unknown): string[] {
  return Object.entries(objectAt(selector, 'matchLabels') ?? {}).map(([key, value]) => labelOf(key, value));
}

/** The LabelSelector for text as `kubectl get -l` takes it; undefined where the text is not one. */
export function parseSelector(text: string): JsonObject | undefined {
  const terms = text.trim() === '' ? [] : text.split(/,(?![^(]*\))/);
  const matchExpressions = terms.map((term) => {
    const form = /^(!?)\s*([\w./-]+)(?:\s*(==?|!=)\s*([\w.-]*)|\s+(in|notin)\s*\(([\w.,\s-]*)\))?$/;
    const [, not, key, sign, value, word, list] = form.exec(term.trim()) ?? [];
    if (!key || (not && (sign ?? word))) return undefined;
    if (!sign && !word) return { key, operator: not ? 'DoesNotExist' : 'Exists' };
    const values = (value ?? list!).split(',').map((one) => one.trim());
    return { key, operator: sign === '!=' || word === 'notin' ? 'NotIn' : 'In', values };
  });
  return matchExpressions.includes(undefined) ? undefined : { matchExpressions };
}

/** Finds what a selector matches among many labelled things, without trying each. */
export class LabelIndex<T> {
  private readonly byLabel: Map<string, { item: T }[]>;

  constructor(
    private readonly items: readonly T[],
    private readonly labelsOf: (item: T) => JsonObject,
  ) {
    const labelled = items.flatMap((item) =>
      Object.entries(labelsOf(item)).flatMap(([key, value]) =>
        [key, labelOf(key, value)].map((label) => ({ label, item })),
      ),
    );
    this.byLabel = groupBy(labelled, ({ label }) => label);
  }

  public selectedBy(selector: unknown): T[] {
    const size = (lists: readonly unknown[][]): number => lists.reduce((sum, list) => sum + list.length, 0);
    const [fewest] = requirementsOf(selector)
      .filter(({ operator }) => operator === 'In' || operator === 'Exists')
      .map((one) =>
        one.operator === 'In' ? unique(listAt(one, 'values')).map((value) => labelOf(keyOf(one), value)) : [keyOf(one)],
      )
      .map((labels) => labels.map((label) => this.byLabel.get(label) ?? []))
      .sort((a, b) => size(a) - size(b));
    const candidates = fewest?.flat().map(({ item }) => item) ?? this.items;
    return candidates.filter((item) => selects(selector, this.labelsOf(item)));
  }
}

function labelOf(key: string, value: unknown): string {
  return `${key}=${canonicalJson(value)}`;
}
