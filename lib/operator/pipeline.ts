/** From a definition to the objects of one install. */
import { OpsynthError, formatProblem, type Problem } from '../base/errors';
import { unique } from '../base/json';
import { edited, type Manifest } from '../kube/manifest';
import { fitName } from '../kube/names';
import { inApplyOrder } from '../kube/order';
import { withoutRepeats } from '../kube/read';
import { Resources } from '../kube/resources';
import { checkFields } from './checks/fields';
import { checkNeededCrds, checkRemovedApis, checkUnknownKinds } from './checks/kinds';
import { checkMirror } from './checks/mirror';
import { checkReferences } from './checks/references';
import { checkRelease } from './checks/release';
import { guardGrpcServers } from './grpc/guard';
import { placeOfServer, withGrpcServers } from './grpc/objects';
import { findManager, findManagerWorkload, inferName, inferNamespace, inferVersion, requireManager } from './infer';
import { managerDeployment, rulesRoleName, withPermissions } from './manager';
import type { OperatorOptions, Scope } from './options';
import type { Install, OperatorParts, OperatorProps } from './props';
import { withWatchProxy } from './proxy/sidecar';
import type { Check, Context, Definition, Rendering, Transform, Variant } from './rendering';
import { withCertificates } from './stages/certificates';
import { withChosenCrds } from './stages/crds';
import { withHygiene, withoutStrayNamespaces } from './stages/hygiene';
import { withImages } from './stages/images';
import { moveNamespace, movePodTemplates } from './stages/namespace/move';
import { withNamespaceObject } from './stages/namespace/object';
import { withPodTemplates } from './stages/pods/pod-template';
import { withProvenance } from './stages/provenance';
import { withoutAbsentGrants } from './stages/scope/absent-grants';
import { inferScope, withScope } from './stages/scope/scope';

/** In order. Pod templates come after all that adds containers, and images after them, so that each reaches every container. */
const TRANSFORMS: readonly Transform[] = [
  withoutStrayNamespaces,
  withChosenCrds,
  withCertificates,
  withScope,
  withoutAbsentGrants,
  withWatchProxy,
  withGrpcServers,
  withPodTemplates,
  guardGrpcServers,
  withImages,
  withNamespaceObject,
  withProvenance,
  withHygiene,
];

const CHECKS: readonly Check[] = [
  checkRemovedApis,
  checkUnknownKinds,
  checkFields,
  checkNeededCrds,
  checkReferences,
  checkRelease,
  checkMirror,
];

const CLUSTER_WIDE = { scope: 'cluster', watched: [] as string[] } as const;

export function render(definition: Definition, variant: Variant = {}): Rendering {
  const { props, loaded } = definition;
  const bundle = props.sourceInfo?.bundle;
  const warnings = new Map<string, Problem>();
  const warn = (problem: Problem): void => void warnings.set(formatProblem(problem), problem);
  const given = [...loaded, ...definition.adopted];
  const fromScratch = Boolean(props.manager ?? props.rules ?? props.perInstall);

  const sourceNamespace =
    props.sourceInfo?.namespace ?? inferNamespace(given, new Resources(given), props.primaryDeployment);
  const home =
    props.namespace ?? sourceNamespace ?? (fromScratch && props.name ? fitName(`${props.name}-system`) : 'default');
  const options = optionsFor(props, variant, home, given);
  const to = options.namespace ?? home;
  const { scope: sourceScope, watched } = fromScratch
    ? CLUSTER_WIDE
    : inferScope(given, bundle, sourceManagerOf(given, props, sourceNamespace), props.watch);
  const sourceWatched = unique(watched.map((one) => (one === '' || one === sourceNamespace ? to : one)));
  const install = installOf(options, to, sourceScope, sourceWatched, bundle !== undefined);
  const scopeAsked =
    options.scope !== undefined ||
    install.scope !== sourceScope ||
    Boolean(options.watch?.namespaces?.length || options.watch?.proxy);

  const { objects: made, servers: madeServers, ...madeParts } = definition.perInstall(install);
  const parts: OperatorParts = { ...props, ...madeParts };
  for (const problem of [...(props.warnings ?? []), ...(madeParts.warnings ?? [])]) warn(problem);
  const resources = new Resources([...given, ...made]);
  // With no options, objects that have no namespace stay so: `kubectl apply -n` may be meant to choose it.
  const placed =
    options.namespace !== undefined ||
    scopeAsked ||
    fromScratch ||
    options.grpcServer !== undefined ||
    definition.adopted.length > 0;
  let objects: readonly Manifest[] = [
    ...(placed
      ? moveNamespace(loaded, {
          from: sourceNamespace,
          to,
          among: given,
          resources,
          warn,
          reissued: Boolean(options.certificates ?? bundle),
        })
      : loaded),
    ...moveNamespace(definition.adopted, { from: home, to, among: given, resources, warn }),
    ...moveNamespace(made, { from: to, to, among: made, resources, warn }),
  ];
  if (parts.manager) objects = [...objects, managerDeployment(requireName(props), to, parts.manager)];

  const primary = props.primaryDeployment ?? (parts.manager && `${props.name}-controller-manager`);
  const manager = findManager(objects, to, primary, bundle?.package ?? props.name);
  const name = props.name ?? inferName(objects, manager, sourceNamespace);
  const version =
    props.version ?? inferVersion(manager && requireManager(objects, { manager, namespace: to }, 'version'));
  if (parts.manager || parts.rules || parts.leaderElection) {
    objects = withPermissions(objects, requireManager(objects, { manager, namespace: to }, 'rules'), name, parts);
  }

  const servers = [...(options.grpcServer ? [options.grpcServer] : []), ...definition.servers, ...madeServers];
  const rulesRole = parts.rules && rulesRoleName(name);
  const context: Context = {
    ...install,
    name,
    options,
    sourceNamespace,
    sourceScope,
    sourceWatched,
    scopeAsked,
    rulesRole,
    bundle,
    manager,
    servers,
    resources,
    warn,
  };
  objects = withoutRepeats(objects);
  for (const transform of TRANSFORMS) objects = transform(objects, context);
  objects = inApplyOrder(withoutRepeats(withLabels(objects, definition.labels)));
  for (const check of CHECKS) check(objects, context);
  const grpcServers = servers.map((server) => placeOfServer(server, context));
  return {
    ...install,
    name,
    version,
    objects,
    warnings: [...warnings.values()],
    options,
    manager,
    grpcServers,
    bundle,
  };
}

/** The options of a variant. Where they mention the operator's own namespace, that moves too. */
function optionsFor(props: OperatorProps, variant: Variant, home: string, among: readonly Manifest[]): OperatorOptions {
  const namespace = variant.namespace ?? home;
  const watched =
    variant.scope === 'cluster'
      ? undefined
      : (variant.watchNamespaces ?? props.watch?.namespaces?.map((one) => (one === home ? namespace : one)));
  return {
    ...(namespace === home ? props : movePodTemplates(props, home, namespace, among)),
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
    throw new OpsynthError('manager', 'the operator has no name to give its Deployment', "set 'name'");
  }
  return name;
}

function withLabels(objects: readonly Manifest[], labels: Readonly<Record<string, string>>): readonly Manifest[] {
  if (Object.keys(labels).length === 0) return objects;
  return objects.map((object) =>
    edited(object, ({ metadata }) => (metadata.labels = { ...labels, ...metadata.labels })),
  );
}
