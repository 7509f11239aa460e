/** Finds the chains of references that held on the old side and do not on the new, and what the install newly needs. */
import { formatObjectName } from '../../../base/errors';
import { groupBy } from '../../../base/json';
import { listed } from '../../../base/words';
import { annotationOf, groupOf, isCrd, isKind, nameOf, type Manifest } from '../../../kube/object/manifest';
import { neededCrds } from '../../../kube/ordering/needs';
import { INJECT_OPENSHIFT, SERVING_SECRET } from '../../../kube/references/certificates';
import type { BrokenReference } from '../../../kube/references/graph';
import { resourceOfCrd } from '../../../kube/schema/resources';
import { findingOf, type Draft } from '../../finding';
import type { Rule } from '../../rules/rules';
import type { Upgrade } from './upgrade';

export function referenceFindings(upgrade: Upgrade): Draft[] {
  return [...newBreaks(upgrade), ...takenOverSecrets(upgrade), ...newKinds(upgrade), ...newAnnotations(upgrade)];
}

/** The same whoever holds it, so that renaming the holder does not make an old break new. */
function keyOf({ link, target, detail }: BrokenReference): string {
  return `${link} ${formatObjectName(target)} ${detail ?? ''}`;
}

function newBreaks(upgrade: Upgrade): Draft[] {
  const breaks = upgrade.after.graph.breaks();
  const known = new Set(breaks.length > 0 ? upgrade.before.graph.breaks().map(keyOf) : []);
  return breaks
    .filter((one) => !known.has(keyOf(one)))
    .flatMap((one) => {
      const rule = ruleFor(one, upgrade);
      const fold = { key: keyOf(one), text: one.text };
      return rule ? [findingOf(one.holder, { rule, message: one.text, facts: keyOf(one), fold })] : [];
    });
}

function ruleFor(
  { holder, link, target, doubtful }: BrokenReference,
  { before, continued }: Upgrade,
): Rule | undefined {
  const existed = before.graph.providerOf(target) !== undefined;
  const worked = continued.has(holder) || before.find(holder) !== undefined;
  if (link === 'object') {
    // Users supply Secrets, classes and issuers, but seldom an operator's own account or Service.
    return existed || (worked && /^Service/.test(target.kind)) ? 'reference-broken' : 'prerequisite-added';
  }
  if (doubtful) return worked && existed ? 'service-unreachable' : undefined;
  return link === 'target-port' || isKind(holder, 'Service') ? 'service-unreachable' : 'reference-broken';
}

/** OpenShift's service CA does not write into a Secret that it did not create, and cert-manager leaves its Secrets behind. */
function takenOverSecrets({ before, after }: Upgrade): Draft[] {
  return after.objects
    .filter((object) => isKind(object, 'Service'))
    .flatMap((service) => {
      const name = SERVING_SECRET.map((key) => annotationOf(service, key)).find(Boolean);
      const maker =
        name && before.graph.providerOf({ kind: 'Secret', group: '', name, namespace: service.metadata.namespace });
      if (!maker || !isKind(maker, 'Certificate')) return [];
      const message = `asks OpenShift for a certificate in the Secret ${name}, which OpenShift will not overwrite, because ${nameOf(maker)} made it; delete that Secret`;
      return [
        findingOf(service, {
          rule: 'reference-broken',
          message,
          facts: ['taken over', name],
          path: ['metadata', 'annotations'],
        }),
      ];
    });
}

const PROJECTS = new Map([
  ['cert-manager.io', 'cert-manager'],
  ['monitoring.coreos.com', 'the Prometheus Operator'],
  ['gateway.networking.k8s.io', 'the Gateway API'],
]);

function projectOf(group: string): string {
  return PROJECTS.get(group) ?? (group.endsWith('.openshift.io') ? 'OpenShift' : `the CRDs of ${group}`);
}

/** One finding for each API group whose CRDs the old side neither held nor needed. */
function newKinds({ before, after }: Upgrade): Draft[] {
  const known = new Set(
    before.objects.map((object) => (isCrd(object) ? resourceOfCrd(object).group : groupOf(object))),
  );
  const needed = neededCrds(after.objects).filter(({ group }) => !known.has(group));
  return [...groupBy(needed, ({ group }) => group)].map(([group, kinds]) => {
    const objects = kinds.flatMap((kind) => kind.objects);
    const message = `needs ${projectOf(group)}, which the old version did not, for its ${listed(kinds.map(({ kind }) => kind).sort(), 4)}`;
    return findingOf(objects[0]!, { rule: 'prerequisite-added', message, facts: group }, `APIGroup/${group}`);
  });
}

/** A controller that is asked for by an annotation alone. */
function newAnnotations({ before, after }: Upgrade): Draft[] {
  const users: Record<string, (object: Manifest) => boolean> = {
    "OpenShift's service CA": (object) =>
      [INJECT_OPENSHIFT, ...SERVING_SECRET].some((key) => annotationOf(object, key)),
    'cert-manager': ({ metadata }) =>
      Object.keys(metadata.annotations ?? {}).some((key) => key.startsWith('cert-manager.io/')),
  };
  const hasKinds = [...before.objects, ...after.objects].some((object) => groupOf(object) === 'cert-manager.io');
  return Object.entries(users).flatMap(([project, uses]) => {
    const user = after.objects.find(uses);
    if (!user || before.objects.some(uses) || (project === 'cert-manager' && hasKinds)) return [];
    const message = `has an annotation that needs ${project}, which the old version did not`;
    return [
      findingOf(user, { rule: 'prerequisite-added', message, facts: project, path: ['metadata', 'annotations'] }),
    ];
  });
}
