/** The objects of an operator that is written from scratch. They are named as kubebuilder names them. */
import { OpsynthError } from '../../base/errors';
import { clone, ensureList, ensureObject, groupBy, isObject, objectsAt, type JsonObject } from '../../base/json';
import { validateAs } from '../../base/validate';
import { edited, isKind, type Manifest } from '../../kube/object/manifest';
import { isBinding, newBinding, newRole, subjectsOf, type PolicyRule } from '../../kube/rbac/rules';
import { podSpecOf, podTemplateOf, serviceAccountOf } from '../../kube/workloads/pods';
import { findManagerWorkload, mainContainerOf, requireManager } from '../pipeline/infer';
import type { Context, Transform } from '../pipeline/rendering';
import { restrictedSecurityContext, withPlus } from './plus';
import type { Env, ManagerProps } from './props';

export function checkManager(manager: ManagerProps, place: string): void {
  validateAs('ManagerProps', manager, { placeOf: () => place }, ['manager']);
  const loose = manager.volumeMounts?.find((mount) => !manager.volumes?.some(({ name }) => name === mount.name));
  if (loose) {
    throw new OpsynthError(
      place,
      `the manager mounts the volume '${loose.name}', which it does not have`,
      "add it under 'manager.volumes'",
    );
  }
}

function variablesOf(env: Env): JsonObject[] {
  return Object.entries(env).map(([name, value]) => ({
    name,
    ...(typeof value === 'string' ? { value } : clone(value)),
  }));
}

const LEADER_ELECTION: readonly PolicyRule[] = [
  {
    apiGroups: ['coordination.k8s.io'],
    resources: ['leases'],
    verbs: ['get', 'list', 'watch', 'create', 'update', 'patch', 'delete'],
  },
  { apiGroups: [''], resources: ['events'], verbs: ['create', 'patch'] },
];

export function managerDeployment(name: string, namespace: string, manager: ManagerProps): Manifest {
  const selector = manager.selector ?? { 'app.kubernetes.io/name': name, 'control-plane': 'controller-manager' };
  const labels = { 'app.kubernetes.io/name': name, ...selector };
  const { healthPort } = manager;
  const env = variablesOf(manager.env ?? {});
  const ports = Object.entries(manager.ports ?? {}).map(([portName, number]) => ({ name: portName, number }));
  if (healthPort && !ports.some(({ number }) => number === healthPort)) {
    ports.push({ name: 'health', number: healthPort });
  }
  const deployment = withPlus((plus, scope) => {
    const built = new plus.Deployment(scope, 'Manager', {
      metadata: { name: `${name}-controller-manager`, namespace, labels },
      podMetadata: { annotations: { 'kubectl.kubernetes.io/default-container': 'manager' } },
      replicas: 1,
      select: false,
      strategy: manager.strategy === 'Recreate' ? plus.DeploymentStrategy.recreate() : undefined,
      containers: [
        {
          name: 'manager',
          image: manager.image,
          imagePullPolicy: plus.ImagePullPolicy.IF_NOT_PRESENT,
          command: manager.command && [...manager.command],
          args: manager.args && [...manager.args],
          ports,
          resources: {},
          liveness: healthPort ? plus.Probe.fromHttpGet('/healthz', { port: healthPort }) : undefined,
          readiness: healthPort ? plus.Probe.fromHttpGet('/readyz', { port: healthPort }) : undefined,
        },
      ],
    });
    built.select(plus.LabelSelector.of({ labels: selector }));
    return built;
  });
  return edited(deployment, (copy) => {
    // cdk8s-plus labels every pod with a hash of its construct path, and writes out defaults that the server would give anyway.
    ensureObject(podTemplateOf(copy)!, 'metadata').labels = labels;
    const [container] = objectsAt(podSpecOf(copy), 'containers');
    const { replicas, selector: labelSelector, strategy, template } = ensureObject(copy, 'spec');
    podTemplateOf(copy)!.spec = clone({
      containers: [
        {
          ...container,
          securityContext: restrictedSecurityContext(),
          env: env.length > 0 ? env : undefined,
          envFrom: manager.envFrom,
          resources: manager.resources ?? { requests: { cpu: '10m', memory: '64Mi' } },
          volumeMounts: manager.volumeMounts,
        },
      ],
      securityContext: { runAsNonRoot: true, seccompProfile: { type: 'RuntimeDefault' } },
      volumes: manager.volumes,
    });
    copy.spec = {
      replicas,
      selector: labelSelector,
      template,
      ...(manager.strategy === 'Recreate' ? { strategy } : {}),
    };
  });
}

export function rulesRoleName(name: string): string {
  return `${name}-manager-role`;
}

