/** Lets each chart see the APIs that the other sources of its cluster define. */
import { stringAt, unique } from '../base/json';
import { identityOf, isCrd, isKind, type Manifest } from '../kube/object/manifest';
import { servedVersionsOf } from '../kube/schema/crds';
import { resourceOfCrd } from '../kube/schema/resources';
import { NeedsApisError, type Asks, type PinnedSource } from './source-kind';

/** Loads a source for a cluster that has these further APIs. */
export type Load = (served?: readonly string[]) => Promise<PinnedSource>;

/** Each as `group/version` and, for a CRD, as `group/version/Kind`. */
export function apisDefinedBy(objects: readonly Manifest[]): string[] {
  return objects.flatMap((object) => {
    if (isKind(object, 'APIService')) return ['group', 'version'].map((key) => stringAt(object, 'spec', key)).join('/');
    if (!isCrd(object)) return [];
    const { group, kind } = resourceOfCrd(object);
    return servedVersionsOf(object).flatMap(({ name }) => [`${group}/${name}`, `${group}/${name}/${kind}`]);
  });
}

/**
 * Loads the sources of one cluster, and then again each that asked for an API which one of them defines.
 * @param others gives the cluster's remaining objects, and is called only if a chart asks for an API
 */
export function loadAmong(loads: readonly Load[], others: () => Promise<readonly Manifest[]>): Promise<PinnedSource>[] {
  const settle = async (): Promise<{ result: Promise<PinnedSource> }[]> => {
    const all = loads.map((load) => ({ load, result: load(), served: [] as string[] }));
    let defined: string[] | undefined;
    for (let isChanged = true; isChanged;) {
      const outcomes = await Promise.allSettled(all.map(({ result }) => result));
      if (!outcomes.some(asksOf)) break;
      const sources = outcomes.map((outcome) => (outcome.status === 'fulfilled' ? outcome.value : undefined));
      defined ??= apisDefinedBy(await others());
      const apis = unique([...defined, ...sources.flatMap((one) => apisDefinedBy(one?.source.objects ?? []))]);
      isChanged = false;
      for (const [index, one] of all.entries()) {
        const more = apis.filter((api) => !one.served.includes(api) && asksOf(outcomes[index]!)?.(api));
        if (more.length === 0) continue;
        one.served = [...one.served, ...more].sort();
        one.result = one.load(one.served).then((again) => withCrdsOf(sources[index], again));
        isChanged = true;
      }
    }
    return all;
  };
  const settled = settle();
  return loads.map(async (_load, index) => (await settled)[index]!.result);
}

function asksOf(outcome: PromiseSettledResult<PinnedSource>): Asks | undefined {
  if (outcome.status === 'fulfilled') return outcome.value.asks;
  return outcome.reason instanceof NeedsApisError ? outcome.reason.asks : undefined;
}

/** Some charts write a CRD only where the cluster lacks its API, and the cluster has it only because they do. */
function withCrdsOf(first: PinnedSource | undefined, again: PinnedSource): PinnedSource {
  const held = new Set(again.source.objects.map(identityOf));
  const lost = first?.source.objects.filter((object) => isCrd(object) && !held.has(identityOf(object))) ?? [];
  return lost.length > 0
    ? { ...again, source: { ...again.source, objects: [...lost, ...again.source.objects] } }
    : again;
}
