import type { Path } from '../base/json';
import type { Manifest } from '../kube/object/manifest';

/** lib/review/rules/verify.ts gives each its severity and its remedy. */
export type VerifyRule =
  | 'apply-refused'
  | 'crd-not-established'
  | 'update-refused'
  | 'resource-refused'
  | 'resource-field-lost'
  | 'pod-not-admitted'
  | 'manager-forbidden'
  | 'tenant-refused'
  | 'field-drifts'
  | 'not-checked'
  | 'kind-unwatched'
  | 'server-warning';

/** What the API server showed about an object. */
export interface Observation {
  readonly object: Manifest;
  readonly rule: VerifyRule;
  /** It quotes the server, which may quote a value that a Secret holds. */
  readonly message: string;
  /** What tells it from the others of its rule and object, on any version of Kubernetes. Without it, the message does. */
  readonly facts?: unknown;
  readonly path?: Path;
  /** Where it is milder than its rule. */
  readonly severity?: 'risky';
}

export type Observe = (observation: Observation) => void;
