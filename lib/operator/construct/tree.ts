/** Reads an operator's props, its constructs and the calls of its methods into a definition, as they are at that moment. */
import { ApiObject, Chart } from 'cdk8s';
import type { IApiResource } from 'cdk8s-plus-28';
import { Construct, type IConstruct } from 'constructs';
import { OpsynthError } from '../../base/errors';
import { clone, equal } from '../../base/json';
import { validateAs } from '../../base/validate';
import type { Manifest } from '../../kube/object/manifest';
import { podTemplateOf } from '../../kube/workloads/pods';
import type { CertificateProvider, Scope } from '../options/options';
import { makeContext } from '../pipeline/context';
import { findManagerWorkload } from '../pipeline/infer';
import { checkOperatorProps, PlainOperator } from '../pipeline/plain-operator';
import type { Context, Definition } from '../pipeline/rendering';
import { readPatches } from '../stages/changes/read-patches';
import {
  allIn,
  apiObjectsAmong,
  chooseManager,
  constructsAmong,
  hasChartsNamespace,
  includedAmong,
  manifestsAmong,
  neighboursIn,
  outlineOf,
  partsAmong,
  readerOf,
  readObject,
  requireValid,
} from './adopt';
import { checkVerbs, ruleOf } from './grants';
import { checkManager } from './manager';
import { claim, ownerOf, type Owner } from './owner';
import { accountOf } from './permissions';
import { scratchChart } from './plus';
import type { EnvValue, Grant, Install, OperatorProps } from './props';
import { checkedLater, ownResolversOf, resolveTokens } from './tokens';

/** A definition as data that can be compared. */
type Read = Omit<Definition, 'perInstall'>;

export class OperatorTree implements Owner {
  /** The operator, and the constructs among its `objects`. */
  public readonly roots: readonly IConstruct[];
  public readonly env: Record<string, EnvValue> = {};
  private readonly grants: { readonly rule: Grant['rule']; readonly resource: IApiResource }[] = [];
  /** The props, resolved and checked. */
  private readonly given: () => Pick<Definition, 'props' | 'loaded' | 'patches'>;
  /** What the program was told while the tree could still change it. */
  private readonly answers: [key: 'name' | 'namespace' | 'serviceAccount', value: string][] = [];
  private last?: { readonly read: Read; readonly plain: PlainOperator };
  /** Set while `perInstall` runs. */
  private install?: Install;
  private isReading = false;
  private isOutlining = false;

  constructor(
    private readonly operator: Construct,
    private readonly props: OperatorProps,
  ) {
    const place = operator.node.path;
    this.given = checkedLater(props, operator, (resolved) => {
      const { objects, ...checked } = checkOperatorProps(resolved, place);
      if (checked.manager) checkManager(checked.manager, place);
      checked.rules?.forEach((rule, index) => checkVerbs(rule.verbs, `${place}: rules[${index}]`));
      const [manager, rules] = clone([checked.manager, checked.rules] as const);
      return {
        props: { ...checked, manager, rules },
        loaded: manifestsAmong(objects, place),
        patches: readPatches(checked.patches),
      };
    });
    this.roots = [operator, ...constructsAmong(props.objects)];
    for (const root of this.roots) claim(root, this);
  }

  public get name(): string {
    return typeof this.props.name === 'string' ? this.props.name : this.answer('name', this.outline().name);
  }

  public get namespace(): string {
    const { namespace } = this.install ?? this.props;
    return typeof namespace === 'string' ? namespace : this.answer('namespace', this.outline().namespace);
  }

  public get scope(): Scope {
    const { scope } = this.install ?? this.props;
    return typeof scope === 'string' ? scope : this.outline().scope;
  }

  public get certificates(): CertificateProvider | undefined {
    return resolveTokens(this.props.certificates, this.operator);
  }

  public grant(verbs: readonly string[], resource: IApiResource, subresources?: readonly string[]): void {
    this.grants.push({ rule: ruleOf(verbs, resource, this.operator.node.path, subresources), resource });
  }

