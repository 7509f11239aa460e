/** Puts the operators of one cluster in order. */
import { OpsynthError } from '../../base/errors';
import { compareText, groupBy } from '../../base/json';
import { identityOf, type Manifest } from '../../kube/object/manifest';
import { inApplyOrder } from '../../kube/ordering/order';
import { needsAmong, type Need } from './needs';
import { findSharedObjects } from './shared';

export interface OperatorToOrder {
  readonly objects: readonly Manifest[];
  readonly dependsOn: readonly string[];
}

export interface InstallStep {
  readonly name: string;
  /** Without those that are shared. */
  readonly objects: readonly Manifest[];
  /** The operators that must be ready first, each with one reason. */
  readonly after: ReadonlyMap<string, string>;
  /** 0 for an operator that waits for no other, else one more than the last that it waits for. */
  readonly wave: number;
}

export interface Order {
  /** Objects, mostly Namespaces and CRDs, that are applied before any operator. */
  readonly shared: readonly Manifest[];
  readonly steps: readonly InstallStep[];
}

/** @param place where errors are, such as the project file and the environment */
export function orderOperators(operators: ReadonlyMap<string, OperatorToOrder>, place: string): Order {
  const shared = new Map(findSharedObjects(operators, place).map((object) => [identityOf(object), object]));
  const ownOf = (name: string): Manifest[] =>
    operators.get(name)!.objects.filter((one) => !shared.has(identityOf(one)));
  const names = [...operators.keys()].sort(compareText);
  const inferred = needsAmong(new Map(names.map((name) => [name, ownOf(name)])));
  const needs = new Map(
    names.map((name) => {
      const given = operators.get(name)!.dependsOn.map((of) => ({ of, reason: "'dependsOn' says so" }));
      return [name, groupBy<Need>([...given, ...inferred.get(name)!], ({ of }) => of)];
    }),
  );
  for (let cycle = cycleIn(needs); cycle; cycle = cycleIn(needs)) {
    const links = cycle.map((from, index) => ({ from, all: needs.get(from)!.get(cycle[index + 1] ?? cycle[0]!)! }));
    const yields = ({ only, isSoft }: Need): boolean => Boolean(isSoft ?? only);
    const weak =
      links.find(({ all }) => all.every(({ isSoft }) => isSoft)) ?? links.find(({ all }) => all.every(yields));
    if (!weak) {
      const reasons = links.map(
        ({ from, all }) => `${from} needs ${all[0]!.of}, since ${all.find((need) => !yields(need))!.reason}`,
      );
      const remedy = "remove one of these needs with 'exclude', a chart's values, or a change to 'dependsOn'";
      throw new OpsynthError(place, `these operators wait for each other: ${reasons.join('; ')}`, remedy);
    }
    for (const { only } of weak.all) if (only) shared.set(identityOf(only), only);
    needs.get(weak.from)!.delete(weak.all[0]!.of);
  }
  const waves = new Map<string, number>();
  const waveOf = (name: string): number => {
    if (!waves.has(name)) waves.set(name, Math.max(-1, ...[...needs.get(name)!.keys()].map(waveOf)) + 1);
    return waves.get(name)!;
  };
  const steps = names.map((name) => {
    const after = [...needs.get(name)!].map(([of, [first]]) => [of, first!.reason] as const);
    return {
      name,
      objects: ownOf(name),
      after: new Map(after.sort(([a], [b]) => compareText(a, b))),
      wave: waveOf(name),
    };
  });
  return { shared: inApplyOrder([...shared.values()]), steps: steps.sort((a, b) => a.wave - b.wave) };
}

/** Some operators of which each needs the next, and the last the first. */
function cycleIn(needs: ReadonlyMap<string, ReadonlyMap<string, unknown>>): string[] | undefined {
  const clear = new Set<string>();
  const search = (name: string, path: readonly string[]): string[] | undefined => {
    if (path.includes(name)) return path.slice(path.indexOf(name));
    if (clear.has(name)) return undefined;
    for (const next of needs.get(name)!.keys()) {
      const cycle = search(next, [...path, name]);
      if (cycle) return cycle;
    }
    return void clear.add(name);
  };
  return [...needs.keys()].reduce<string[] | undefined>((found, name) => found ?? search(name, []), undefined);
}
