import { Chart, type ApiObject } from 'cdk8s';
import { Construct, type IConstruct } from 'constructs';
import { OpsynthError, type Problem } from '../../base/errors';
import { equal } from '../../base/json';
import { listed, nearest } from '../../base/words';
import { identityOf, nameOf, type Manifest } from '../../kube/object/manifest';
import type { Scope } from '../options/options';
import { checkOperatorProps, PlainOperator, warningsOf } from '../pipeline/plain-operator';
import type { Rendering, Variant } from '../pipeline/rendering';
import { readPatches } from '../stages/changes/read-patches';
import { constructsAmong, manifestsAmong, perInstallOf, readConstructs } from './adopt';
import { ManifestObject } from './manifest-object';
import type { OperatorProps } from './props';

/** A Kubernetes operator: its workloads, CRDs, RBAC and any further objects, in one namespace and one scope. It reads no file but those of `patches`. */
export class Operator extends Construct {
  private readonly adopted = new Set<IConstruct>();
  private readonly handles = new Map<string, ManifestObject>();
  private plain: PlainOperator;
  private made = 0;

  constructor(scope: Construct, id: string, props: OperatorProps) {
    super(scope, id);
    const chart = Chart.of(this);
    const checked = checkOperatorProps({ ...props, namespace: props.namespace ?? chart.namespace }, this.node.path);
    for (const construct of constructsAmong(props.objects)) this.adopt(construct);
    const { objects: adopted, servers } = readConstructs(this.adopted);
    const loaded = manifestsAmong(props.objects, this.node.path);
    this.plain = new PlainOperator({
      props: checked,
      loaded,
      adopted,
      servers,
      patches: readPatches(checked.patches),
      labels: chart.labels,
      perInstall: perInstallOf(checked, this.node.path),
    });
    this.updateHandles();
    // Validation is the one step of a stock synth that runs after the app is complete and before objects are collected.
    this.node.addValidation({ validate: () => (this.refresh(), []) });
  }

  public get name(): string {
    return this.plain.base.context.name;
  }

  public get namespace(): string {
    return this.plain.base.context.namespace;
  }

  public get scope(): Scope {
    return this.plain.base.context.scope;
  }

  /**
   * What was dropped or changed, and what may not work, apart from what `accept` lists. `writeOutputs` prints these;
   * a stock `app.synth()` does not.
   */
  public get warnings(): readonly Problem[] {
    return warningsOf(this);
  }

  /**
   * One of the operator's objects, to read, to patch, or to remove with `node.tryRemoveChild`. Each reaches every output.
   * @param namespace where several objects have this kind and name; by default the operator's
   */
  public object(kind: string, name: string, namespace?: string): ApiObject {
    this.refresh();
    const all = [...this.handles.values()].filter((handle) => this.holds(handle));
    const named = all.filter((handle) => handle.kind === kind && handle.name === name);
    const found = named.find(({ manifest }) => manifest.metadata.namespace === (namespace ?? this.namespace));
    if (found ?? (namespace === undefined && named.length === 1)) return found ?? named[0]!;
    const alike = named.length > 0 ? named : all.filter((handle) => handle.kind === kind);
    const near =
      named.length === 0 &&
      nearest(
        `${kind}/${name}`,
        (alike.length > 0 ? alike : all).map((handle) => `${handle.kind}/${handle.name}`),
      );
    const others = listed((alike.length > 0 ? alike : all).map(({ manifest }) => nameOf(manifest)));
    const cause = `there is no ${kind} '${name}'${named.length > 0 ? ` in '${namespace ?? this.namespace}'` : ''}`;
    throw new OpsynthError(
      this.node.path,
      cause,
      near ? `did you mean ${near}?` : `the operator has ${others || 'no objects'}`,
    );
  }

  /**
   * This install, or the same operator in another, with what the user has patched or removed.
   * @internal
   */
  public render(variant?: Variant): Rendering {
    this.refresh();
    const edits = this.plain.base.objects.flatMap((before) => {
      const handle = this.handles.get(identityOf(before))!;
      const after = this.holds(handle) ? handle.current() : undefined;
      return after === before ? [] : [{ before, after }];
    });
    return this.plain.render(variant, edits);
  }

  /**
   * Takes in the constructs that were made in this scope since the last look, and changes to those taken in before.
   * @internal
   */
  public refresh(): void {
    // Not `instanceof`, which cdk8s makes true for every ApiObject.
    for (const child of this.node.children) if (child.constructor !== ManifestObject) this.adopt(child);
    const { objects: adopted, servers } = readConstructs(this.adopted);
    const { definition } = this.plain;
    if (equal(adopted, definition.adopted) && equal(servers, definition.servers)) return;
    this.plain = new PlainOperator({ ...definition, adopted, servers });
    this.updateHandles();
  }

  /** False once the user has taken the object out with `node.tryRemoveChild`. */
  private holds(handle: ManifestObject): boolean {
    return this.node.tryFindChild(handle.node.id) === handle;
  }

  /** Takes a construct out of its chart, so that it comes out once, and transformed. */
  private adopt(construct: IConstruct): void {
    this.adopted.add(construct);
    construct.node.scope?.node.tryRemoveChild(construct.node.id);
  }

  private updateHandles(): void {
    const objects = new Map<string, Manifest>(this.plain.base.objects.map((object) => [identityOf(object), object]));
    for (const [identity, handle] of this.handles) {
      if (objects.has(identity)) continue;
      this.node.tryRemoveChild(handle.node.id);
      this.handles.delete(identity);
    }
    for (const [identity, object] of objects) {
      const handle = this.handles.get(identity);
      if (handle) handle.manifest = object;
      else this.handles.set(identity, new ManifestObject(this, `Object#${this.made++}`, object));
    }
  }
}