/** The account that the manager runs as. One that is written in code does not share the namespace's default account. */
export function accountOf(objects: readonly Manifest[], context: Context): string {
  const manager = findManagerWorkload(objects, context);
  const account = (manager && serviceAccountOf(manager)) ?? 'default';
  return account === 'default' && !context.added?.isPublished ? `${context.name}-controller-manager` : account;
}

/** Gives the manager what `rules` and `allow` ask for: roles, a Role for its lease, and an account with a token. */
export const withPermissions: Transform = (objects, context) => {
  const { parts, added } = context;
  const account = accountOf(objects, context);
  const isAsked = Boolean(parts.manager ?? parts.rules) || parts.leaderElection || added?.grants.length;
  const isBound = (): boolean =>
    [...objects, ...(added?.neighbours ?? [])]
      .filter(isBinding)
      .some((binding) => subjectsOf(binding).some(({ kind, name }) => kind === 'ServiceAccount' && name === account));
  if (!isAsked && !(added && !added.isPublished && context.manager && isBound())) return objects;

  const manager = requireManager(objects, context, parts.rules?.length ? 'rules' : 'allow');
  const { namespace = context.namespace } = manager.metadata;
  const roles = rolesOf(account, namespace, context);
  if (added?.isPublished && !parts.leaderElection) return [...objects, ...roles];
  // cdk8s-plus turns the token off, on pods and on accounts. The pod's setting wins.
  const withToken = edited(manager, (copy) =>
    Object.assign(podSpecOf(copy)!, { serviceAccountName: account, automountServiceAccountToken: true }),
  );
  const hasAccount =
    (!isAsked && serviceAccountOf(manager) === account) ||
    [...objects, ...(added?.neighbours ?? [])].some(
      (object) =>
        isKind(object, 'ServiceAccount') &&
        object.metadata.name === account &&
        [namespace, context.builtNamespace].includes(object.metadata.namespace ?? namespace),
    );
  const made = hasAccount ? [] : [{ apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name: account, namespace } }];
  return [...objects.map((object) => (object === manager ? withToken : object)), ...made, ...roles];
};

function rolesOf(account: string, home: string, context: Context): Manifest[] {
  const { name, parts, added, resources, builtNamespace } = context;
  const { rules, leaderElection = rules !== undefined } = parts;
  const grant = (stem: string, namespace: string | undefined, granted: readonly PolicyRule[]): Manifest[] => {
    const role = newRole(`${name}-${stem}-role`, namespace, clone(granted));
    const subjects = [{ kind: 'ServiceAccount', name: account, namespace: home }];
    const roleRef = { kind: role.kind, name: role.metadata.name };
    return [role, newBinding(`${name}-${stem}-rolebinding`, namespace, roleRef, subjects)];
  };
  // A ClusterRole would give every object of that name, in any namespace.
  const byNamespace = groupBy(added?.grants ?? [], ({ rule, object }) => {
    if (!object || resources.named(rule.apiGroups![0]!, rule.resources![0]!)?.namespaced === false) return '';
    return object.namespace === undefined || object.namespace === builtNamespace ? home : object.namespace;
  });
  const rulesIn = (namespace: string): PolicyRule[] => byNamespace.get(namespace)?.map(({ rule }) => rule) ?? [];
  const wide = [...(rules ?? []), ...rulesIn('')];
  // A later stage turns ClusterRoles into Roles, unless the source is namespaced of its own accord.
  const staysNarrow = context.scope === 'namespaced' && !context.scopeAsked && !context.bundle;
  return [
    ...(wide.length === 0 && (!rules || byNamespace.size > 0)
      ? []
      : staysNarrow
        ? context.watchNamespaces
        : [undefined]
    ).flatMap((namespace) => grant(rules ? 'manager' : 'added', namespace, wide)),
    ...[...byNamespace.keys()].filter(Boolean).flatMap((namespace) => grant('objects', namespace, rulesIn(namespace))),
    ...(leaderElection ? grant('leader-election', home, LEADER_ELECTION) : []),
  ];
}

/** Sets the variables of `addEnv`. */
export const withEnv: Transform = (objects, context) => {
  const variables = variablesOf(context.added?.env ?? {});
  if (variables.length === 0) return objects;
  const manager = findManagerWorkload(objects, context) ?? requireManager(objects, context, 'addEnv');
  const changed = edited(manager, (copy) => {
    const env = ensureList(mainContainerOf(copy)!, 'env');
    for (const variable of variables) {
      // In its old place, since a later variable may refer to it.
      const index = env.findIndex((one) => isObject(one) && one.name === variable.name);
      env[index === -1 ? env.length : index] = variable;
    }
  });
  return objects.map((object) => (object === manager ? changed : object));
};
