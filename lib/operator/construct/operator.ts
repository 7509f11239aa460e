import { Chart, DependencyGraph, type ApiObject } from 'cdk8s';
import type { IApiResource, IServiceAccount } from 'cdk8s-plus-28';
import { Construct, type IConstruct } from 'constructs';
import { OpsynthError, type Problem } from '../../base/errors';
import { notAccepted, type Acceptance } from '../../diagnostics/accept';
import type { WarningId } from '../../diagnostics/warning';
import type { PolicyRule } from '../../kube/rbac/rules';
import type { Scope } from '../options/options';
import type { PlainOperator } from '../pipeline/plain-operator';
import type { Rendering, Variant } from '../pipeline/rendering';
import { allIn, neighboursIn, readObject, requireValid } from './adopt';
import { inDependencyOrder, madeFor } from './dependencies';
import type { Verb } from './grants';
import { Handles } from './handles';
import type { EnvValue, OperatorProps } from './props';
import { ManagerAccount } from './service-account';
import { joinSynth, type ChartContent } from './stock-synth';
import { OperatorTree } from './tree';

/**
 * `Given` where it is among `Words`, or known only as a `string`, as in a list that was declared apart. Otherwise `Words`,
 * which the compiler's message then lists.
 */
type Known<Given extends string, Words extends string> = string extends Given
  ? Given
  : Given extends Words
    ? Given
    : Words;

/** The props whose words the compiler checks. A program that gives warnings of its own may accept any id. */
type Spelling<Verbs extends string, Ids extends string> = {
  readonly rules?: readonly (Omit<PolicyRule, 'verbs'> & { readonly verbs: readonly Known<Verbs, Verb>[] })[];
} & (
  | { readonly accept?: readonly (Omit<Acceptance, 'rule'> & { readonly rule: Known<Ids, WarningId> })[] }
  | Required<Pick<OperatorProps, 'warnings'>>
  | Required<Pick<OperatorProps, 'perInstall'>>
);

/**
 * A Kubernetes operator: its workloads, CRDs, RBAC and any further objects, in one namespace and one scope. It renders at
 * synth, so its parts can be made and changed in any order. It reads no file but those of `patches`.
 *
 * The type parameters are inferred from the props, and serve only to refuse a misspelt verb or warning id.
 */
export class Operator<Verbs extends string = string, Ids extends string = string> extends Construct {
  private readonly tree: OperatorTree;
  private readonly handles = new Handles(this);
  private account?: ManagerAccount;

  constructor(scope: Construct, id: string, props: OperatorProps & Spelling<Verbs, Ids>) {
    super(scope, id);
    this.tree = new OperatorTree(this, { ...props, namespace: props.namespace ?? Chart.of(this).namespace });
    for (const root of this.tree.roots) joinSynth(Chart.of(root), contentOf);
  }

  public get name(): string {
    return this.tree.name;
  }

  public get namespace(): string {
    return this.tree.namespace;
  }

  public get scope(): Scope {
    return this.tree.scope;
  }

  /** The manager's account, for cdk8s-plus: `secret.permissions.grantRead(operator.serviceAccount)`. */
  public get serviceAccount(): IServiceAccount {
    return (this.account ??= new ManagerAccount(this, 'ServiceAccount#', () => this.tree.account()));
  }

  /** What was dropped or changed, and what may not work, apart from what `accept` lists. A synth prints these. */
  public get warnings(): readonly Problem[] {
    return unaccepted(this.renderUnvalidated());
  }

  /** Every object that the operator has by now, each as `object` gives it. */
  public get apiObjects(): ApiObject[] {
    return this.handles.all(this.plain().base);
  }

  /** Lets the manager read, update and patch these resources, their status and their finalizers, wherever it watches. */
  public reconciles(...resources: IApiResource[]): void {
    for (const resource of resources) {
      this.tree.grant(['get', 'list', 'watch', 'update', 'patch'], resource);
      this.tree.grant(['get', 'update', 'patch'], resource, ['status', 'finalizers']);
    }
  }

  /** Lets the manager do this to resources wherever it watches; or to one object of cdk8s-plus, in that object's namespace. */
  public allow<Given extends string>(verbs: readonly Known<Given, Verb>[], ...resources: IApiResource[]): void {
    for (const resource of resources) this.tree.grant(verbs, resource);
  }

  /** Sets a variable in the manager's container, in place of any of that name. */
  public addEnv(name: string, value: EnvValue): void {
    this.tree.env[name] = value;
  }

  /**
   * One of the objects that the operator has by now: to read, to patch, or to remove with `node.tryRemoveChild`. Each
   * reaches every output.
   * @param namespace where several objects have this kind and name; by default the operator's
   */
  public object(kind: string, name: string, namespace?: string): ApiObject {
    return this.handles.find(this.plain().base, kind, name, namespace);
  }

  /**
   * All that the chart gives for this install, or for the same operator in another. The validations must pass.
   * @internal
   */
  public render(variant?: Variant): Rendering {
    const chart = Chart.of(this);
    const constructs = allIn([chart, ...this.tree.roots]);
    if (!variant) {
      requireValid(constructs);
      // It throws on a cycle.
      new DependencyGraph(chart.node);
    }
    const rendering = this.renderUnvalidated(variant);
    const objects = inDependencyOrder(rendering.objects, constructs, (one) => madeFor(one, this, rendering));
    return objects === rendering.objects ? rendering : { ...rendering, objects };
  }

  private renderUnvalidated(variant?: Variant): Rendering {
    const plain = this.plain();
    this.tree.checkAnswers(plain.base.context);
    return plain.render(variant, this.handles.editsOf(plain.base));
  }

  private plain(): PlainOperator {
    for (const one of allIn(this.tree.roots)) {
      if (Chart.isChart(one)) joinSynth(one, contentOf);
      if (one === this || !(one instanceof Operator)) continue;
      throw new OpsynthError(
        one.node.path,
        `it is a part of the Operator ${this.node.path}`,
        'give each a place of its own in a chart',
      );
    }
    return this.tree.plain(operatorsIn(Chart.of(this)));
  }
}

function unaccepted({ warnings, options }: Rendering): Problem[] {
  return notAccepted(warnings, options.accept);
}

function operatorsIn(chart: Chart): Operator[] {
  return chart.node.findAll().filter((one): one is Operator => one instanceof Operator && Chart.of(one) === chart);
}

function contentOf(chart: Chart): ReturnType<ChartContent> {
  const renderings = new Map<IConstruct, Rendering>(operatorsIn(chart).map((one) => [one, one.render()]));
  const all = [...renderings.values()];
  const objects = all.length > 0 ? all.flatMap((one) => one.objects) : neighboursIn(chart).flatMap(readObject);
  const made = (one: IConstruct): Rendering['objects'] => {
    const rendering = renderings.get(one);
    return rendering ? madeFor(one, one, rendering) : [];
  };
  return { objects: inDependencyOrder(objects, chart.node.findAll(), made), warnings: all.flatMap(unaccepted) };
}
