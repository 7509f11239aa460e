/**
 * The API server takes in CRDs, roles and policies a moment after it has stored them, in the order that they were
 * written. So each function here writes a marker of the same kind, and waits until that has its effect.
 */
import { randomUUID } from 'node:crypto';
import { nameOf, type Manifest } from '../../kube/object/manifest';
import { newBinding, newRole } from '../../kube/rbac/rules';
import { mayDo } from './access';
import { INSTALLER, type ApiClient } from './api';

const GROUP = 'verify.opsynth.invalid';

function newName(): string {
  return `marker${randomUUID().slice(0, 8)}`;
}

/** For an object of ours, which any server takes. */
export async function mustApply(api: ApiClient, object: Manifest): Promise<void> {
  const outcome = await api.apply(object);
  if (outcome.state !== 'accepted') throw new Error(`${nameOf(object)} was not accepted: ${JSON.stringify(outcome)}`);
}

export async function settleCrds(api: ApiClient): Promise<void> {
  const plural = newName();
  await mustApply(api, {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `${plural}.${GROUP}` },
    spec: {
      group: GROUP,
      scope: 'Cluster',
      names: { plural, kind: `K${plural}` },
      versions: [{ name: 'v1', served: true, storage: true, schema: { openAPIV3Schema: { type: 'object' } } }],
    },
  });
  await api.plane.until('the CRDs to be served', async () => {
    const { body } = await api.plane.request('GET', `/apis/${GROUP}/v1`);
    return JSON.stringify(body).includes(plural);
  });
}

export async function settleRoles(api: ApiClient): Promise<void> {
  const name = newName();
  for (const namespace of [undefined, 'default']) {
    const resource = namespace ?? 'cluster';
    const role = newRole(name, namespace, [{ apiGroups: [GROUP], resources: [resource], verbs: [name] }]);
    await mustApply(api, role);
    await mustApply(api, newBinding(name, namespace, { kind: role.kind, name }, [{ kind: 'User', name }]));
    const access = { group: GROUP, resource, verb: name, namespace };
    await api.plane.until('the roles to take effect', () => mayDo(api, { user: name, groups: [] }, access));
  }
}

export async function settlePolicies(api: ApiClient, apiVersion: string): Promise<void> {
  const name = newName();
  const rule = {
    apiGroups: [''],
    apiVersions: ['v1'],
    operations: ['CREATE'],
    resources: ['configmaps'],
    resourceNames: [name],
  };
  await mustApply(api, {
    apiVersion,
    kind: 'ValidatingAdmissionPolicy',
    metadata: { name },
    spec: { matchConstraints: { resourceRules: [rule] }, validations: [{ expression: 'false' }] },
  });
  await mustApply(api, {
    apiVersion,
    kind: 'ValidatingAdmissionPolicyBinding',
    metadata: { name },
    spec: { policyName: name, validationActions: ['Warn'] },
  });
  await api.plane.until('the admission policies to take effect', async () => {
    const outcome = await api.tryCreate({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name } }, INSTALLER);
    return outcome.state !== 'unknown' && outcome.warnings.some((warning) => warning.includes(name));
  });
}
