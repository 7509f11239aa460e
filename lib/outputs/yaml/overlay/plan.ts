/** Gathers what the objects of one kustomize base need of an overlay. */
import { repositoriesOf } from '../../../kube/images/images';
import { about } from '../../../kube/object/about';
import { isKind, nameOf, type Manifest } from '../../../kube/object/manifest';
import { Targets } from '../../../kube/references/references';
import { podSpecOf } from '../../../kube/workloads/pods';
import type { Rendering } from '../../../operator/pipeline/rendering';
import { markPrefixOf, type PlaceholderRender } from '../../placeholder-render';
import { ValueMarks } from './choices';
import { fixedNamesOf, isFixed } from './fixed-names';
import { needsOf, type Facts, type Limit, type Needs } from './needs';

export interface OverlayPlan extends Omit<Needs, 'beside' | 'tells'>, Pick<Facts, 'install' | 'fixedNames'> {
  readonly objects: readonly Manifest[];
  /** The objects of other namespaces, and those Namespaces. */
  readonly outsiders: readonly Manifest[];
}

/** Plans the bases of one install. An object that several of them hold is looked at once, where that gives the same answer. */
export class Planner {
  private constructor(
    private readonly facts: Facts,
    private readonly known: Map<Manifest, Needs>,
  ) {}

  public static of(install: Rendering, placeholder: PlaceholderRender): Planner {
    const { objects } = install;
    const lookups = lookupsOf(objects, placeholder);
    const facts = {
      ...lookups,
      install,
      marks: new ValueMarks(markPrefixOf(install)),
      repositories: repositoriesOf(objects),
      fixedNames: fixedNamesOf(install, lookups.targets),
      workloads: objects.filter(podSpecOf),
    };
    return new Planner(facts, new Map());
  }

  /** For the same install with its roles divided otherwise. */
  public over(objects: readonly Manifest[], placeholder: PlaceholderRender): Planner {
    return new Planner({ ...this.facts, ...lookupsOf(objects, placeholder) }, this.known);
  }

  /** @param objects those of one base: the whole install, or a part of it */
  public plan(objects: readonly Manifest[]): OverlayPlan {
    const { install, fixedNames } = this.facts;
    const held = new Set(objects.map(nameOf));
    const all = objects.map((object) => {
      const known = this.known.get(object);
      const fits = known && [...known.beside].every(([name, was]) => held.has(name) === was);
      const needs = fits ? known : needsOf(object, this.facts, held);
      this.known.set(object, needs);
      return needs;
    });
    return {
      install,
      fixedNames,
      objects,
      outsiders: objects.filter((object) => {
        const namespace = isKind(object, 'Namespace') ? object.metadata.name : object.metadata.namespace;
        return namespace && namespace !== install.namespace;
      }),
      nameFields: all.flatMap((needs) => needs.nameFields),
      imageFields: all.flatMap((needs) => needs.imageFields),
      rewrites: all.flatMap((needs) => needs.rewrites),
      selectors: all.flatMap((needs) => needs.selectors),
      limits: [...all.flatMap((needs) => needs.limits), ...(objects === install.objects ? this.untold(all) : [])],
    };
  }

  /** A ConfigMap or a Secret that no setting names is often one whose name is compiled into a program. */
  private untold(all: readonly Needs[]): Limit[] {
    const { install, fixedNames } = this.facts;
    const told = new Set(all.flatMap(({ tells }) => tells));
    const cause = "nothing refers to it, so if the manager looks it up by this name, add it to 'fixedNames'";
    return install.objects
      .filter((object) => isKind(object, 'ConfigMap', 'Secret') && !told.has(object) && !isFixed(object, fixedNames))
      .map((object) => ({ ...about(object), cause, certain: false }));
  }
}

function lookupsOf(
  objects: readonly Manifest[],
  placeholder: PlaceholderRender,
): Pick<Facts, 'targets' | 'counterparts' | 'placeholder'> {
  const counterparts = objects.map((object) => placeholder.counterpart(object) ?? object);
  return { placeholder, targets: new Targets(objects), counterparts: new Targets(counterparts) };
}
