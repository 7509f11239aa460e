/** Expands the Flux and Argo CD objects of one cluster into what they install, to any depth. */
import { join, resolve } from 'node:path';
import { OpsynthError, type Problem } from '../../base/errors';
import { followLinks } from '../../base/files';
import { sha256 } from '../../base/hash';
import { canonicalJson, compareText, equal, groupBy, isObject, stringAt } from '../../base/json';
import type { Memo } from '../../base/remember';
import { together } from '../../base/run';
import type { Warning } from '../../diagnostics/warning';
import { groupKindOf, groupOf, nameOf, originOf, placeOf, type Manifest } from '../../kube/object/manifest';
import { apisDefinedBy } from '../neighbours';
import { expandApplication } from './application';
import { expandApplicationSet } from './application-set';
import { expandKustomization } from './flux-kustomization';
import { expandHelmRelease } from './helm-release';
import { addressOf } from './home';
import { namespaceOf, type Installed, type Scope } from './scope';
import { fixedPartOf, type Tree } from './tree';

const EXPANDERS = new Map([
  ['kustomize.toolkit.fluxcd.io/Kustomization', expandKustomization],
  ['helm.toolkit.fluxcd.io/HelmRelease', expandHelmRelease],
  ['argoproj.io/Application', expandApplication],
  ['argoproj.io/ApplicationSet', expandApplicationSet],
]);
/** The kinds that those refer to. */
const REFERRED = /^(?:ConfigMap|Secret|\w+Repository|Bucket|HelmChart|ExternalArtifact|ArtifactGenerator)$/;
/** A round expands one more level, or what waits for a value or an API from the round before. */
const MOST_ROUNDS = 30;
const MOST_UNITS = 5000;

export function isExpandable(object: Manifest): boolean {
  return EXPANDERS.has(groupKindOf(object));
}

export interface Setting {
  /** Absent where no git repository holds the objects. */
  readonly tree?: Tree;
  /** The addresses of that repository. */
  readonly homes: readonly string[];
  /** Give both sides of a review the same one. */
  readonly memo: Memo;
  /** Further objects of the cluster, which are not expanded. */
  readonly others?: readonly Manifest[];
}

/** Something that could not be expanded. */
export interface Unread {
  readonly name: string;
  readonly problem: Problem;
  /** Changes when anything does that is known to decide what it installs. */
  readonly digest: string;
}

/** A Kustomization, a HelmRelease, an Application or an ApplicationSet. */
export interface Unit {
  /** `Kind/namespace/name`, and the cluster that holds it if that is another. */
  readonly name: string;
  readonly object: Manifest;
  /** The name of the unit that applies it. */
  readonly parent?: string;
  /** The cluster that gets its objects. Empty for the first. */
  readonly cluster: string;
  readonly installed?: Installed;
  readonly unread: readonly Unread[];
  readonly warnings: readonly Warning[];
  readonly branches: readonly string[];
}

export interface Expansion {
  /** The given objects, without those that a unit applies from the same file. */
  readonly own: readonly Manifest[];
  readonly units: readonly Unit[];
}

/** One expansion of an object, which holds for as long as what it looked up stays the same. */
interface Attempt extends Unit {
  readonly definitions: readonly Manifest[];
  readonly scope: Scope;
  readonly lookups: ReadonlyMap<string, readonly Manifest[]>;
}

/** An object, and where it was found. */
interface Held {
  readonly object: Manifest;
  readonly cluster: string;
  readonly parent?: string;
}

export function newScope(place: string, { tree, homes, memo }: Setting, warn: Scope['warn']): Scope {
  const watched = new Set<string>();
  return {
    place,
    warn,
    context: { memo },
    find: () => [],
    treeOf: (url) => (homes.includes(addressOf(url)) ? tree : undefined),
    // Another address may be a mirror's, so a path of that name counts, unless it is the whole repository.
    watch: (url, pattern) => {
      const path = tree && resolve(join(tree.root, fixedPartOf(pattern)));
      if (path && (path !== tree.root || url.includes('{{') || homes.includes(addressOf(url)))) watched.add(path);
    },
    watched,
    taken: new Set(),
    remote: new Map(),
    branches: new Set(),
    asks: [],
  };
}

/** @param inputs what else decides what becomes of their objects */
export function remoteBasesOf({ place, remote }: Scope, inputs: unknown = null): Unread[] {
  return [...remote].map(([address, digest]) => ({
    name: `the remote base ${address} of ${place}`,
    problem: { place, cause: 'opsynth downloads no remote base', remedy: 'copy it into the repository' },
    digest: sha256(canonicalJson([digest, inputs])),
  }));
}

