import type { Manifest } from '../kube/object/manifest';
import type { Applier } from './applier';
import type { InFolder } from './clusters';

/** Objects that are applied and pruned together: an operator of an environment, a Helm release, a Flux Kustomization. */
export interface ReviewedPart extends InFolder {
  /** What a cluster would get. */
  readonly objects: readonly Manifest[];
  /** @default - Flux or Argo CD, whichever does more harm */
  readonly applier?: Applier;
  /** For a source, its objects before opsynth annotates them against pruning. It may be applied without opsynth. */
  readonly asWritten?: readonly Manifest[];
}