  /**
   * The operator as it is now. The stages run again only if something has changed.
   * @param operators those of its chart. The first takes the objects that belong to none.
   */
  public plain(operators: readonly IConstruct[]): PlainOperator {
    if (this.isReading) {
      throw new OpsynthError(
        this.operator.node.path,
        "a Lazy value or 'perInstall' asks for the operator's objects, which are made from it",
        "ask only for its 'name', 'namespace', 'scope' or 'serviceAccount'",
      );
    }
    this.isReading = true;
    try {
      const read = this.read(operators);
      if (this.last && equal(this.last.read, read)) return this.last.plain;
      const plain = new PlainOperator({ ...read, perInstall: (install) => this.perInstall(install) });
      this.last = { read, plain };
      return plain;
    } finally {
      this.isReading = false;
    }
  }

  /** The manager's account. */
  public account(): { name: string; namespace: string } {
    const context = this.outline();
    const objects = context.inputs.flatMap((input) => input.objects);
    const manager = findManagerWorkload(objects, context);
    // A construct keeps a namespace that it names itself.
    const own = context.inputs.some(
      ({ objects, move }) => move?.from === context.builtNamespace && objects.includes(manager!),
    );
    const named = own ? manager!.metadata.namespace : undefined;
    const isElsewhere = named && ![context.namespace, Chart.of(this.operator).namespace].includes(named);
    return {
      name: this.answer('serviceAccount', accountOf(objects, context)),
      namespace: isElsewhere ? named : this.namespace,
    };
  }

  /** Fails if a later statement has changed what the program was told, which it may have written into an object. */
  public checkAnswers(context: Context): void {
    const serviceAccount = accountOf(
      context.inputs.flatMap((input) => input.objects),
      context,
    );
    const settled = { name: context.name, namespace: context.namespace, serviceAccount };
    const [key, value] = this.answers.find(([one, told]) => settled[one] !== told) ?? [];
    if (!key) return;
    throw new OpsynthError(
      this.operator.node.path,
      `its ${key} was read as '${value}', and a later statement made it '${settled[key]}'`,
      key === 'serviceAccount' ? 'read its name after the manager is made' : `give the operator a '${key}'`,
    );
  }

  private answer(key: 'name' | 'namespace' | 'serviceAccount', value: string): string {
    if (!this.isReading && !this.isOutlining && !this.install) this.answers.push([key, value]);
    return value;
  }

  /** Which install this is. It can be asked while the tree is not complete, and from within a `Lazy`. */
  private outline(): Context {
    const { name, namespace, scope, watch, exclude, primaryDeployment, sourceInfo } = this.props;
    const { objects = [], manager, rules, leaderElection, perInstall } = this.props;
    const props: OperatorProps = {
      ...resolveTokens({ name, namespace, scope, watch, exclude, leaderElection }, this.operator),
      sourceInfo,
      manager: manager && { image: 'manager' },
      rules: (rules ?? perInstall) && [],
    };
    // Reading an object runs its Lazy values, and one of these may be what asks.
    const isNested = this.isOutlining;
    this.isOutlining = true;
    try {
      const loaded = isNested ? [] : manifestsAmong(resolveTokens(objects, this.operator), this.operator.node.path);
      const members = manager ? [] : apiObjectsAmong(allIn(this.roots));
      const isMade = [...loaded, ...members].some(({ metadata }) => metadata.name === primaryDeployment);
      const { isPublished, ...sorted } = this.sort(
        isMade ? { ...props, primaryDeployment } : props,
        loaded,
        members,
        (member) => outlineOf(member, !isNested),
      );
      const added = { grants: [], env: {}, hooks: [], neighbours: [], sharesChart: false, isPublished };
      const definition = { ...sorted, added, servers: [], patches: [], labels: {} };
      const mayCall = !isNested && !this.install && !manager;
      const made = (install: Install): ReturnType<Definition['perInstall']> =>
        mayCall ? this.perInstall(install) : { objects: [], servers: [] };
      return makeContext({ ...definition, perInstall: made }, {}, () => {});
    } finally {
      this.isOutlining = isNested;
    }
  }

