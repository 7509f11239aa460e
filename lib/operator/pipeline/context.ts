/** Decides what the stages need to know of one install: its namespace, scope, manager and name. */
import { atOption, OpsynthError } from '../../base/errors';
import { unique } from '../../base/json';
import type { Warn } from '../../diagnostics/warning';
import { isKind, type Manifest } from '../../kube/object/manifest';
import { fitName } from '../../kube/object/names';
import { Resources } from '../../kube/schema/resources';
import { podTemplateOf } from '../../kube/workloads/pods';
import { managerDeployment } from '../construct/manager';
import { rulesRoleName } from '../construct/permissions';
import type { Install, OperatorParts, OperatorProps } from '../construct/props';
import type { OperatorOptions, Scope } from '../options/options';
import { withoutExcluded } from '../stages/changes/exclude';
import { moveOptions } from '../stages/namespace/move';
import { inferScope } from '../stages/scope/scope';
import { findManager, findManagerWorkload, inferName, inferNamespace, inferVersion } from './infer';
import type { Context, Definition, Input, Staged, Variant } from './rendering';

type Placement = Install &
  Pick<Context, 'options' | 'sourceNamespace' | 'sourceScope' | 'sourceWatched' | 'scopeAsked'>;

export function makeContext(definition: Definition, variant: Variant, warn: Warn, builtInstall?: Staged): Context {
  const { props, loaded, adopted, added } = definition;
  const bundle = props.sourceInfo?.bundle;
  const given = [...loaded, ...adopted];
  // A construct's namespace says where the operator is only if the manager is a construct too.
  const telling = (props.manager ?? loaded.some(podTemplateOf)) ? loaded : given;
  const sourceNamespace =
    props.sourceInfo?.namespace ?? inferNamespace(telling, new Resources(given), props.primaryDeployment);
  const built =
    props.namespace ??
    sourceNamespace ??
    (isFromScratch(props) && props.name ? fitName(`${props.name}-system`) : 'default');
  // An address may name a Service that a stage makes.
  const among = [...given, ...(builtInstall?.objects.filter((object) => isKind(object, 'Service')) ?? [])];
  const moved = <T>(value: T): T => moveOptions(value, built, variant.namespace ?? built, among);
  const placement = placementOf(props, optionsFor(props, variant, built, moved), given, sourceNamespace, built);
  const { options, namespace, scope, watchNamespaces, keepClusterRules } = placement;

  const {
    objects: made,
    servers,
    hooks = [],
    ...madeParts
  } = definition.perInstall({ namespace, scope, watchNamespaces, keepClusterRules });
  const warnings = [...(props.warnings ?? []), ...(madeParts.warnings ?? [])];
  const parts = { ...props, manager: moved(props.manager), ...madeParts, warnings };
  // With no options, a source that gives no object its namespace stays so: `kubectl apply -n` may be meant to choose it.
  const placed =
    isPartlyPlaced(loaded, sourceNamespace) ||
    Boolean(options.namespace ?? options.grpcServer) ||
    placement.scopeAsked ||
    isFromScratch(props) ||
    Boolean(adopted.length || definition.servers.length || added?.grants.length || added?.hooks.length);
  const reissued = Boolean(options.certificates ?? bundle);
  const inputs: Input[] = [
    { objects: loaded, move: placed ? { from: sourceNamespace, among: given, reissued } : undefined },
    { objects: adopted, move: { from: built, among } },
    { objects: made, move: { from: namespace, among: made } },
    { objects: parts.manager ? [managerDeployment(requireName(props), namespace, parts.manager)] : [] },
  ];
  const objects = inputs.flatMap((input) => input.objects);
  const kept = withoutExcluded(objects, { options, sourceNamespace, builtNamespace: built });
  const identity = identify(kept, parts, props, sourceNamespace, built);
  return {
    ...placement,
    ...identity,
    builtNamespace: built,
    built: builtInstall,
    patches: definition.patches,
    inputs,
    parts,
    bundle,
    isChart: props.sourceInfo?.isChart,
    chartLabels: definition.labels,
    rulesRole: parts.rules && rulesRoleName(identity.name),
    servers: [...(options.grpcServer ? [options.grpcServer] : []), ...moved(definition.servers), ...servers],
    added: added && { ...added, env: moved(added.env), hooks: [...moved(added.hooks), ...hooks] },
    resources: new Resources([...objects, ...(added?.neighbours ?? [])]),
    records: { copies: [], nulls: new Map() },
    warn,
  };
}

