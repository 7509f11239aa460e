/** What can be told about an operator from its objects. */
import { atOption, OpsynthError } from '../../base/errors';
import { compareText, objectsAt, stringAt, type JsonObject, type Path } from '../../base/json';
import { choiceAmong, listed } from '../../base/words';
import { parseImage, type ImageReference } from '../../kube/images/image-reference';
import { clientConfigsOf, groupOf, isCrd, isKind, type Manifest } from '../../kube/object/manifest';
import { toDnsLabel } from '../../kube/object/names';
import { isBinding } from '../../kube/rbac/rules';
import { referencesOf, Targets } from '../../kube/references/references';
import type { Resources } from '../../kube/schema/resources';
import { DEFAULT_CONTAINER, podSpecOf, podTemplateOf } from '../../kube/workloads/pods';
import type { ContainerPlace, Context } from './rendering';

function commonest(items: readonly (string | undefined)[]): string | undefined {
  const counts = new Map<string, number>();
  for (const item of items) if (item) counts.set(item, (counts.get(item) ?? 0) + 1);
  return [...counts].sort((a, b) => b[1] - a[1] || compareText(a[0], b[0]))[0]?.[0];
}

/** The namespace that some objects are written for. Where they have none, the one that their references to each other give. */
export function inferNamespace(
  objects: readonly Manifest[],
  resources: Resources,
  primary: string | undefined,
): string | undefined {
  const workloads = objects.filter(podTemplateOf);
  const manager = workloads.length > 0 ? inferPrimary(workloads, primary) : undefined;
  const targets = new Targets(objects);
  const declared = objects.filter((object) => isKind(object, 'Namespace')).map(({ metadata }) => metadata.name);
  const referred = (): string | undefined =>
    commonest(
      objects.flatMap((object) =>
        referencesOf(object).map((reference) => {
          const target = reference.certainty === 'certain' ? targets.of(reference) : undefined;
          if (podTemplateOf(object)) return target?.metadata.namespace;
          const counts = isBinding(object)
            ? target && reference.kind === 'ServiceAccount'
            : clientConfigsOf(object).length > 0;
          return counts ? reference.namespace : undefined;
        }),
      ),
    );
  const namespaceOf = (some: readonly Manifest[]): string | undefined =>
    commonest(some.map(({ metadata }) => metadata.namespace));
  if (workloads.length > 0) {
    return manager?.metadata.namespace || (namespaceOf(workloads) ?? referred() ?? commonest(declared));
  }
  return (
    namespaceOf(objects.filter((object) => resources.isNamespaced(object) !== false)) ??
    commonest(declared) ??
    referred()
  );
}

/** The only Deployment, or the only one that is named as managers are. */
function inferPrimary(objects: readonly Manifest[], preferred: string | undefined): Manifest | undefined {
  const deployments = objects.filter((object) => isKind(object, 'Deployment'));
  if (deployments.length <= 1) return deployments[0];
  const signs = [
    (name: string): boolean => name === preferred,
    (name: string): boolean => name.endsWith('controller-manager'),
    (name: string): boolean => name === `${preferred}-operator`,
    (name: string): boolean => /(^|-)operator$/.test(name),
    (name: string): boolean => /(^|-)(controller|manager)$/.test(name),
  ];
  const matching = signs
    .map((sign) => deployments.filter(({ metadata }) => sign(metadata.name)))
    .find((found) => found.length > 0);
  return matching?.length === 1 ? matching[0] : undefined;
}

/** The container that `kubectl logs` would show, else the one named as kubebuilder does, else the first that is no metrics proxy. */
export function mainContainerOf(workload: Manifest): JsonObject | undefined {
  const containers = objectsAt(podSpecOf(workload), 'containers');
  const marked = stringAt(podTemplateOf(workload), 'metadata', 'annotations', DEFAULT_CONTAINER);
  return (
    containers.find(({ name }) => name === marked) ??
    containers.find(({ name }) => name === 'manager') ??
    containers.find(({ name }) => !String(name).includes('proxy')) ??
    containers[0]
  );
}

export function mainImageOf(workload: Manifest | undefined): ImageReference | undefined {
  return parseImage(stringAt(workload && mainContainerOf(workload), 'image') ?? '');
}