/** An object may need a source, a value or an API that any other gives, so all are expanded again until nothing changes. */
export async function expand(given: readonly Manifest[], setting: Setting): Promise<Expansion> {
  const files = given.map((object) => followLinks(originOf(object)?.file ?? '-'));
  const definers = new Map<string, string | undefined>();
  let units = new Map<string, Attempt>();
  let withReleases = false;
  for (let round = 0; round < MOST_ROUNDS && units.size <= MOST_UNITS; round++) {
    const taken = new Set([...units.values()].flatMap(({ installed, scope }) => (installed ? [...scope.taken] : [])));
    const own = given.filter((_object, index) => !taken.has(files[index]!));
    const held: Held[] = [
      ...[...units.values()].flatMap(({ name, cluster, installed }) =>
        (installed?.objects ?? []).map((object) => ({ object, cluster, parent: name })),
      ),
      ...own.map((object) => ({ object, cluster: '' })),
    ];
    const all = [...held, ...(setting.others ?? []).map((object): Held => ({ object, cluster: '' }))];
    const find = finderOf(all);
    // A chart that writes a CRD only where its API is missing must not be told of its own.
    for (const { object, cluster, parent } of all) {
      for (const key of apisDefinedBy([object]).map((api) => `${cluster} ${api}`)) {
        if (!definers.has(key)) definers.set(key, parent);
      }
    }
    // Charts take longest, so they wait until their values and sources are settled.
    const wanted = held.filter(({ object }) => isExpandable(object) && (withReleases || object.kind !== 'HelmRelease'));
    const next = await together(
      [...groupBy(wanted, ({ object, cluster }) => nameOf(object) + (cluster && `@${cluster}`))].map(
        async ([name, same]) => {
          const last = units.get(name);
          const definitions = definitionsAmong(same);
          const isAsked = ([key, definer]: [string, string | undefined]): boolean =>
            definer !== name &&
            key.startsWith(`${last!.cluster} `) &&
            last!.scope.asks.some((asks) => asks(apiIn(key)));
          const asked = last?.scope.asks.length ? [...definers].filter(isAsked).map(([key]) => apiIn(key)) : [];
          const served = [...new Set([...(last?.scope.context.served ?? []), ...asked])].sort();
          const holds =
            last &&
            equal([last.definitions, last.scope.context.served], [definitions, served]) &&
            [...last.lookups].every(([key, found]) => equal(found, find(key)));
          return holds && last.parent === same[0]!.parent
            ? last
            : attempt(name, same[0]!, definitions, find, served, setting);
        },
      ),
    );
    const isSettled = next.length === units.size && next.every((unit) => units.get(unit.name) === unit);
    if (isSettled && withReleases) return { own, units: [...units.values()] };
    withReleases ||= isSettled;
    units = new Map(next.sort((a, b) => compareText(a.name, b.name)).map((unit) => [unit.name, unit]));
  }
  throw new OpsynthError(
    placeOf(given.find(isExpandable)!),
    `the Flux or Argo CD objects have not settled after ${MOST_ROUNDS} rounds of expansion, or number more than ${MOST_UNITS}`,
    'look for one that changes or renames itself',
  );
}

const apiIn = (key: string): string => key.slice(key.lastIndexOf(' ') + 1);

/** The different definitions of one object. What a controller applies replaces what was applied by hand. */
function definitionsAmong(same: readonly Held[]): Manifest[] {
  const objects = same.filter(({ parent }) => !parent === !same[0]!.parent).map(({ object }) => object);
  return objects.filter((object, index) => index === 0 || !equal(object, objects[0]));
}

/** Finds objects by `cluster kind namespace` and, if that is given, their name. */
function finderOf(all: readonly Held[]): (key: string) => Manifest[] {
  const referred = all.filter(({ object }) => REFERRED.test(object.kind) && /^$|\.fluxcd\.io$/.test(groupOf(object)));
  const keyOf = ({ object, cluster }: Held): string => `${cluster} ${object.kind} ${namespaceOf(object)}`;
  const [byKind, byName] = [
    groupBy(referred, keyOf),
    groupBy(referred, (one) => `${keyOf(one)} ${one.object.metadata.name}`),
  ];
  return (key) => (byName.get(key) ?? byKind.get(key) ?? []).map(({ object }) => object);
}

async function attempt(
  name: string,
  { object, cluster, parent }: Held,
  definitions: readonly Manifest[],
  find: (key: string) => Manifest[],
  served: readonly string[],
  setting: Setting,
): Promise<Attempt> {
  const [warnings, lookups] = [[] as Warning[], new Map<string, Manifest[]>()];
  const scope: Scope = {
    ...newScope(name, setting, (warning) => void warnings.push(warning)),
    context: { memo: setting.memo, served },
    find: (kind, namespace, named) => {
      const key = [cluster, kind, namespace, named ?? []].flat().join(' ');
      return lookups.set(key, find(key)).get(key)!;
    },
  };
  const inputs = (): unknown => {
    for (const one of definitions) lookUpReferences(one, one.spec, scope, new Set());
    return [definitions, Object.fromEntries(lookups)];
  };
  const common = { name, object, parent, definitions, scope, lookups, warnings };
  try {
    const installed = await EXPANDERS.get(groupKindOf(object))!(object, scope);
    if (definitions.length > 1) {
      const cause = `it is defined twice, with different content; the other is at ${placeOf(definitions[1]!)}`;
      throw new OpsynthError(name, cause, 'name the folder of one cluster');
    }
    const unread = scope.remote.size > 0 ? remoteBasesOf(scope, inputs()) : [];
    const destination = [cluster, installed.destination].filter(Boolean).join('@');
    return { ...common, installed, unread, cluster: destination, branches: [...scope.branches].sort() };
  } catch (error) {
    if (!(error instanceof OpsynthError)) throw error;
    const digest = sha256(canonicalJson([inputs(), setting.tree?.digestOf(scope.watched) ?? null]));
    return { ...common, cluster, branches: [], unread: [{ name, problem: error.problem, digest }] };
  }
}

/** Looks up the sources and values that an object names, however far its expansion got. */
function lookUpReferences(owner: Manifest, value: unknown, scope: Scope, seen: Set<Manifest>): void {
  if (typeof value !== 'object' || value === null) return;
  const [kind = '', namespace, name] = ['kind', 'namespace', 'name'].map((key) => stringAt(value, key));
  const isReference = isObject(value) && name !== undefined && REFERRED.test(kind);
  for (const found of isReference ? scope.find(kind, namespace || namespaceOf(owner), name) : []) {
    if (!seen.has(found)) lookUpReferences(found, found.spec, scope, seen.add(found));
  }
  for (const item of Object.values(value)) lookUpReferences(owner, item, scope, seen);
}
