/** Compares label selectors by the labels that they match. An absent selector matches all, like the empty one. */
import { objectAt, objectsAt, stringsAt, unique, type JsonObject } from '../../base/json';
import { selects } from '../../kube/pods';
import { textOf } from '../values';

function requirementsOf(selector: unknown): JsonObject[] {
  const exact = Object.entries(objectAt(selector, 'matchLabels') ?? {}).map(([key, value]) => ({
    key,
    operator: 'In',
    values: [value],
  }));
  return [
    ...exact,
    ...objectsAt(selector, 'matchExpressions').map((expression) => ({ ...expression, key: textOf(expression.key) })),
  ];
}

export function matches(selector: unknown, labels: JsonObject): boolean {
  return selects({ matchExpressions: requirementsOf(selector) }, labels);
}

/** For each key, whether `a` and `b` accept each value that they can tell apart: those they name, any other, and none. */
function verdicts(a: unknown, b: unknown): (readonly [boolean, boolean])[][] {
  const [ofA, ofB] = [requirementsOf(a), requirementsOf(b)];
  return unique([...ofA, ...ofB].map(({ key }) => textOf(key))).map((key) => {
    const [onA, onB] = [ofA.filter((item) => item.key === key), ofB.filter((item) => item.key === key)];
    const values = [...[...onA, ...onB].flatMap((item) => stringsAt(item, 'values')), '(any other)'];
    return [{}, ...values.map((value) => ({ [key]: value }))].map(
      (labels) => [selects({ matchExpressions: onA }, labels), selects({ matchExpressions: onB }, labels)] as const,
    );
  });
}

/** Whether `outer` matches all that `inner` matches. */
export function isWithin(inner: unknown, outer: unknown): boolean {
  return verdicts(inner, outer).every((values) => values.every(([byInner, byOuter]) => !byInner || byOuter));
}

/** Whether some set of labels is matched by both. */
export function overlap(a: unknown, b: unknown): boolean {
  return verdicts(a, b).every((values) => values.some(([byA, byB]) => byA && byB));
}

/** The `key=value` labels that a selector, or a map of labels given as `matchLabels`, asks for. */
export function exactLabelsOf(selector: unknown): string[] {
  return Object.entries(objectAt(selector, 'matchLabels') ?? {}).map(([key, value]) => `${key}=${textOf(value)}`);
}
