import type { LabelSelector } from '../../../imports/pod-types';
import { OpsynthError } from '../../base/errors';
import type { JsonObject } from '../../base/json';
import { isDnsSubdomain } from '../../kube/object/names';

export type WebhookOperation = 'CREATE' | 'UPDATE' | 'DELETE' | 'CONNECT';

/** The props of a `Webhook`, apart from its resources. */
export interface WebhookOptions {
  readonly type: 'validating' | 'mutating';
  /** The path at which the manager answers, such as `/validate-example-com-v1-widget`. */
  readonly path: string;
  /**
   * The name that the API server gives in a refusal: a domain with at least three parts.
   * @default - the construct's id, the operator's name and `webhook`, joined by dots
   */
  readonly name?: string;
  /** @default ['CREATE', 'UPDATE'] */
  readonly operations?: readonly WebhookOperation[];
  /**
   * The versions that the manager decodes. The API server converts a request for another version to one of these.
   * @default - a Crd's storage version, and every version of any other resource
   */
  readonly apiVersions?: readonly string[];
  /**
   * What becomes of a request while the manager does not answer.
   * @default "Fail"
   */
  readonly failurePolicy?: 'Fail' | 'Ignore';
  /**
   * `NoneOnDryRun` is for a webhook that changes something else, and does not on a dry run.
   * @default "None"
   */
  readonly sideEffects?: 'None' | 'NoneOnDryRun';
  /**
   * @default 10
   * @asType integer
   * @minimum 1
   * @maximum 30
   */
  readonly timeoutSeconds?: number;
  /**
   * @default - every namespace that the operator watches
   * @asType object
   */
  readonly namespaceSelector?: LabelSelector;
  /**
   * @default - every object
   * @asType object
   */
  readonly objectSelector?: LabelSelector;
}

/**
 * A path at which the API server calls the manager.
 * @internal
 */
export type Hook =
  | { readonly type: 'conversion'; readonly path: string; readonly crd: string }
  | { readonly type: 'validating' | 'mutating'; readonly path: string; readonly webhook: JsonObject };

/** @internal */
export function checkPath(path: string, place: string): void {
  // The API server wants each segment to be a DNS subdomain.
  const segments =
    typeof path === 'string' && path.startsWith('/') ? path.replace(/\/$/, '').split('/').slice(1) : [''];
  if (segments.every(isDnsSubdomain)) return;
  throw new OpsynthError(
    place,
    `the API server refuses the path '${path}'`,
    "start it with '/', and use lower-case letters, digits, dots and dashes",
  );
}
