/** Joins the forms that an object has in each scope into one tree, with a choice wherever they differ. */
import { at, equal, setKey, unique, type JsonObject } from '../../../base/json';
import { Conditional, isMapping, Spread, type Case } from './tree';

interface Form<T = unknown> {
  /** What the value `scope` is. */
  readonly scope: string;
  readonly value: T;
}

/** The condition that `scope` is one of `some`, given that it is one of `all`. */
export function scopeTest(some: readonly string[], all: readonly string[]): string {
  const others = all.filter((scope) => !some.includes(scope));
  return some.length > others.length ? `ne .Values.scope "${others[0]}"` : `eq .Values.scope "${some[0]}"`;
}

export function mergeForms(forms: readonly Form[]): unknown {
  const values = forms.map(({ value }) => value);
  if (values.every((value) => equal(value, values[0]))) return values[0];
  const each = (part: (value: never) => unknown): unknown =>
    mergeForms(forms.map(({ scope, value }) => ({ scope, value: part(value as never) })));

  if (values.every((value) => isMapping(value) && Object.keys(value).length > 0)) {
    const merged: JsonObject = {};
    for (const key of unique(values.flatMap((value) => Object.keys(value as JsonObject)))) {
      setKey(
        merged,
        key,
        each((value) => at(value, key)),
      );
    }
    return merged;
  }
  if (values.every((value) => Array.isArray(value) && value.length > 0)) return mergeLists(forms as Form<unknown[]>[]);
  const [first] = values;
  const testsOf = (choice: Conditional): unknown[] => choice.cases.map(({ test }) => test);
  if (
    first instanceof Conditional &&
    values.every((value) => value instanceof Conditional && equal(testsOf(value), testsOf(first)))
  ) {
    return new Conditional(
      first.cases.map(({ test }, index) => ({
        test,
        value: each((choice: Conditional) => choice.cases[index]!.value),
      })),
    );
  }
  return choose(forms);
}

/** Lists of one length are joined item by item. Others share their start and their end. */
function mergeLists(forms: readonly Form<readonly unknown[]>[]): unknown[] {
  const first = forms[0]!.value;
  const itemsAt = (index: number): Form[] => forms.map(({ scope, value }) => ({ scope, value: value.at(index) }));
  if (forms.every(({ value }) => value.length === first.length)) {
    return first.map((_item, index) => mergeForms(itemsAt(index)));
  }
  const alike = (index: number): boolean =>
    itemsAt(index).every(({ value }) => {
      const name = at(value, 'name');
      return name === undefined ? equal(value, first.at(index)) : name === at(first.at(index), 'name');
    });
  const shortest = Math.min(...forms.map(({ value }) => value.length));
  const [start, end]: [unknown[], unknown[]] = [[], []];
  while (start.length < shortest && alike(start.length)) start.push(mergeForms(itemsAt(start.length)));
  while (start.length + end.length < shortest && alike(-1 - end.length)) end.push(mergeForms(itemsAt(-1 - end.length)));
  const middles = forms.map(({ scope, value }) => {
    const middle = value.slice(start.length, value.length - end.length);
    return { scope, value: middle.length > 0 ? new Spread(middle) : undefined };
  });
  return [...start, choose(middles), ...end.reverse()];
}

function choose(forms: readonly Form[]): Conditional {
  const groups: { scopes: string[]; value: unknown }[] = [];
  for (const { scope, value } of forms.filter((form) => form.value !== undefined)) {
    const group = groups.find((one) => equal(one.value, value));
    if (group) group.scopes.push(scope);
    else groups.push({ scopes: [scope], value });
  }
  const all = forms.map(({ scope }) => scope);
  const complete = forms.every(({ value }) => value !== undefined);
  return new Conditional(
    groups.map(({ scopes, value }, index): Case => {
      return complete && index === groups.length - 1 ? { value } : { test: `if ${scopeTest(scopes, all)}`, value };
    }),
  );
}