  private read(operators: readonly IConstruct[]): Read {
    const { props, loaded, patches } = this.given();
    const [chart, constructs] = [Chart.of(this.operator), allIn(this.roots)];
    const members = apiObjectsAmong(constructs);
    const beside = operators[0] === this.operator ? neighboursIn(chart) : [];
    const read = readerOf(members, beside, props.namespace);
    const { isPublished, ...sorted } = this.sort(props, loaded, members, read);
    const { servers, hooks } = partsAmong(constructs);
    const env = resolveTokens(this.env, this.operator);
    validateAs('Env', env, { placeOf: () => `${this.operator.node.path}: addEnv` });
    const grants = this.grants.map(({ rule, resource }) => ({ rule, object: this.placeOf(resource) }));
    const neighbours = beside.flatMap(read);
    const added = { grants, env, hooks, neighbours, sharesChart: operators.length > 1, isPublished };
    return { ...sorted, added, servers, patches, labels: resolveTokens(chart.labels, this.operator) };
  }

  /** Tells someone's published operator from what is written here, and completes the props to match. */
  private sort(
    props: OperatorProps,
    given: readonly Manifest[],
    members: readonly ApiObject[],
    read: (member: ApiObject) => Manifest[],
  ): Pick<Definition, 'props' | 'loaded' | 'adopted'> & { isPublished: boolean } {
    const hasManager = props.manager !== undefined || given.some(podTemplateOf);
    const included = hasManager ? [] : includedAmong(members);
    const isPublished = !(props.manager ?? props.rules ?? props.perInstall) && (hasManager || included.length > 0);
    // The `namespace` prop moves an included operator as it does a loaded one. A chart's namespace does not, as in cdk8s.
    const moving = new Set(props.namespace === Chart.of(this.operator).namespace ? [] : included);
    const adopted = members.filter((member) => !moving.has(member)).flatMap(read);
    const rules = props.rules ?? (this.grants.length > 0 && !isPublished ? [] : undefined);
    const chooses = rules && !hasManager && included.length === 0 && !props.primaryDeployment;
    const primaryDeployment = chooses
      ? chooseManager(adopted, props.name, this.operator.node.path)
      : props.primaryDeployment;
    return {
      props: { ...props, rules, primaryDeployment },
      loaded: [...given, ...[...moving].flatMap(read)],
      adopted,
      isPublished,
    };
  }

  /** Where a resource is, if it is one object of cdk8s-plus. */
  private placeOf(resource: IApiResource): Grant['object'] {
    if (!resource.resourceName || !Construct.isConstruct(resource)) return undefined;
    const object = resource.node.defaultChild;
    if (!ApiObject.isApiObject(object)) return {};
    const { metadata } = object as ApiObject;
    return ownerOf(resource) === this && hasChartsNamespace(object as ApiObject)
      ? {}
      : { namespace: metadata.namespace };
  }

  private perInstall(install: Install): ReturnType<Definition['perInstall']> {
    if (!this.props.perInstall) return { objects: [], servers: [] };
    const scope = scratchChart(ownResolversOf(this.operator));
    claim(scope, this);
    this.install = install;
    try {
      const parts = resolveTokens(this.props.perInstall(scope, install), scope);
      const constructs = allIn([scope, ...constructsAmong(parts.objects)]);
      requireValid(constructs);
      const plain = manifestsAmong(parts.objects, this.operator.node.path);
      const objects = [...plain, ...apiObjectsAmong(constructs).flatMap(readObject)];
      return { ...parts, objects, ...partsAmong(constructs) };
    } finally {
      this.install = undefined;
    }
  }
}
