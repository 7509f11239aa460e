/** A bundle while it is being derived: each step takes the objects that the ClusterServiceVersion will stand for. */
import type { Warning, WarningId } from '../../../diagnostics/warning';
import { about } from '../../../kube/object/about';
import { annotate, copyOf, edited, isKind, type Manifest } from '../../../kube/object/manifest';
import type { OlmOptions } from '../options';
import { holdsData, type Views } from './views';

const GITOPS_ANNOTATION =
  /^(argocd\.argoproj\.io\/|kustomize\.toolkit\.fluxcd\.io\/|helm\.sh\/resource-policy$|olm\.operatorframework\.io\/)/;

export interface BundleOptions extends OlmOptions {
  /** The install modes of the release that users have now. */
  readonly releasedModes: readonly string[];
  /** Whether OLM keeps the webhooks that it would serve badly, since users would not get them from olm/extras.k8s.yaml. */
  readonly keepsWebhooks: boolean;
}

export class BundleDraft {
  /** The Deployments of the ClusterServiceVersion, as the install has them, each with the copy that the steps change. */
  public readonly deployments = new Map<Manifest, Manifest>();
  /** The objects that no step has taken, each with its form in a bundle. */
  public readonly left = new Map<Manifest, Manifest>();
  /** Objects that must be applied beside the bundle, each with the reason. */
  public readonly extras = new Map<Manifest, string>();
  public readonly warnings: Warning[] = [];
  /** The Deployments whose webhooks OLM would serve badly, each with the reason. */
  public readonly misfits = new Map<Manifest, string>();
  /** What the bundle says in another way than the YAML, to the same effect. */
  public readonly changes: string[] = [];

  constructor(
    public readonly views: Views,
    public readonly options: BundleOptions,
  ) {
    const { objects, manager, bundle } = views.built;
    for (const object of objects) {
      const runs = isKind(object, 'Deployment') && views.isHome(object);
      const isStore =
        runs && !bundle && manager !== undefined && object.metadata.name !== manager.deployment && holdsData(object);
      if (isStore) this.extras.set(object, 'it stores data, and OLM would delete it with the operator');
      else if (runs) this.deployments.set(object, copyOf(withoutGitOps(object)));
      else this.left.set(object, withoutGitOps(object));
    }
  }

  public warn(id: WarningId, object: Manifest, cause: string, remedy: string, stops = false): void {
    this.warnings.push({ id, ...about(object), cause, remedy, ...(stops && { stops }) });
  }

  public leftOf(test: (object: Manifest) => boolean): Manifest[] {
    return [...this.left.keys()].filter(test);
  }

  /** Changes an object's form in the bundle. */
  public change(object: Manifest, change: (copy: Manifest) => void): void {
    this.left.set(object, edited(this.left.get(object)!, change));
  }

  public toExtras(object: Manifest, reason: string): void {
    if (this.left.delete(object)) this.extras.set(object, reason);
  }
}

/** OLM applies a bundle's objects, so what is meant for Argo CD, Flux and Helm has no place in them. */
export function withoutGitOps(object: Manifest): Manifest {
  const keys = Object.keys(object.metadata.annotations ?? {}).filter((key) => GITOPS_ANNOTATION.test(key));
  return keys.length === 0 ? object : edited(object, (copy) => keys.forEach((key) => annotate(copy, key, undefined)));
}
