/** The two sides of a review, each as a whole install. */
import { groupBy, stringAt } from '../../../base/json';
import { identityOf, type Manifest } from '../../../kube/object/manifest';
import { Grants } from '../../../kube/rbac/grants';
import { ReferenceGraph } from '../../../kube/references/graph';
import { containersOf } from '../../../kube/workloads/pods';

export class Side {
  public readonly graph: ReferenceGraph;
  private readonly byIdentity: Map<string, Manifest>;
  private known?: Grants;

  constructor(public readonly objects: readonly Manifest[]) {
    this.graph = new ReferenceGraph(objects);
    this.byIdentity = new Map(objects.map((object) => [identityOf(object), object]));
  }

  public get workloads(): readonly Manifest[] {
    return this.graph.workloads.all;
  }

  public get grants(): Grants {
    return (this.known ??= new Grants(this.objects));
  }

  /** This side's version of an object of either side. */
  public find(object: Manifest): Manifest | undefined {
    return this.byIdentity.get(identityOf(object));
  }
}

export class Upgrade {
  public readonly before: Side;
  public readonly after: Side;
  /** For each workload that goes on, under its name or a new one, what it was. */
  public readonly continued = new Map<Manifest, Manifest>();

  constructor(oldObjects: readonly Manifest[], newObjects: readonly Manifest[]) {
    [this.before, this.after] = [new Side(oldObjects), new Side(newObjects)];
    const gone = groupBy(
      this.before.workloads.filter((workload) => !this.after.find(workload)),
      programOf,
    );
    for (const workload of this.after.workloads) {
      const old = this.before.find(workload) ?? gone.get(programOf(workload))?.shift();
      if (old) this.continued.set(workload, old);
    }
  }
}

/** Equal for workloads of one kind whose images have the same last names. */
function programOf(workload: Manifest): string {
  const names = containersOf(workload).map(
    (container) => stringAt(container, 'image')?.split('/').at(-1)!.split(/[:@]/)[0],
  );
  return [workload.kind, ...names.sort()].join(' ');
}
