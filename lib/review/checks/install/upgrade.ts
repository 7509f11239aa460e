/** The two sides of a review, each as all that one cluster holds. */
import { equal, groupBy, stringAt } from '../../../base/json';
import { Secrets } from '../../../diagnostics/secrets/secrets';
import { identityOf, isKind, type Manifest } from '../../../kube/object/manifest';
import { isKept, isNeverUpgraded } from '../../../kube/ordering/applier';
import { lastingIdentityOf } from '../../../kube/ordering/hooks';
import { Grants } from '../../../kube/rbac/grants';
import { ReferenceGraph } from '../../../kube/references/graph';
import { containersOf, podSpecOf } from '../../../kube/workloads/pods';
import type { ReviewedPart } from '../../part';

interface Holding {
  readonly part: ReviewedPart;
  readonly object: Manifest;
}

/** By the identity of each object. Several parts may hold one, such as a Namespace. */
function holdingsOf(parts: readonly ReviewedPart[]): Map<string, Holding[]> {
  const all = parts.flatMap((part) => part.objects.map((object) => ({ part, object })));
  return groupBy(all, ({ object }) => lastingIdentityOf(object));
}

export class Side {
  public readonly objects: readonly Manifest[];
  public readonly graph: ReferenceGraph;
  private known?: Grants;

  /** @param left the objects that no part holds, and that the cluster still has */
  constructor(
    private readonly holdings: ReadonlyMap<string, readonly Holding[]>,
    public readonly left: ReadonlySet<Manifest> = new Set(),
  ) {
    this.objects = [...holdings.values()].map((same) => same.at(-1)!.object);
    this.graph = new ReferenceGraph([...this.objects, ...left]);
  }

  public get workloads(): readonly Manifest[] {
    return this.graph.workloads.all;
  }

  public get grants(): Grants {
    return (this.known ??= new Grants([...this.objects, ...this.left]));
  }

  /** This side's version of an object of either side. */
  public find(object: Manifest): Manifest | undefined {
    return this.holdings.get(lastingIdentityOf(object))?.at(-1)!.object;
  }

  public partsOf(object: Manifest): ReviewedPart[] {
    return this.holdings.get(lastingIdentityOf(object))?.map(({ part }) => part) ?? [];
  }
}

export class Upgrade {
  public readonly before: Side;
  public readonly after: Side;
  public readonly secrets: Secrets;
  /** For each workload that goes on, under its name or a new one, what it was. */
  public readonly continued = new Map<Manifest, Manifest>();
  /** The new side's objects whose change no controller applies. `after` has their old versions. */
  public readonly unapplied: Manifest[] = [];
  private readonly olds: ReadonlyMap<string, readonly Holding[]>;
  private goneByStem?: ReadonlyMap<string, readonly Manifest[]>;
  private readonly newFolders: ReadonlySet<string>;

  constructor(oldParts: readonly ReviewedPart[], newParts: readonly ReviewedPart[]) {
    this.olds = holdingsOf(oldParts);
    this.newFolders = new Set(newParts.map(({ folder }) => folder));
    this.before = new Side(this.olds);
    const news = holdingsOf(newParts);
    for (const [identity, same] of news) {
      const applied = same.filter(({ object, part }) => !isNeverUpgraded(object, part.applier));
      const [{ object }, old] = [same.at(-1)!, this.olds.get(identity)?.at(-1)!.object];
      if (applied.length > 0) news.set(identity, applied);
      else if (old && !equal(old, object)) {
        this.unapplied.push(object);
        news.set(identity, [{ ...same.at(-1)!, object: old }]);
      }
    }
    const left = this.before.objects.filter((object) => !news.has(lastingIdentityOf(object)) && this.keeps(object));
    this.after = new Side(news, new Set(left));
    this.secrets = new Secrets([...oldParts, ...newParts].flatMap(({ objects }) => objects));
    const gone = groupBy(
      this.before.workloads.filter((workload) => !this.after.find(workload)),
      programOf,
    );
    for (const workload of this.after.workloads) {
      const old = this.before.find(workload) ?? gone.get(programOf(workload))?.shift();
      if (old) this.continued.set(workload, old);
    }
  }

  /** For a workload that is renamed, or a ConfigMap that is named after its content, the old one that it takes the place of. */
  public replacedBy(object: Manifest): Manifest | undefined {
    if (this.continued.has(object)) return this.continued.get(object);
    const stemOf = (one: Manifest): string => identityOf(one).replace(/-(?=[a-z]*\d)[a-z0-9]{8,10}$/, '');
    if (!isKind(object, 'ConfigMap') || stemOf(object) === identityOf(object)) return undefined;
    this.goneByStem ??= groupBy(
      this.before.objects.filter((one) => !this.after.find(one)),
      stemOf,
    );
    return this.goneByStem.get(stemOf(object))?.[0];
  }

  /** The old part that is gone, and whose workloads this new one holds. */
  public renamedTo({ objects }: ReviewedPart): ReviewedPart | undefined {
    return objects
      .filter(podSpecOf)
      .flatMap((workload) => this.before.partsOf(workload))
      .find(({ folder }) => !this.newFolders.has(folder));
  }

  /** Whether an old object stays in the cluster when it leaves the parts that held it. */
  public keeps(old: Manifest): boolean {
    const identity = lastingIdentityOf(old);
    return this.olds.get(identity)!.every(({ part: { folder, applier, asWritten }, object }) => {
      const withPart = !this.newFolders.has(folder);
      if (!isKept(object, applier, withPart)) return false;
      const isNamesake = ({ kind, metadata }: Manifest): boolean =>
        kind === object.kind && metadata.name === object.metadata.name;
      return isKept(asWritten?.find(isNamesake) ?? object, applier, withPart);
    });
  }
}

/** Equal for workloads of one kind whose images have the same last names. */
function programOf(workload: Manifest): string {
  const names = containersOf(workload).map(
    (container) => stringAt(container, 'image')?.split('/').at(-1)!.split(/[:@]/)[0],
  );
  return [workload.kind, ...names.sort()].join(' ');
}
