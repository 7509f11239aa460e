/** A chart whose templates and values are still being written. */
import type { JsonObject } from '../../base/json';
import { identityOf, type Manifest } from '../../kube/object/manifest';
import type { ChartInstall } from './installs';
import { Helpers } from './template/helpers';
import type { Marks } from './template/marks';
import { Section } from './values/values';

/** An object as one install has it. */
export interface DraftForm {
  readonly install: ChartInstall;
  readonly source: Manifest;
  /** A copy, which becomes the template's tree. */
  readonly tree: Manifest;
  /** Trees for the named templates that it uses. */
  readonly defines: JsonObject;
}

/** One object in all installs, which becomes one template file. */
export interface ObjectDraft {
  /** The first install's form of it, unchanged. */
  readonly object: Manifest;
  readonly forms: readonly DraftForm[];
  /** What must hold, beside the scope, for it to be installed. */
  readonly conditions: string[];
  /** Actions that come before it. */
  readonly prelude: string[];
  /** The expression for a value that adds to its annotations. */
  annotations?: string;
  /** The same for its labels. */
  labels?: string;
}

export class ChartDraft {
  public values = new Section();
  public readonly helpers: Helpers;
  /** The values that are read where the maintainer's own templates make RoleBindings. */
  public grantingValues: readonly string[] = [];

  constructor(
    public readonly name: string,
    public readonly installs: readonly ChartInstall[],
    public readonly marks: Marks,
    public readonly appVersion: string | undefined,
    /** The namespace that the combined YAML is built for. */
    public readonly builtIn: string,
    /** What the names of its helpers start with. */
    prefix: string,
  ) {
    this.helpers = new Helpers(prefix);
  }
}

/** One draft for each object that any install has. */
export function draftsOf(
  installs: readonly ChartInstall[],
  copy: (object: Manifest, install: ChartInstall) => Manifest,
): ObjectDraft[] {
  const forms = new Map<string, DraftForm[]>();
  for (const install of installs) {
    for (const source of install.objects) {
      const identity = identityOf(source);
      forms.set(identity, [
        ...(forms.get(identity) ?? []),
        { install, source, tree: copy(source, install), defines: {} },
      ]);
    }
  }
  return [...forms.values()].map((all) => ({ object: all[0]!.source, forms: all, conditions: [], prelude: [] }));
}
