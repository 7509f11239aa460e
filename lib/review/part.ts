import type { Problem } from '../base/errors';
import type { Manifest } from '../kube/object/manifest';
import type { Applier } from '../kube/ordering/applier';
import type { InFolder } from './clusters';

/** A version of a chart or of an OLM package. */
export interface Release {
  readonly name: string;
  readonly version: string;
  /** What it says has changed in it. */
  readonly changes?: readonly string[];
  /** Where to read more. */
  readonly link?: string;
}

/** Objects that are applied and pruned together: an operator of an environment, a Helm release, a Flux Kustomization. */
export interface ReviewedPart extends InFolder {
  /** What a cluster would get. */
  readonly objects: readonly Manifest[];
  /** @default - Flux or Argo CD, whichever does more harm */
  readonly applier?: Applier;
  /** For a source, its objects before opsynth annotates them against pruning. It may be applied without opsynth. */
  readonly asWritten?: readonly Manifest[];
  /** @default - those that its workloads are labelled with */
  readonly releases?: readonly Release[];
  /** Those that are not accepted. Absent where they are not known. */
  readonly warnings?: readonly Problem[];
}
