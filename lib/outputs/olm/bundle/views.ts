/** The installs that a bundle is derived from. Comparing them shows what depends on the namespace and on the watch setting. */
import { OpsynthError, type Problem } from '../../../base/errors';
import { objectsAt, unique } from '../../../base/json';
import type { Warn } from '../../../diagnostics/warning';
import { identityOf, isKind, type Manifest } from '../../../kube/object/manifest';
import { isSharedNamespace } from '../../../kube/object/names';
import { withoutRepeats } from '../../../kube/object/read';
import { Resources } from '../../../kube/schema/resources';
import { podSpecOf } from '../../../kube/workloads/pods';
import type { CertificateProvider } from '../../../operator/options/options';
import type { Renderable, Rendering, Variant } from '../../../operator/pipeline/rendering';
import { moveNamespace } from '../../../operator/stages/namespace/move';
import { counterpartAmong, PlaceholderRender } from '../../placeholder-render';

/** A namespace that no source names. */
export const WATCHED = 'zq0-watched-0qz';

export class Views {
  /** The install as it is built, in one namespace. */
  public readonly built: Rendering;
  /** The namespaces whose content joined the operator's. */
  public readonly gathered: readonly string[];
  /** The install that watches WATCHED alone; absent when the manager cannot be told to. */
  public readonly watching?: Rendering;
  public readonly warnings: Problem[] = [];
  /** The install in a namespace that OLM chooses. */
  public readonly placeholder: PlaceholderRender;
  private readonly told: ReadonlyMap<string, Manifest>;

  constructor(
    private readonly operator: Renderable,
    private readonly certificates?: CertificateProvider,
  ) {
    const rendering = operator.render(certificates && { certificates });
    const running = rendering.objects.filter((object) => isKind(object, 'Deployment') && !holdsData(object));
    const homes = unique(running.map(({ metadata }) => metadata.namespace ?? rendering.namespace));
    this.gathered = homes.filter(
      (home) => home !== rendering.namespace && !isSharedNamespace(home) && !rendering.watchNamespaces.includes(home),
    );
    this.built = this.gather(rendering, (problem) => void this.warnings.push(problem));
    this.watching = this.variant({
      scope: 'namespaced',
      watchNamespaces: [WATCHED],
      keepClusterRules: rendering.keepClusterRules,
    });
    this.told = new Map(this.watching?.objects.map((object) => [identityOf(object), object]));
    this.placeholder = new PlaceholderRender(operator.render(), (namespace) => this.variant({ namespace }));
  }

  /** The same operator in another install; undefined where it has none. */
  public variant(variant: Variant): Rendering | undefined {
    try {
      return this.gather(this.operator.render({ ...variant, certificates: this.certificates }), () => {});
    } catch (error) {
      if (error instanceof OpsynthError) return undefined;
      throw error;
    }
  }

  /** An object as it is when the operator watches WATCHED. */
  public whenWatching(object: Manifest): Manifest | undefined {
    return counterpartAmong(this.told, object, this.built.namespace);
  }

  public isHome({ metadata }: Manifest): boolean {
    return (metadata.namespace ?? this.built.namespace) === this.built.namespace;
  }

  /** OLM installs all of a bundle's Deployments in one namespace. */
  private gather(rendering: Rendering, warn: Warn): Rendering {
    if (this.gathered.length === 0) return rendering;
    const resources = new Resources(rendering.objects);
    const objects = this.gathered.reduce((before, from) => {
      const kept = before.filter((object) => !isKind(object, 'Namespace') || object.metadata.name !== from);
      return moveNamespace(kept, { from, to: rendering.namespace, among: kept, resources, warn });
    }, rendering.objects);
    try {
      return { ...rendering, objects: withoutRepeats(objects) };
    } catch (error) {
      if (!(error instanceof OpsynthError)) throw error;
      const { cause, remedy } = error.problem;
      throw new OpsynthError(error.problem, `a bundle has one namespace, and there ${cause}`, remedy);
    }
  }
}

/** Whether a workload keeps data in a claim, which must outlive the operator's removal. */
export function holdsData(workload: Manifest): boolean {
  return objectsAt(podSpecOf(workload), 'volumes').some((volume) => volume.persistentVolumeClaim);
}
