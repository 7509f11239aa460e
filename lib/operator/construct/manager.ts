/** The manager of an operator that is written from scratch, named as kubebuilder names it, and its variables. */
import { OpsynthError } from '../../base/errors';
import { clone, ensureList, ensureObject, isObject, objectsAt, type JsonObject } from '../../base/json';
import { validateAs } from '../../base/validate';
import { edited, type Manifest } from '../../kube/object/manifest';
import { DEFAULT_CONTAINER, podSpecOf, podTemplateOf } from '../../kube/workloads/pods';
import { findManagerWorkload, mainContainerOf, requireManager } from '../pipeline/infer';
import type { Transform } from '../pipeline/rendering';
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
      podMetadata: { annotations: { [DEFAULT_CONTAINER]: 'manager' } },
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
