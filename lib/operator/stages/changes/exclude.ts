/** Leaves out the objects that `exclude` names. */
import { atOption } from '../../../base/errors';
import type { Manifest } from '../../../kube/object/manifest';
import type { Context, Transform } from '../../pipeline/rendering';
import { matcherOf, refuseUnmatched } from './targets';

type Known = Pick<Context, 'options' | 'sourceNamespace' | 'builtNamespace'>;

function ownNamespaces({ options, sourceNamespace, builtNamespace }: Known): (string | undefined)[] {
  return [sourceNamespace, builtNamespace, options.namespace ?? builtNamespace];
}

function matchersOf(context: Known): ((object: Manifest) => boolean)[] {
  return (context.options.exclude ?? []).map((target) => matcherOf(target, ownNamespaces(context)));
}

/** It runs first, so that nothing is made for an excluded object, such as a certificate for a webhook. */
export function withoutExcluded(objects: readonly Manifest[], context: Known): readonly Manifest[] {
  const matchers = matchersOf(context);
  return objects.filter((object) => !matchers.some((matches) => matches(object)));
}

/** Runs again for the objects that the stages have added. */
export const withoutExcludedAdditions: Transform = (objects, context) => {
  const all = [...context.inputs.flatMap((input) => input.objects), ...objects];
  for (const [index, matches] of context.built ? [] : matchersOf(context).entries()) {
    const target = context.options.exclude![index]!;
    if (!all.some(matches)) refuseUnmatched(atOption('exclude', index), target, all, ownNamespaces(context));
  }
  return withoutExcluded(objects, context);
};
