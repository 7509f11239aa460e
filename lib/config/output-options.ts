import type { HelmOptions } from '../outputs/helm/options';
import type { OlmOptions } from '../outputs/olm/options';

/** The forms to write beside the combined YAML. */
export interface OutputOptions {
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
