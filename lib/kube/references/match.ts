import type { JsonObject, Path } from '../../base/json';

/** One string of an object. */
export interface StringField {
  readonly text: string;
  readonly path: Path;
  readonly parent: JsonObject | unknown[];
}

/** What a string says of another object. */
export interface Match {
  readonly kind: string;
  /** @default - that of the well-known kind of this name, if there is one */
  readonly group?: string;
  /** Where the name stands in the string. @default - it is all of it */
  readonly span?: Span;
  /** Where the string also holds the namespace. */
  readonly namespaceSpan?: Span;
  /** The key beside the name that holds the namespace, or would. */
  readonly namespaceKey?: string;
  readonly optional?: boolean;
  /** @default certain */
  readonly certainty?: 'likely' | 'possible';
  /** Where the name was found to be that of a known object: its namespace. */
  readonly namespace?: string;
  readonly creates?: boolean;
  readonly ambiguous?: boolean;
}

export type Span = readonly [start: number, end: number];
