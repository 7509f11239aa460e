import type { HelmOptions } from '../outputs/helm/options';
import type { OlmOptions } from '../outputs/olm/options';

/** The forms to write beside the combined YAML. */
export interface OutputOptions {
  /**
   * In namespaced scope, write `split/`: what a cluster administrator applies, and what a namespace's admin can.
   * @default false
   */
  readonly split?: boolean;
  /**
   * Write `ordered/`: kustomize bases that are applied one after another.
   * @default - only where `gitops.flux` needs it
   */
  readonly ordered?: boolean;
  /**
   * Write `relocate/`, with which a kustomize overlay can change the namespace and the names and leave no reference behind.
   * @default - true, but false for one of several `operators`
   */
  readonly relocate?: boolean;
  /**
   * Write a Helm chart.
   * @default - no chart
   */
  readonly helm?: HelmOptions;
  /**
   * Write OLM bundles and a catalog.
   * @default - no bundle
   */
  readonly olm?: OlmOptions;
}
