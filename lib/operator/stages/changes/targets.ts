/** Finds the objects that an exclusion or a patch is meant for. */
import { OpsynthError, type Place } from '../../../base/errors';
import { matchesGlob } from '../../../base/glob';
import { unique } from '../../../base/json';
import { listed, nearest } from '../../../base/words';
import { groupOf, type Manifest } from '../../../kube/object/manifest';
import { parseSelector, selects } from '../../../kube/workloads/selectors';
import type { Target } from '../../options/change-options';

/** No name has one of these, so a pattern that does is a regular expression. */
const ONLY_IN_REGEXP = /[|^$()[\]{}+?\\]/;

/** As kustomize reads a target. One that is not valid matches nothing. */
function matchesRegExp(text: string, pattern: string): boolean {
  try {
    return new RegExp(`^(?:${pattern})$`).test(text);
  } catch {
    return false;
  }
}

function matchesPattern(text: string, pattern: string): boolean {
  return matchesGlob(text, pattern) || (ONLY_IN_REGEXP.test(pattern) && matchesRegExp(text, pattern));
}

/**
 * Refuses a target that has chosen no object, unless it is optional. `a.*` may be meant for `a.example.com` or, as in kustomize,
 * for `ab`. So even an optional one is refused where only the second reading finds something.
 */
export function refuseUnmatched(
  place: Place,
  { optional, ...target }: Target & { optional?: boolean },
  objects: readonly Manifest[],
  own: readonly (string | undefined)[],
): void {
  const asInKustomize = matcherOf(
    target,
    own,
    (text, pattern) => matchesPattern(text, pattern) || (pattern.includes('.*') && matchesRegExp(text, pattern)),
  );
  if (!optional || objects.some(asInKustomize)) throw noMatchError(place, target, objects);
}

/** @param own the names of the operator's namespace, in the source and in the output, which stand for each other */
export function matcherOf(
  target: Target,
  own: readonly (string | undefined)[],
  matches = matchesPattern,
): (object: Manifest) => boolean {
  const selector = parseSelector(target.labelSelector ?? '');
  const fits = (text: string, pattern = '*'): boolean => matches(text, pattern);
  const anyOf = (name: string | undefined, pattern?: string): boolean =>
    (own.includes(name) ? own : [name]).some((one) => fits(one ?? '', pattern));
  return (object) => {
    const { name, namespace, labels = {} } = object.metadata;
    return (
      fits(object.kind, target.kind) &&
      (object.kind === 'Namespace' ? anyOf(name, target.name) : fits(name, target.name)) &&
      anyOf(namespace, target.namespace) &&
      fits(groupOf(object), target.group) &&
      fits(object.apiVersion.split('/').at(-1)!, target.version) &&
      selects(selector, labels)
    );
  };
}

function noMatchError(place: Place, target: Target, objects: readonly Manifest[]): OpsynthError {
  const given = Object.entries(target).filter(([, value]) => typeof value === 'string');
  const cause = `no object has ${given.map(([key, value]) => `the ${key} '${String(value)}'`).join(' and ')}`;
  const ofKind = objects.filter(({ kind }) => matchesPattern(kind, target.kind ?? '*'));
  const names = unique(
    ofKind.length > 0 ? ofKind.map(({ metadata }) => metadata.name) : objects.map(({ kind }) => kind),
  );
  const word = (ofKind.length > 0 ? target.name : target.kind) ?? '';
  const near = word && !names.includes(word) && nearest(word, names);
  const remedy = given.some(([, value]) => String(value).includes('.*'))
    ? "write '*' for any text, or put a regular expression between '^' and '$'"
    : near
      ? `did you mean '${near}'?`
      : `the operator has ${ofKind.length > 0 ? 'the names' : 'the kinds'} ${listed(names.sort(), 12)}`;
  return new OpsynthError(place, cause, remedy);
}
