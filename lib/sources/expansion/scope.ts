/** What the expansion of one Flux or Argo CD object is given, and what it gives. */
import { OpsynthError } from '../../base/errors';
import { isObject } from '../../base/json';
import type { Warn } from '../../diagnostics/warning';
import type { Manifest } from '../../kube/object/manifest';
import type { Applier } from '../../kube/ordering/applier';
import type { Asks, SourceContext } from '../source-kind';
import type { Tree } from './tree';

export interface Scope {
  readonly context: SourceContext;
  readonly warn: Warn;
  /** The object that is expanded, as messages name it. */
  readonly place: string;
  /** The cluster's objects of a kind, in a namespace. */
  find(kind: string, namespace: string, name?: string): Manifest[];
  /** The files of a git repository, if it is the one at hand. */
  treeOf(repository: string): Tree | undefined;
  /** Should the expansion fail, it has changed if anything has at this path. Call it before anything can fail. */
  watch(repository: string, path: string): void;
  readonly watched: Set<string>;
  /** The files whose objects it took. */
  readonly taken: Set<string>;
  /** The remote bases that it left out, each with a digest of what would have shaped their objects. */
  readonly remote: Map<string, string>;
  /** The branches that it took the files at hand for. */
  readonly branches: Set<string>;
  /** Which APIs its charts ask for. */
  readonly asks: Asks[];
}

export interface Installed {
  readonly objects: readonly Manifest[];
  readonly applier: Applier;
  /** Names the cluster that gets the objects, unless that is the controller's own. */
  readonly destination?: string;
  /** When this changes, the controller uninstalls the release and installs it again. */
  readonly releaseKey?: string;
  readonly releases?: readonly { readonly name: string; readonly version: string }[];
}

export function namespaceOf({ metadata }: Manifest): string {
  return metadata.namespace || 'default';
}

export function unsupported(place: string, what: string): OpsynthError {
  return new OpsynthError(place, `opsynth does not expand ${what}`, 'check what it installs by hand');
}

/** A field that is not known may change what is installed. */
export function refuseOtherFields(value: unknown, known: string, place: string, path: string): void {
  const fields = known.split(/\s+/);
  const other = Object.entries(isObject(value) ? value : {}).find(
    ([key, item]) => item != null && !fields.includes(key),
  );
  if (other) throw unsupported(place, `the field '${path}${other[0]}'`);
}
