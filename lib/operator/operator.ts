import { Chart, type ApiObject } from 'cdk8s';
import { Construct, type IConstruct } from 'constructs';
import { OpsynthError, type Problem } from '../base/errors';
import { equal } from '../base/json';
import { listed, nearest } from '../base/words';
import { notAccepted } from '../diagnostics/accept';
import { identityOf, nameOf, type Manifest } from '../kube/manifest';
import { constructsAmong, manifestsAmong, perInstallOf, readConstructs } from './adopt';
import { checkOptions } from './check-options';
import { editsFor, withEdits } from './edits';
import { ManifestObject } from './manifest-object';
import type { Scope } from './options';
import { runChecks, runStages } from './pipeline';
import type { OperatorProps } from './props';
import type { Definition, Rendering, Staged, Variant } from './rendering';
import { readPatches } from './stages/changes/read-patches';
import { validateOptions } from './validate';

const CODE_KEYS = [
  'objects',
  'manager',
  'rules',
  'leaderElection',
  'warnings',
  'perInstall',
  'sourceInfo',
] satisfies (keyof OperatorProps)[];

/** A Kubernetes operator: its workloads, CRDs, RBAC and any further objects, in one namespace and one scope. It reads no file but those of `patches`. */
export class Operator extends Construct {
  private readonly adopted = new Set<IConstruct>();
  private readonly handles = new Map<string, ManifestObject>();
  private definition: Definition;
  private base: Staged;
  /** The checked install while nothing is patched or removed. */
  private unedited?: Rendering;
  /** The last other install. The kustomize base and the chart ask for the same one. */
  private other?: { readonly variant: Variant; readonly staged: Staged };
  private made = 0;

  constructor(scope: Construct, id: string, props: OperatorProps) {
    super(scope, id);
    const chart = Chart.of(this);
    const document = { placeOf: (): string => this.node.path };
    const checked = validateOptions(
      { ...props, namespace: props.namespace ?? chart.namespace },
      CODE_KEYS,
      document,
    ) as OperatorProps;
    checkOptions(checked, document);
    for (const construct of constructsAmong(props.objects)) this.adopt(construct);
    const { objects: adopted, servers } = readConstructs(this.adopted);
    const loaded = manifestsAmong(props.objects, this.node.path);
    this.definition = {
      props: checked,
      loaded,
      adopted,
      servers,
      patches: readPatches(checked.patches),
      labels: chart.labels,
      perInstall: perInstallOf(checked, this.node.path),
    };
    this.base = runStages(this.definition);
    this.updateHandles();
    // Validation is the one step of a stock synth that runs after the app is complete and before objects are collected.
    this.node.addValidation({ validate: () => (this.refresh(), []) });
  }

  public get name(): string {
    return this.base.context.name;
  }

  public get namespace(): string {
    return this.base.context.namespace;
  }

  public get scope(): Scope {
    return this.base.context.scope;
  }

  /**
   * What was dropped or changed, and what may not work, apart from what `accept` lists. `writeOutputs` prints these;
   * a stock `app.synth()` does not.
   */
  public get warnings(): readonly Problem[] {
    const { warnings, options } = this.render();
    return notAccepted(warnings, options.accept);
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
    const edits = this.base.objects.flatMap((before) => {
      const handle = this.handles.get(identityOf(before))!;
      const after = this.holds(handle) ? handle.current() : undefined;
      return after === before ? [] : [{ before, after }];
    });
    if (!variant && edits.length === 0) return (this.unedited ??= runChecks(this.base));
    if (!variant) return runChecks(withEdits(this.base, edits));
    const { unchecked: _unchecked, ...install } = variant;
    if (!this.other || !equal(this.other.variant, install))
      this.other = { variant: install, staged: runStages(this.definition, install, this.base.context) };
    const { staged } = this.other;
    const warnings = [...staged.warnings];
    const carried = editsFor(staged, edits, this.base, (warning) => warnings.push(warning));
    return runChecks(withEdits({ ...staged, warnings }, carried), variant);
  }

  /**
   * Takes in the constructs that were made in this scope since the last look, and changes to those taken in before.
   * @internal
   */
  public refresh(): void {
    // Not `instanceof`, which cdk8s makes true for every ApiObject.
    for (const child of this.node.children) if (child.constructor !== ManifestObject) this.adopt(child);
    const { objects: adopted, servers } = readConstructs(this.adopted);
    if (equal(adopted, this.definition.adopted) && equal(servers, this.definition.servers)) return;
    const definition = { ...this.definition, adopted, servers };
    this.base = runStages(definition);
    this.unedited = this.other = undefined;
    this.definition = definition;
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
    const objects = new Map<string, Manifest>(this.base.objects.map((object) => [identityOf(object), object]));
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
