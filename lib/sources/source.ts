import type { Problem } from '../base/errors';
import type { Warning } from '../diagnostics/warning';
import type { Manifest } from '../kube/object/manifest';
import type { SourceInfo } from '../operator/construct/props';

/** A loaded operator. Spread it into the props of an `Operator`. */
export interface Source {
  readonly name?: string;
  readonly version?: string;
  readonly objects: readonly Manifest[];
  readonly warnings: readonly Problem[];
  readonly sourceInfo?: SourceInfo;
}

/** A source that opsynth loaded, so that each warning is of a kind that it knows. */
export interface LoadedSource extends Source {
  readonly warnings: readonly Warning[];
}
