/** Puts the operators of one cluster in order, and gives each object one owner. */
import { OpsynthError } from '../../base/errors';
import { compareText, equal, groupBy, unique } from '../../base/json';
import { listed } from '../../base/words';
import { identityOf, isCrd, isKind, nameOf, type Manifest } from '../../kube/object/manifest';
import { inApplyOrder } from '../../kube/ordering/order';
import { needsAmong, type Need } from './needs';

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
  /** Namespaces and CRDs that are applied before any operator. */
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
    const weak = links.find(({ all }) => all.every(({ only }) => only));
    if (!weak) {
      const reasons = links.map(
        ({ from, all }) => `${from} needs ${all[0]!.of}, since ${all.find(({ only }) => !only)!.reason}`,
      );
      const remedy = "remove one of these needs with 'exclude', a chart's values, or a change to 'dependsOn'";
      throw new OpsynthError(place, `these operators wait for each other: ${reasons.join('; ')}`, remedy);
    }
    for (const { only } of weak.all) shared.set(identityOf(only!), only!);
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

/** The Namespaces and CRDs that several operators hold alike. Two owners of anything else would undo each other's work. */
function findSharedObjects(operators: ReadonlyMap<string, OperatorToOrder>, place: string): Manifest[] {
  const held = [...operators].flatMap(([name, { objects }]) => objects.map((object) => ({ name, object })));
  const repeated = [...groupBy(held, ({ object }) => identityOf(object)).values()].filter(({ length }) => length > 1);
  const canShare = (object: Manifest): boolean => isCrd(object) || isKind(object, 'Namespace');
  const errors = repeated.flatMap((same) => {
    const { object } = same[0]!;
    if (canShare(object) && same.every((other) => equal(other.object, object))) return [];
    const holders = unique(same.map(({ name }) => name)).sort(compareText);
    const cause = `the operators ${holders.join(' and ')} ${holders.length > 2 ? 'all' : 'both'} hold it`;
    return [{ object, cause: canShare(object) ? `${cause}, with different content` : cause }];
  });
  if (errors.length === 0) return repeated.map((same) => same[0]!.object);
  const causes = [...groupBy(errors, ({ cause }) => cause)].map(
    ([cause, all]) =>
      `${listed(
        all.map(({ object }) => nameOf(object)),
        4,
      )}: ${cause}`,
  );
  const remedy = errors.every(({ object }) => isKind(object, 'Namespace'))
    ? "set 'createNamespace: false' on all but one of them, or make the Namespaces alike with a patch"
    : "leave it out of all but one of them with 'exclude', or move one to another namespace";
  throw new OpsynthError(place, causes.join('; '), remedy);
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
