/** Whether the operator may list and watch the kinds that it defines, where it is told to watch them. */
import { groupBy, objectsAt, stringAt, unique } from '../../base/json';
import { listed } from '../../base/words';
import { groupOf, isCrd, isKind, nameOf, type Manifest } from '../../kube/object/manifest';
import { crdGroupKind } from '../../kube/ordering/needs';
import { resourceOfCrd, type ResourceInfo } from '../../kube/schema/resources';
import { commandLineOf, containersOf, podSpecOf, serviceAccountOf } from '../../kube/workloads/pods';
import type { OperatorOptions } from '../../operator/options/options';
import { findManager, findManagerWorkload } from '../../operator/pipeline/infer';
import { hasWatchSetting, watchedBy } from '../../operator/stages/scope/watch';
import type { Observe, VerifyRule } from '../observation';
import { actorOf, mayDo } from '../server/access';
import type { Actor, ApiClient } from '../server/api';

const VERBS = ['list', 'watch'];

/** A namespace, or undefined for all of them. */
type Place = string | undefined;

interface Lack {
  readonly workload: Manifest;
  readonly rule: VerifyRule;
  /** Such as 'list or watch in team-a'. */
  readonly right: string;
  readonly resource: string;
}

/** One operator's install. */
export interface Operated {
  readonly objects: readonly Manifest[];
  /** Those that it was rendered with, where they are known. */
  readonly options?: OperatorOptions;
  /** Whether these are the CRDs that several operators hold, so that any workload of the cluster may be their manager. */
  readonly isShared?: boolean;
}

export async function checkManagers(api: ApiClient, installs: readonly Operated[], observe: Observe): Promise<void> {
  const bound = unique(
    [...api.held.values()]
      .filter((one) => isKind(one, 'RoleBinding'))
      .map(({ metadata }) => metadata.namespace ?? 'default'),
  );
  const watchersOf = ({ objects, options = {} }: Operated): Watcher[] =>
    objects
      .filter((object) => groupOf(object) === 'apps' && podSpecOf(object))
      .map((workload) => new Watcher(api, workload, options, bound));
  for (const install of installs) {
    const crds = install.objects.filter(
      (one) => isCrd(one) && api.crds.get(crdGroupKind(one))?.metadata.name === one.metadata.name,
    );
    const watchers = (install.isShared ? installs : [install]).flatMap(watchersOf);
    if (watchers.length > 0 && crds.length > 0) {
      observeLacks(await findMissingAccess(install, crds, watchers, observe), observe);
    }
  }
}

function managerAmong(watchers: readonly Watcher[], { objects, options = {} }: Operated): Watcher {
  const named = findManagerWorkload(objects, {
    manager: findManager(objects, '', options.primaryDeployment, options.name),
    namespace: '',
  });
  return watchers.find(({ workload }) => workload === named) ?? watchers[0]!;
}

async function findMissingAccess(
  install: Operated,
  crds: readonly Manifest[],
  watchers: readonly Watcher[],
  observe: Observe,
): Promise<Lack[]> {
  const manager = install.isShared ? undefined : managerAmong(watchers, install);
  const unwatched: Manifest[] = [];
  for (const crd of crds) {
    if (!(await find(watchers, async (watcher) => (await watcher.lacks(resourceOfCrd(crd))).length === 0))) {
      unwatched.push(crd);
    }
  }
  const lacks: Lack[] = [];
  for (const crd of unwatched) {
    const kind = resourceOfCrd(crd);
    const candidates = manager ? unique([manager, ...watchers]) : watchers;
    // The manager may only read a kind that another workload watches.
    const local = await find(candidates, (watcher) => watcher.mayWatchOnlyItsOwn(kind));
    const reconciler = local ?? (await find(candidates, (watcher) => watcher.reconciles(kind)));
    const watcher = reconciler ?? manager;
    if (!watcher) {
      observe({ object: crd, rule: 'kind-unwatched', message: 'no workload here may list and watch its kind' });
      continue;
    }
    // Many operators define kinds for programs that they start, which bring accounts of their own.
    const sure = reconciler || unwatched.length === crds.length ? 'manager-forbidden' : 'kind-unwatched';
    const rule = local ? 'not-checked' : sure;
    const resource = `${kind.plural}.${kind.group}`;
    lacks.push(
      ...(await watcher.lacks(kind)).map((right): Lack => ({ workload: watcher.workload, rule, right, resource })),
    );
  }
  return lacks;
}

