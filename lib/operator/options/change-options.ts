/** The options that change any object of an operator, whatever its source. */

/** Chooses objects. Each key that is given must match, and `*` in a value matches any text. */
export interface Target {
  readonly kind?: string;
  readonly name?: string;
  /** The namespace in the output, or in the source. */
  readonly namespace?: string;
  /** The API group, which is empty for the core group. */
  readonly group?: string;
  /** The version in the object's `apiVersion`. */
  readonly version?: string;
  /** Labels that the object must have, written as for `kubectl get -l`. */
  readonly labelSelector?: string;
}

export interface Exclusion extends Target {
  /**
   * Whether it may match nothing.
   * @default false
   */
  readonly optional?: boolean;
}

/** A change to some objects. Give one of `patch` and `path`. */
export interface Patch {
  /**
   * The objects to change.
   * @default - the one whose kind and name the patch gives
   */
  readonly target?: Target;
  /** A strategic merge patch, or a list of JSON patch operations; or either of them as YAML text. */
  readonly patch?: string | Readonly<Record<string, unknown>> | readonly Readonly<Record<string, unknown>>[];
  /**
   * A file that holds the patch. The path starts from the project file's folder, or in code from the working folder.
   * @path
   */
  readonly path?: string;
  /**
   * Whether it may match nothing.
   * @default false
   */
  readonly optional?: boolean;
}