function deploymentNames(objects: readonly Manifest[]): string[] {
  return objects
    .filter((object) => isKind(object, 'Deployment'))
    .map(({ metadata }) => metadata.name)
    .sort();
}

/** The Deployment that an option names; the one in `namespace` where several have that name. */
export function requireDeployment(
  objects: readonly Manifest[],
  name: string,
  namespace: string,
  ...option: Path
): Manifest {
  const found = objects.filter((object) => isKind(object, 'Deployment') && object.metadata.name === name);
  if (found[0]) return found.find(({ metadata }) => metadata.namespace === namespace) ?? found[0];
  const names = deploymentNames(objects);
  const remedy = choiceAmong(name, names, 'the source has no Deployment');
  throw new OpsynthError(atOption(...option), `there is no Deployment '${name}'`, remedy);
}

export function findManager(
  objects: readonly Manifest[],
  namespace: string,
  named: string | undefined,
  packageName: string | undefined,
): ContainerPlace | undefined {
  const deployment = named
    ? requireDeployment(objects, named, namespace, 'primaryDeployment')
    : inferPrimary(objects, packageName);
  const container = deployment && stringAt(mainContainerOf(deployment), 'name');
  return deployment && container !== undefined ? { deployment: deployment.metadata.name, container } : undefined;
}

/** The manager's Deployment; or, in an operator that has none, its one StatefulSet or DaemonSet. */
export function findManagerWorkload(
  objects: readonly Manifest[],
  { manager, namespace }: Pick<Context, 'manager' | 'namespace'>,
): Manifest | undefined {
  if (manager) return requireDeployment(objects, manager.deployment, namespace, 'primaryDeployment');
  const [only, another] = objects.filter((object) => groupOf(object) === 'apps' && podSpecOf(object));
  return another ? undefined : only;
}

/** The manager's Deployment, for an option that cannot do without it. */
export function requireManager(
  objects: readonly Manifest[],
  { manager, namespace, added }: Pick<Context, 'manager' | 'namespace' | 'added'>,
  ...option: Path
): Manifest {
  if (manager) return requireDeployment(objects, manager.deployment, namespace, ...option);
  const names = deploymentNames(objects);
  if (names.length === 0) {
    throw new OpsynthError(
      atOption(...option),
      'it applies to the manager, and there is no Deployment',
      added
        ? "give the operator a 'manager', or make a Deployment with the operator as its scope"
        : 'add one to the source, or remove the option',
    );
  }
  const remedy = `set 'primaryDeployment' (or --primary-deployment) to one of ${listed(names, 20)}`;
  throw new OpsynthError(
    atOption(...option),
    'it applies to the manager, which cannot be told from the other Deployments',
    remedy,
  );
}

export function inferName(
  objects: readonly Manifest[],
  manager: ContainerPlace | undefined,
  namespace: string | undefined,
): string {
  const workload = findManagerWorkload(objects, { manager, namespace: '' });
  const telling = (name?: string): string | undefined =>
    name?.replace(/-?controller-manager$/, '').replace(/^(controller|manager|operator|deployment)$/, '');
  const own = telling(workload?.metadata.name);
  const labelled = [workload, workload && podTemplateOf(workload)]
    .flatMap((holder) =>
      ['name', 'part-of'].map((key) => stringAt(holder, 'metadata', 'labels', `app.kubernetes.io/${key}`)),
    )
    .map(telling)
    .find(Boolean);
  const group = commonest(objects.filter(isCrd).map((crd) => stringAt(crd, 'spec', 'group')));
  const home =
    namespace?.endsWith('-system') && namespace !== 'kube-system' ? namespace.slice(0, -'-system'.length) : undefined;
  return toDnsLabel(own || home || labelled || group || '') || 'operator';
}

/** A semantic version from the manager's label or image tag. */
export function inferVersion(deployment: Manifest | undefined): string | undefined {
  const candidates = [
    stringAt(deployment, 'metadata', 'labels', 'app.kubernetes.io/version'),
    mainImageOf(deployment)?.tag,
  ];
  return candidates
    .map(
      (text) =>
        /^v?((?:0|[1-9]\d*)(?:\.(?:0|[1-9]\d*)){2}(?:-[\da-zA-Z-]+(?:\.[\da-zA-Z-]+)*)?)$/.exec(text ?? '')?.[1],
    )
    .find(Boolean);
}
