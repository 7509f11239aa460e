/** The objects that must keep their names under an overlay's prefix or suffix. */
import { at } from '../../../base/json';
import { clientConfigsOf, groupOf, isKind, isWebhookConfiguration, type Manifest } from '../../../kube/object/manifest';
import { allows } from '../../../kube/rbac/access';
import { isRole, readRules } from '../../../kube/rbac/rules';
import { hasInjectedCa } from '../../../kube/references/certificates';
import type { Targets } from '../../../kube/references/references';
import { isBuiltInGroup, pluralOf } from '../../../kube/schema/resources';
import { podSpecOf } from '../../../kube/workloads/pods';
import type { Rendering } from '../../../operator/pipeline/rendering';

export interface FixedName {
  readonly kind: string;
  readonly name: string;
  readonly reason: string;
}

/** kustomize gives these no prefix. */
export function isNeverRenamed(object: Manifest): boolean {
  return isKind(object, 'CustomResourceDefinition', 'APIService', 'Namespace');
}

export function isFixed(object: Manifest, fixedNames: readonly FixedName[]): boolean {
  return fixedNames.some(({ kind, name }) => kind === object.kind && name === object.metadata.name);
}

function isConventional(object: Manifest): boolean {
  const { name } = object.metadata;
  if (!isBuiltInGroup(groupOf(object))) return name === 'default' || name === 'cluster';
  return object.kind === 'CSIDriver' || (isKind(object, 'ServiceAccount') && name === 'default');
}

/**
 * A manager that issues its own certificate must know its Service, its Secret and the webhook configurations that it
 * writes the CA into. Where no setting tells it their names, they are compiled in.
 */
function selfCertified(objects: readonly Manifest[], targets: Targets): Manifest[] {
  const rules = objects
    .filter(isRole)
    .flatMap(readRules)
    .map((rule) => ({ ...rule, resourceNames: [] }));
  const callers = objects.filter(
    (object) =>
      isWebhookConfiguration(object) &&
      !hasInjectedCa(object) &&
      clientConfigsOf(object).some((config) => config.service && !config.caBundle) &&
      ['update', 'patch'].some((verb) => allows(rules, verb, groupOf(object), pluralOf(object.kind))),
  );
  if (callers.length === 0) return [];
  const meant = (holders: readonly Manifest[], certainty: string): Manifest[] =>
    holders
      .flatMap((holder) => targets.referencesIn(holder))
      .flatMap((reference) => (reference.certainty === certainty && targets.of(reference)) || []);
  const told = new Set(meant(objects.filter(podSpecOf), 'likely'));
  const empty = objects.filter((one) => isKind(one, 'Secret') && !at(one, 'data') && !at(one, 'stringData'));
  return [...callers, ...meant(callers, 'certain'), ...empty].filter((object) => !told.has(object));
}

export function fixedNamesOf({ objects, options }: Rendering, targets: Targets): FixedName[] {
  const because =
    (reason: string) =>
    ({ kind, metadata }: Manifest): FixedName => ({ kind, name: metadata.name, reason });
  const all = [
    ...(options.fixedNames ?? []).map(({ kind, name }) => ({ kind, name, reason: 'the definition says so' })),
    ...objects.filter(isConventional).map(because('it is looked up by this name')),
    ...selfCertified(objects, targets).map(
      because('the manager issues its own certificate, and no setting gives it this name'),
    ),
  ];
  return all.filter(
    (one, index) => all.findIndex(({ kind, name }) => kind === one.kind && name === one.name) === index,
  );
}
