/** Finds a manager that can no longer do its work: watch its own kinds, write them and their status, or hold its lease. */
import { groupBy, objectsAt, unique } from '../../../base/json';
import { listed } from '../../../base/words';
import { electsLeader, mayUseLock } from '../../../kube/install/faults';
import { isCrd, type Manifest } from '../../../kube/object/manifest';
import { subjectOfPods } from '../../../kube/rbac/grants';
import type { SubjectAccess } from '../../../kube/rbac/held-access';
import { versionsOf } from '../../../kube/schema/crds';
import { resourceOfCrd } from '../../../kube/schema/resources';
import { containersOf } from '../../../kube/workloads/pods';
import { watchedBy } from '../../../operator/stages/scope/watch';
import { findingOf, type Draft } from '../../finding';
import type { Side, Upgrade } from './upgrade';

/** Something that a manager does, for which any one of the verbs is enough. */
interface Task {
  readonly verbs: readonly string[];
  readonly group: string;
  readonly resource: string;
}

const WRITE = ['update', 'patch'];
const LEASES = { group: 'coordination.k8s.io', resource: 'leases' };
const ELECTION: readonly Task[] = ['get', 'create', 'update'].map((verb) => ({ verbs: [verb], ...LEASES }));

function tasksOn(crd: Manifest): Task[] {
  const { group, plural } = resourceOfCrd(crd);
  const hasStatus = versionsOf(crd).some((version) => version.hasStatus);
  return [
    ...[['get'], ['list'], ['watch'], WRITE].map((verbs) => ({ verbs, group, resource: plural })),
    ...(hasStatus ? [{ verbs: WRITE, group, resource: `${plural}/status` }] : []),
  ];
}

/** What one workload's account may do on one side. */
class Abilities {
  private readonly access: SubjectAccess;
  private readonly subject: string;

  constructor(
    private readonly side: Side,
    private readonly workload: Manifest,
  ) {
    this.subject = subjectOfPods(workload);
    this.access = side.grants.accessOf(this.subject);
  }

  public get unknownRoles(): string[] {
    return this.side.grants.heldBy(this.subject).flatMap(({ unknown }) => unknown);
  }

  public somewhere({ verbs, group, resource }: Task): boolean {
    return verbs.some((verb) => this.access.allowsSomewhere({ namespace: undefined, verb, group, resource }));
  }

  public within({ verbs, group, resource }: Task, namespace: string | undefined): boolean {
    return verbs.some((verb) => this.access.can(verb, group, resource, namespace));
  }

  public elects({ verbs: [verb = ''] }: Task): boolean {
    return mayUseLock(this.side.grants, this.workload, verb, 'leases', this.workload.metadata.namespace ?? '');
  }
}

export function accessFindings({ before, after, continued }: Upgrade): Draft[] {
  const tasks = after.objects.filter((object) => isCrd(object) && before.find(object)).flatMap(tasksOn);
  const pairs = [...continued].filter(([{ kind }]) => kind !== 'Job');
  const byAccounts = groupBy(
    pairs,
    ([now, old]) => `${subjectOfPods(now)} ${subjectOfPods(old)} ${watchedBy(now).join()} ${watchedBy(old).join()}`,
  );
  const newcomers = after.workloads
    .filter((workload) => !continued.has(workload))
    .map((workload) => ({ workload, abilities: new Abilities(after, workload) }));
  return [...byAccounts.values()].flatMap(([pair]) => {
    const [workload, old] = pair!;
    const [was, is] = [new Abilities(before, old), new Abilities(after, workload)];
    if (is.unknownRoles.some((role) => !was.unknownRoles.includes(role))) return narrowing(workload, old, false);
    const lost = [
      // A new workload may have taken a controller over.
      ...tasks.filter(
        (task) =>
          isLost(task, was, is, workload) &&
          !newcomers.some(
            (one) => subjectOfPods(one.workload) !== subjectOfPods(workload) && one.abilities.somewhere(task),
          ),
      ),
      ...(electsLeader(workload) !== false && ELECTION.every((task) => was.elects(task))
        ? ELECTION.filter((task) => !is.elects(task))
        : []),
    ];
    const isConfined = (task: Task): boolean =>
      task.verbs[0] === 'watch' &&
      was.within(task, undefined) &&
      !is.within(task, undefined) &&
      is.somewhere(task) &&
      !lost.includes(task);
    return [
      ...(lost.length > 0 ? [findingFor(workload, lost)] : []),
      ...narrowing(workload, old, tasks.some(isConfined)),
    ];
  });
}

/** Access is lost where the manager is told to watch. A KUBECONFIG, such as the watch proxy's, may confine it unseen. */
function isLost(task: Task, was: Abilities, is: Abilities, workload: Manifest): boolean {
  if (!was.somewhere(task)) return false;
  if (!is.somewhere(task)) return true;
  if (containersOf(workload).some((one) => objectsAt(one, 'env').some(({ name }) => name === 'KUBECONFIG'))) {
    return false;
  }
  const watched = watchedBy(workload).map((namespace) => namespace || (workload.metadata.namespace ?? ''));
  return (watched.length > 0 ? watched : [undefined]).some(
    (namespace) => was.within(task, namespace) && !is.within(task, namespace),
  );
}

/** Told by the watch setting, or else by access to its own kinds that is confined to some namespaces. */
function narrowing(workload: Manifest, old: Manifest, isConfined: boolean): Draft[] {
  const [from, to] = [old, workload].map((one) =>
    watchedBy(one).map((name) => name || (one.metadata.namespace ?? 'its own namespace')),
  );
  const dropped = from!.filter((name) => !to!.includes(name));
  const isTold = to!.length > 0 && (from!.length === 0 || dropped.length > 0);
  if (!isTold && !(isConfined && from!.length === 0)) return [];
  const message = isTold
    ? `now watches only ${listed(to!, 4)}, and no longer ${listed(dropped, 4) || 'all namespaces'}`
    : 'may no longer watch its own kinds in all namespaces';
  return [findingOf(workload, { rule: 'scope-narrowed', message, facts: [from, to] })];
}

function findingFor(workload: Manifest, lost: readonly Task[]): Draft {
  const byTarget = groupBy(lost, ({ group, resource }) => resource.replace(/(?=\/)|$/, () => `.${group}`));
  const rows = [...byTarget].map(([target, some]) => ({
    target,
    verbs: unique(some.flatMap(({ verbs }) => verbs)).join(', '),
  }));
  const parts = [...groupBy(rows, ({ verbs }) => verbs)].map(
    ([verbs, some]) =>
      `${verbs} on ${listed(
        some.map(({ target }) => target),
        4,
      )}`,
  );
  const message = `runs as ${subjectOfPods(workload)}, which loses ${parts.join('; ')}`;
  return findingOf(workload, {
    rule: 'own-access-lost',
    message,
    facts: rows.map(({ target, verbs }) => `${verbs} ${target}`).sort(),
  });
}
