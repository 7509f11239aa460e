/** The installs that a bundle is derived from. Comparing them shows what depends on the namespace and on the watch setting. */
import { OpsynthError } from '../../manifest/errors';
import { objectsAt, unique } from '../../manifest/json';
import { identityOf, isKind, type Manifest } from '../../manifest/manifest';
import { isSharedNamespace } from '../../manifest/names';
import { podSpecOf } from '../../manifest/pods';
import { withoutRepeats } from '../../manifest/read';
import { Resources } from '../../manifest/resources';
import type { Operator } from '../../operator/operator';
import type { CertificateProvider } from '../../operator/options';
import type { Rendering, Variant } from '../../operator/rendering';
import { moveNamespace } from '../../operator/transforms/namespace';

/** Namespaces that no source names. */
export const ELSEWHERE = 'zq0-install-0qz';
export const WATCHED = 'zq0-watched-0qz';

export class Views {
  /** The install as it is built, in one namespace. */
  public readonly built: Rendering;
  /** The namespaces whose content joined the operator's. */
  public readonly gathered: readonly string[];
  /** The install that watches WATCHED alone; absent when the manager cannot be told to. */
  public readonly watching?: Rendering;
  private readonly moved = new Map<string, Manifest>();

  constructor(private readonly operator: Operator, private readonly certificates?: CertificateProvider) {
    const rendering = operator.render(certificates && { certificates });
    const homes = rendering.objects.filter((object) => isKind(object, 'Deployment') && !holdsData(object)).map(({ metadata }) => metadata.namespace);
    const others = unique(homes).filter((home): home is string => Boolean(home) && home !== rendering.namespace);
    this.gathered = others.filter((home) => !isSharedNamespace(home) && !rendering.watchNamespaces.includes(home));
    this.built = this.gather(rendering);
    this.watching = this.variant({ scope: 'namespaced', watchNamespaces: [WATCHED] });
    for (const object of this.variant({ namespace: ELSEWHERE })?.objects ?? []) {
      this.moved.set(identityOf(object).replaceAll(ELSEWHERE, rendering.namespace), object);
    }
  }

  /** The same operator in another install; undefined where it has none. */
  public variant(variant: Variant): Rendering | undefined {
    try {
      return this.gather(this.operator.render({ ...variant, certificates: this.certificates }));
    } catch (error) {
      if (error instanceof OpsynthError) return undefined;
      throw error;
    }
  }

  /** An object as it is when the operator is installed in ELSEWHERE. */
  public elsewhere(object: Manifest): Manifest | undefined {
    const placed = { ...object, metadata: { ...object.metadata, namespace: this.built.namespace } };
    return this.moved.get(identityOf(object)) ?? (object.metadata.namespace ? undefined : this.moved.get(identityOf(placed)));
  }

  public isHome({ metadata }: Manifest): boolean {
    return (metadata.namespace ?? this.built.namespace) === this.built.namespace;
  }

  /** OLM installs all of a bundle's Deployments in one namespace. */
  private gather(rendering: Rendering): Rendering {
    if (this.gathered.length === 0) return rendering;
    const resources = new Resources(rendering.objects);
    const objects = this.gathered.reduce((before, from) => {
      const kept = before.filter((object) => !isKind(object, 'Namespace') || object.metadata.name !== from);
      return moveNamespace(kept, { from, to: rendering.namespace, among: kept, resources, warn: () => {} });
    }, rendering.objects);
    return { ...rendering, objects: withoutRepeats(objects) };
  }
}

/** Whether a workload keeps data in a claim, which must outlive the operator's removal. */
export function holdsData(workload: Manifest): boolean {
  return objectsAt(podSpecOf(workload), 'volumes').some((volume) => volume.persistentVolumeClaim);
}