/** Whether some objects are in the source's namespace, and others that need one have none, as charts often print them. */
function isPartlyPlaced(objects: readonly Manifest[], namespace: string | undefined): boolean {
  const resources = new Resources(objects);
  const given = objects.filter((object) => resources.isNamespaced(object)).map(({ metadata }) => metadata.namespace);
  return namespace !== undefined && given.includes(namespace) && !given.every(Boolean);
}

function isFromScratch({ manager, rules, perInstall }: OperatorProps): boolean {
  return Boolean(manager ?? rules ?? perInstall);
}

function placementOf(
  props: OperatorProps,
  options: OperatorOptions,
  given: readonly Manifest[],
  sourceNamespace: string | undefined,
  built: string,
): Placement {
  const bundle = props.sourceInfo?.bundle;
  const namespace = options.namespace ?? built;
  const { scope: sourceScope, watched } = isFromScratch(props)
    ? { scope: 'cluster' as const, watched: [] }
    : inferScope(given, bundle, sourceManagerOf(given, props, sourceNamespace), props.watch);
  const sourceWatched = unique(watched.map((one) => (one === '' || one === sourceNamespace ? namespace : one)));
  const install = installOf(options, namespace, sourceScope, sourceWatched, bundle !== undefined);
  const scopeAsked =
    options.scope !== undefined ||
    install.scope !== sourceScope ||
    Boolean(options.watch?.namespaces?.length || options.watch?.proxy);
  return { ...install, options, sourceNamespace, sourceScope, sourceWatched, scopeAsked };
}

function identify(
  objects: readonly Manifest[],
  parts: OperatorParts,
  props: OperatorProps,
  sourceNamespace: string | undefined,
  built: string,
): Pick<Context, 'manager' | 'name' | 'version'> {
  const namespace = sourceNamespace ?? built;
  const primary = props.primaryDeployment ?? (parts.manager && `${props.name}-controller-manager`);
  const manager = findManager(objects, namespace, primary, props.sourceInfo?.bundle?.package ?? props.name);
  return {
    manager,
    name: props.name ?? inferName(objects, manager, sourceNamespace),
    version: props.version ?? inferVersion(manager && findManagerWorkload(objects, { manager, namespace })),
  };
}

/** The options of another install. Where they mention the namespace that the operator is built for, that moves too. */
function optionsFor(props: OperatorProps, variant: Variant, built: string, moved: <T>(value: T) => T): OperatorOptions {
  const { podTemplate, allPods, deployments, grpcServer } = props;
  const namespace = variant.namespace ?? built;
  const watched =
    variant.scope === 'cluster'
      ? undefined
      : (variant.watchNamespaces ?? props.watch?.namespaces?.map((one) => (one === built ? namespace : one)));
  return {
    ...props,
    ...moved({ podTemplate, allPods, deployments, grpcServer }),
    namespace: variant.namespace ?? props.namespace,
    scope: variant.scope ?? props.scope,
    keepClusterRules: variant.keepClusterRules ?? props.keepClusterRules,
    certificates: variant.certificates ?? props.certificates,
    watch: { ...props.watch, namespaces: watched },
  };
}

function sourceManagerOf(objects: readonly Manifest[], props: OperatorProps, namespace = ''): Manifest | undefined {
  return findManagerWorkload(objects, {
    manager: findManager(objects, namespace, props.primaryDeployment, props.name),
    namespace,
  });
}

function installOf(
  options: OperatorOptions,
  namespace: string,
  sourceScope: Scope,
  sourceWatched: readonly string[],
  isBundle: boolean,
): Install {
  const watched = unique(options.watch?.namespaces ?? []);
  const scope = options.scope ?? (watched.length > 0 || options.watch?.proxy ? 'namespaced' : sourceScope);
  if (scope === 'cluster') {
    return { namespace, scope, watchNamespaces: [], keepClusterRules: options.keepClusterRules ?? false };
  }
  const keepClusterRules = options.keepClusterRules ?? (isBundle && options.scope === undefined);
  return {
    namespace,
    scope,
    watchNamespaces: [watched, sourceWatched].find(({ length }) => length > 0) ?? [namespace],
    keepClusterRules,
  };
}

function requireName({ name }: OperatorProps): string {
  if (name === undefined) {
    throw new OpsynthError(atOption('manager'), 'the operator has no name to give its Deployment', "set 'name'");
  }
  return name;
}
