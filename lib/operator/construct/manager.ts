/** The objects of an operator that is written from scratch. They are named as kubebuilder names them. */
import { clone, ensureObject, objectsAt } from '../../base/json';
import { edited, isKind, type Manifest } from '../../kube/object/manifest';
import { newBinding, newRole, type PolicyRule } from '../../kube/rbac/rules';
import { podSpecOf, podTemplateOf, serviceAccountOf } from '../../kube/workloads/pods';
import { requireManager } from '../pipeline/infer';
import type { Transform } from '../pipeline/rendering';
import { restrictedSecurityContext, withPlus } from './plus';
import type { ManagerProps } from './props';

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
          envVariables: Object.fromEntries(
            Object.entries(manager.env ?? {}).map(([key, value]) => [key, plus.EnvValue.fromValue(value)]),
          ),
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
    podTemplateOf(copy)!.spec = {
      containers: [
        {
          ...container,
          securityContext: restrictedSecurityContext(),
          resources: { requests: { cpu: '10m', memory: '64Mi' } },
        },
      ],
      securityContext: { runAsNonRoot: true, seccompProfile: { type: 'RuntimeDefault' } },
    };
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

/** Gives the manager an account of its own with a token, its rules across the cluster, and a Role for its lease. */
export const withPermissions: Transform = (objects, context) => {
  const { name, parts } = context;
  const { rules, leaderElection } = parts;
  if (!parts.manager && !rules && !leaderElection) return objects;
  const manager = requireManager(objects, context, 'rules');
  const { namespace } = manager.metadata;
  const account = serviceAccountOf(manager) === 'default' ? `${name}-controller-manager` : serviceAccountOf(manager)!;
  const grant = (stem: string, where: string | undefined, granted: readonly PolicyRule[]): Manifest[] => {
    const role = newRole(`${stem}-role`, where, clone(granted));
    const subjects = [{ kind: 'ServiceAccount', name: account, namespace }];
    return [role, newBinding(`${stem}-rolebinding`, where, { kind: role.kind, name: role.metadata.name }, subjects)];
  };
  const hasAccount = objects.some(
    (object) =>
      isKind(object, 'ServiceAccount') && object.metadata.name === account && object.metadata.namespace === namespace,
  );
  // cdk8s-plus turns the token off, on pods and on accounts. The pod's setting wins.
  const withToken = edited(manager, (copy) =>
    Object.assign(podSpecOf(copy)!, { serviceAccountName: account, automountServiceAccountToken: true }),
  );
  return [
    ...objects.map((object) => (object === manager ? withToken : object)),
    ...(hasAccount
      ? []
      : [
          withPlus(
            (plus, scope) =>
              new plus.k8s.KubeServiceAccount(scope, 'Account', { metadata: { name: account, namespace } }),
          ),
        ]),
    ...(rules ? grant(`${name}-manager`, undefined, rules) : []),
    ...((leaderElection ?? rules !== undefined) ? grant(`${name}-leader-election`, namespace, LEADER_ELECTION) : []),
  ];
};
