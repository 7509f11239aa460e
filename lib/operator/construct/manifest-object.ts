import { ApiObject, JsonPatch } from 'cdk8s';
import type { Construct } from 'constructs';
import { OpsynthError } from '../../base/errors';
import { clone, equal } from '../../base/json';
import { nameOf, originOf, withOrigin, type Manifest, type ObjectMeta } from '../../kube/object/manifest';
import { replay } from '../pipeline/edits';

/**
 * An ApiObject that gives back exactly the data that it holds. The stock one drops nulls, fails on a key called
 * `constructor`, and stamps the chart's namespace on cluster-scoped kinds.
 */
export class ManifestObject extends ApiObject {
  private readonly edits: JsonPatch[] = [];
  private readonly firstMetadata: unknown;

  constructor(
    scope: Construct,
    id: string,
    public manifest: Manifest,
  ) {
    const {
      apiVersion,
      kind,
      metadata: { name, namespace, labels },
    } = manifest;
    super(scope, id, {
      apiVersion,
      kind,
      metadata: { name, namespace, labels: labels && Object.hasOwn(labels, 'constructor') ? {} : labels },
    });
    this.firstMetadata = this.metadata.toJson();
  }

  public override addJsonPatch(...ops: JsonPatch[]): void {
    this.edits.push(...ops);
  }

  /** The object with the user's changes; `manifest` itself when there are none. */
  public current(): Manifest {
    const metadata: unknown = this.metadata.toJson();
    if (this.edits.length === 0 && equal(metadata, this.firstMetadata)) return this.manifest;
    const copy = clone({
      ...this.manifest,
      metadata: replay(this.firstMetadata, metadata, this.manifest.metadata) as ObjectMeta,
    });
    return withOrigin(
      this.edits.reduce((patched, edit) => this.applied(patched, edit), copy),
      originOf(this.manifest),
    );
  }

  public override toJson(): Manifest {
    const { apiVersion, kind, metadata, ...rest } = this.current();
    return clone({ apiVersion, kind, metadata, ...rest });
  }

  private applied(manifest: Manifest, edit: JsonPatch): Manifest {
    try {
      return JsonPatch.apply(manifest, edit) as Manifest;
    } catch (error) {
      const { op, path } = (edit as unknown as { _toJson(): { op: string; path: string } })._toJson();
      const cause = `the JSON patch '${op} ${path}' does not apply: ${(error as Error).message.split('\n')[0]}`;
      throw new OpsynthError(
        nameOf(this.manifest),
        cause,
        "check the path against the object's toJson(); its parent must exist",
      );
    }
  }
}
