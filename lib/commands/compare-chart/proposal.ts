/** Proposes the `names` and `selectors` that let our chart take over an earlier one's objects. */
import { at, equal, objectAt, stringAt, type JsonObject } from '../../base/json';
import { groupKindOf, identityOf, isCrd, isKind, originOf, type Manifest } from '../../kube/object/manifest';
import { isBinding, roleRefOf } from '../../kube/rbac/rules';
import { podSpecOf } from '../../kube/workloads/pods';
import { deletedBy, type ChartChange } from './objects';

interface ReleaseNames {
  readonly release: string;
  readonly namespace: string;
  /** The earlier chart's name. */
  readonly chart: string;
}

/** Undefined where there is nothing to propose. Objects are paired by what they hold, so a person must check the result. */
export function proposalFor(change: ChartChange, names: ReleaseNames, ourChart: string): JsonObject | undefined {
  const olds = new Map(change.before.map((object) => [identityOf(object), object]));
  const added = change.after.filter((object) => !olds.has(identityOf(object)) && !isCrd(object));
  const deleted = deletedBy(change);
  const renamed = paired(
    deleted.filter((one) => !isBinding(one)),
    added,
  );
  // A binding must go with its role, since its roleRef cannot change.
  const roleOf = (binding: Manifest): string => {
    const { kind, name } = roleRefOf(binding);
    return [...renamed].find(([ours]) => ours.kind === kind && ours.metadata.name === name)?.[1].metadata.name ?? name;
  };
  for (const binding of added.filter(isBinding)) {
    const old = deleted.find(
      (one) =>
        one.kind === binding.kind && roleRefOf(one).name === roleOf(binding) && ![...renamed.values()].includes(one),
    );
    if (old) renamed.set(binding, old);
  }
  const keyOf = ({ kind, metadata }: Manifest): string => `${kind}/${metadata.name}`;
  const selectors = change.after
    .filter((object) => isKind(object, 'Deployment', 'StatefulSet', 'DaemonSet'))
    .flatMap((object) => {
      const old = renamed.get(object) ?? olds.get(identityOf(object));
      if (!old || equal(at(old, 'spec', 'selector'), at(object, 'spec', 'selector'))) return [];
      const labels = Object.entries(objectAt(old, 'spec', 'selector', 'matchLabels') ?? {});
      const given = labels.map(([key, value]) => [
        key,
        key.endsWith('/name') && value === names.chart ? '{name}' : general(String(value), names),
      ]);
      return [[sourceKeyOf(object, names), Object.fromEntries(given)] as const];
    });
  const proposal = {
    name: names.chart === ourChart ? undefined : names.chart,
    names:
      renamed.size > 0
        ? Object.fromEntries([...renamed].map(([ours, old]) => [keyOf(ours), general(old.metadata.name, names)]))
        : undefined,
    selectors: selectors.length > 0 ? Object.fromEntries(selectors) : undefined,
    keepNamespace:
      deleted.some((one) => isKind(one, 'Namespace') && one.metadata.name === names.namespace) || undefined,
  };
  return (proposal.names ?? proposal.selectors ?? proposal.keepNamespace) ? proposal : undefined;
}

/** One that `names` has renamed already is known by its template's file, which has the name that the source gives it. */
function sourceKeyOf(object: Manifest, names: ReleaseNames): string {
  const { kind, metadata } = object;
  const filed = new RegExp(`/${kind.toLowerCase()}-([^/]+)\\.yaml$`).exec(originOf(object)?.file ?? '')?.[1];
  return `${kind}/${general(metadata.name, names) === metadata.name ? metadata.name : (filed ?? metadata.name)}`;
}

/** With placeholders for what depends on the release. */
function general(text: string, { release, namespace, chart }: ReleaseNames): string {
  const fullname = release.includes(chart) ? release : `${release}-${chart}`;
  const placeholders = new Map([
    [fullname, '{fullname}'],
    [namespace, '{namespace}'],
    [release, '{release}'],
  ]);
  const words = [...placeholders.keys()].sort((a, b) => b.length - a.length).map((word) => word.replaceAll('.', '\\.'));
  return text.replace(new RegExp(`(?<![a-z0-9])(?:${words.join('|')})(?![a-z0-9])`, 'g'), (word) =>
    placeholders.get(word)!,
  );
}

/** Each of ours with the old object of its kind that is most like it. */
function paired(olds: readonly Manifest[], ours: readonly Manifest[]): Map<Manifest, Manifest> {
  const words = new Map([...olds, ...ours].map((object) => [object, wordsOf(object)]));
  const likeness = (a: Manifest, b: Manifest): number => {
    const shared = [...words.get(a)!].filter((word) => words.get(b)!.has(word)).length;
    return shared / (words.get(a)!.size + words.get(b)!.size - shared);
  };
  const candidates = ours
    .flatMap((one) =>
      olds
        .filter((old) => groupKindOf(old) === groupKindOf(one))
        .map((old) => ({ one, old, score: likeness(one, old) })),
    )
    .filter(({ one, score }) => score >= LEAST_LIKENESS || podSpecOf(one) || isKind(one, 'ServiceAccount'))
    .sort((a, b) => b.score - a.score);
  const [pairs, taken] = [new Map<Manifest, Manifest>(), new Set<Manifest>()];
  for (const { one, old } of candidates) {
    if (pairs.has(one) || taken.has(old)) continue;
    pairs.set(one, old);
    taken.add(old);
  }
  return pairs;
}

/** The share of their words that two objects must have in common. */
const LEAST_LIKENESS = 0.4;

function wordsOf(object: Manifest): Set<string> {
  const { apiVersion: _version, kind: _kind, metadata, ...content } = object;
  const leaves = (node: unknown): string[] =>
    typeof node === 'object' && node
      ? Object.entries(node).flatMap(([key, inner]) => (key === 'selector' ? [] : leaves(inner)))
      : [String(node)];
  const shape = Object.keys(objectAt(object, 'spec') ?? {});
  return new Set([...leaves(content), ...shape, stringAt(metadata, 'name')!.split('-').at(-1)!]);
}