function observeLacks(lacks: readonly Lack[], observe: Observe): void {
  for (const same of groupBy(lacks, ({ workload, rule, right }) => `${nameOf(workload)} ${rule} ${right}`).values()) {
    const { workload, rule, right } = same[0]!;
    const resources = same.map(({ resource }) => resource);
    const doubt =
      rule === 'not-checked'
        ? 'was not checked, because nothing shows whether it watches only its own namespace: '
        : '';
    const message = `${doubt}its account '${serviceAccountOf(workload)}' may not ${right}: ${listed(resources)}`;
    observe({ object: workload, rule, message, facts: [right, resources] });
  }
}

async function find<T>(items: readonly T[], test: (item: T) => Promise<boolean>): Promise<T | undefined> {
  for (const item of items) if (await test(item)) return item;
  return undefined;
}

/** A workload, as a client of the API server. */
class Watcher {
  private readonly actor: Actor;
  private readonly namespace: string;
  private readonly isTold: boolean;
  private readonly told: readonly string[];

  /** @param bound the namespaces that hold a RoleBinding */
  constructor(
    private readonly api: ApiClient,
    public readonly workload: Manifest,
    { watch = {} }: OperatorOptions,
    private readonly bound: readonly string[],
  ) {
    this.namespace = workload.metadata.namespace ?? 'default';
    this.actor = actorOf(workload);
    this.isTold = hasWatchSetting(workload, watch);
    this.told = watchedBy(workload, watch).map((name) => name || this.namespace);
  }

  /** Such as 'watch in team-a'. Empty when it lacks nothing. */
  public async lacks(kind: ResourceInfo): Promise<string[]> {
    const lacking = await this.lacksIn(kind, kind.namespaced && this.told.length > 0 ? this.told : [undefined]);
    if (lacking.length === 0 || this.isTold || !kind.namespaced) return lacking;
    // An operator may have a watch setting of its own naming, so any namespace that it is given and bound in will do.
    const given = await find(
      this.bound.filter((name) => this.words().includes(name)),
      async (name) => (await this.lacksIn(kind, [name])).length === 0,
    );
    return given ? [] : lacking;
  }

  /** Whether it has, somewhere, a right that only the kind's controller needs. */
  public async reconciles(kind: ResourceInfo): Promise<boolean> {
    for (const place of [undefined, ...(kind.namespaced ? this.bound : [])]) {
      for (const [verb, subresource] of [['list'], ['watch'], ['update', 'status'], ['patch', 'status']] as const) {
        if (await this.may(verb, kind, place, subresource)) return true;
      }
    }
    return false;
  }

  /** Any pod can read the name of its own namespace, and some operators watch only that one. */
  public async mayWatchOnlyItsOwn(kind: ResourceInfo): Promise<boolean> {
    return !this.isTold && kind.namespaced && (await this.lacksIn(kind, [this.namespace])).length === 0;
  }

  private async lacksIn(kind: ResourceInfo, places: readonly Place[]): Promise<string[]> {
    const byVerbs = new Map<string, Place[]>();
    for (const place of places) {
      const refused: string[] = [];
      for (const verb of VERBS) if (!(await this.may(verb, kind, place))) refused.push(verb);
      const verbs = refused.join(' or ');
      if (verbs) byVerbs.set(verbs, [...(byVerbs.get(verbs) ?? []), place]);
    }
    return [...byVerbs].map(([verbs, some]) => {
      const where = some[0] === undefined ? 'across the cluster' : `in ${listed(some as string[])}`;
      return `${verbs} ${where}`;
    });
  }

  private may(verb: string, { group, plural }: ResourceInfo, namespace: Place, subresource?: string): Promise<boolean> {
    return mayDo(this.api, this.actor, { verb, group, resource: plural, subresource, namespace });
  }

  private words(): string[] {
    const values = containersOf(this.workload)
      .flatMap((container) => objectsAt(container, 'env'))
      .map((variable) => stringAt(variable, 'value') ?? '');
    return [...values, ...containersOf(this.workload).flatMap(commandLineOf)].flatMap((text) => text.split(/[=,\s]/));
  }
}
