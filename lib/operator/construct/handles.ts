/** The ApiObjects that `operator.object` gives out, and what the user has done to them. */
import type { Construct } from 'constructs';
import { OpsynthError } from '../../base/errors';
import { listed, nearest } from '../../base/words';
import { about } from '../../kube/object/about';
import { identityOf, nameOf, type Manifest } from '../../kube/object/manifest';
import type { Edit, Staged } from '../pipeline/rendering';
import { ManifestObject } from './manifest-object';

export class Handles {
  private readonly byIdentity = new Map<string, ManifestObject>();

  constructor(private readonly operator: Construct) {}

  public all({ objects }: Staged): ManifestObject[] {
    return this.held(objects).map((object) => this.handleOf(object));
  }

  public find({ objects, context }: Staged, kind: string, name: string, namespace?: string): ManifestObject {
    const all = this.held(objects);
    const alike = all.filter((object) => object.kind === kind);
    const named = alike.filter(({ metadata }) => metadata.name === name);
    const found =
      named.find(({ metadata }) => metadata.namespace === (namespace ?? context.namespace)) ??
      (namespace === undefined && named.length === 1 ? named[0] : undefined);
    if (found) return this.handleOf(found);
    const others = [named, alike, all].find(({ length }) => length > 0) ?? [];
    const near =
      named.length === 0 &&
      nearest(
        `${kind}/${name}`,
        others.map((object) => `${object.kind}/${object.metadata.name}`),
      );
    throw new OpsynthError(
      this.operator.node.path,
      `there is no ${kind} '${name}'${named.length > 0 ? ` in '${namespace ?? context.namespace}'` : ''}`,
      near ? `did you mean ${near}?` : `the operator has ${listed(others.map(nameOf)) || 'no objects'}`,
    );
  }

  /** What was patched or removed, as changes to these objects. */
  public editsOf({ objects }: Staged): Edit[] {
    if (this.byIdentity.size === 0) return [];
    const current = new Map(objects.map((object) => [identityOf(object), object]));
    return [...this.byIdentity].flatMap(([identity, handle]) => {
      const before = current.get(identity);
      if (before) handle.manifest = before;
      const after = this.isRemoved(handle) ? undefined : handle.current();
      if (after === handle.manifest) return [];
      if (before ?? !after) return before ? [{ before, after }] : [];
      throw new OpsynthError(
        about(handle.manifest),
        'it was patched, but a later statement took it away or gave it another name or namespace',
        "call 'object' after that statement",
      );
    });
  }

  private held(objects: readonly Manifest[]): Manifest[] {
    return objects.filter((object) => {
      const handle = this.byIdentity.get(identityOf(object));
      return !handle || !this.isRemoved(handle);
    });
  }

  private handleOf(object: Manifest): ManifestObject {
    const handle =
      this.byIdentity.get(identityOf(object)) ??
      new ManifestObject(this.operator, `Object#${this.byIdentity.size}`, object);
    this.byIdentity.set(identityOf(object), handle);
    handle.manifest = object;
    return handle;
  }

  private isRemoved(handle: ManifestObject): boolean {
    return this.operator.node.tryFindChild(handle.node.id) !== handle;
  }
}
