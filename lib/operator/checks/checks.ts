/** Warns of what will not work on a current cluster, or without something that the output does not hold. */
import { at, listAt, objectAt, objectsAt, stringAt } from '../../base/json';
import { listed, nearest } from '../../base/words';
import { formatImage } from '../../kube/image-reference';
import { clientConfigsOf, groupOf, isCrd, isKind, nameOf, type Manifest } from '../../kube/manifest';
import { containersOf, podSpecOf, serviceAccountOf } from '../../kube/pods';
import { BUILT_IN_RESOURCES, isBuiltInGroup, resourceOfCrd } from '../../kube/resources';
import { findManagerWorkload, mainImageOf } from '../infer';
import type { Context } from '../rendering';

/** The Kubernetes release that stopped serving an API version, or one kind in it. */
const REMOVED_IN: Readonly<Record<string, string>> = {
  'apps/v1beta1': '1.16',
  'apps/v1beta2': '1.16',
  'extensions/v1beta1': '1.22',
  'admissionregistration.k8s.io/v1beta1 MutatingWebhookConfiguration': '1.22',
  'admissionregistration.k8s.io/v1beta1 ValidatingWebhookConfiguration': '1.22',
  'apiextensions.k8s.io/v1beta1': '1.22',
  'apiregistration.k8s.io/v1beta1': '1.22',
  'networking.k8s.io/v1beta1 Ingress': '1.22',
  'rbac.authorization.k8s.io/v1beta1': '1.22',
  'rbac.authorization.k8s.io/v1alpha1': '1.22',
  'scheduling.k8s.io/v1beta1': '1.22',
  'storage.k8s.io/v1beta1 StorageClass': '1.22',
  'storage.k8s.io/v1beta1 CSIDriver': '1.22',
  'batch/v1beta1': '1.25',
  'policy/v1beta1': '1.25',
  'autoscaling/v2beta1': '1.25',
  'autoscaling/v2beta2': '1.26',
  'flowcontrol.apiserver.k8s.io/v1beta1': '1.26',
  'flowcontrol.apiserver.k8s.io/v1beta2': '1.29',
  'flowcontrol.apiserver.k8s.io/v1beta3': '1.32',
};

type Check = (objects: readonly Manifest[], context: Context) => void;

function removedIn({ apiVersion, kind }: Manifest): string | undefined {
  return stringAt(REMOVED_IN, apiVersion) ?? stringAt(REMOVED_IN, `${apiVersion} ${kind}`);
}

const removedApis: Check = (objects, { warn }) => {
  for (const object of objects.filter(removedIn)) {
    const cause = `Kubernetes ${removedIn(object)} and later refuse ${object.apiVersion}`;
    warn({ place: nameOf(object), cause, remedy: 'use a newer release of the operator, or convert the object' });
  }
};

const unknownKinds: Check = (objects, { resources, warn }) => {
  for (const object of objects.filter((one) => isBuiltInGroup(groupOf(one)) && !resources.of(one) && !removedIn(one))) {
    const elsewhere = BUILT_IN_RESOURCES.find(({ kind }) => kind === object.kind);
    const near = nearest(
      object.kind,
      BUILT_IN_RESOURCES.filter(({ group }) => group === groupOf(object)).map(({ kind }) => kind),
    );
    const remedy = elsewhere
      ? `its API group is '${elsewhere.group}'`
      : near
        ? `did you mean ${near}?`
        : 'check its kind and apiVersion';
    warn({ place: nameOf(object), cause: `Kubernetes 1.34 has no such kind in ${object.apiVersion}`, remedy });
  }
};

/** The slips of quoting that YAML invites, in the fields where they are most often made. */
const mistypedFields: Check = (objects, { warn }) => {
  for (const object of objects.filter((one) => podSpecOf(one) ?? isKind(one, 'Service', 'ConfigMap'))) {
    const containers = containersOf(object);
    const ports = [
      ...objectsAt(object, 'spec', 'ports'),
      ...containers.flatMap((container) => objectsAt(container, 'ports')),
    ];
    const numbers = [
      ['replicas', at(object, 'spec', 'replicas')],
      ...ports.map((port) => ['a port', port.port ?? port.containerPort]),
    ];
    const texts = [
      ...Object.entries(objectAt(object, 'data') ?? {}).map(([key, value]) => [`data.${key}`, value]),
      ...containers
        .flatMap((container) => objectsAt(container, 'env'))
        .map(({ name, value }) => [`the variable ${String(name)}`, value]),
      ...containers.flatMap((container) => listAt(container, 'args')).map((word) => ['an argument', word]),
    ];
    const place = nameOf(object);
    for (const [field] of numbers.filter(([, value]) => typeof value === 'string')) {
      warn({
        place,
        cause: `${String(field)} is text, and the API server wants a number`,
        remedy: 'remove the quotes',
      });
    }
    for (const [field] of texts.filter(([, value]) => value != null && typeof value !== 'string')) {
      warn({ place, cause: `${String(field)} is not text, as the API server wants`, remedy: 'put it in quotes' });
    }
  }
};

const foreignKinds: Check = (objects, { warn }) => {
  const own = new Set(
    objects
      .filter(isCrd)
      .map(resourceOfCrd)
      .map(({ group, kind }) => `${group}/${kind}`),
  );
  const foreign = new Map<string, string[]>();
  for (const object of objects) {
    const group = groupOf(object);
    if (isBuiltInGroup(group) || own.has(`${group}/${object.kind}`) || removedIn(object)) continue;
    if (!foreign.has(group)) foreign.set(group, []);
    foreign.get(group)!.push(nameOf(object));
  }
  for (const [group, names] of foreign) {
    const remedy =
      group === 'cert-manager.io'
        ? 'install cert-manager first'
        : group.endsWith('openshift.io')
          ? 'they exist only on OpenShift'
          : 'install their project first';
    warn({ place: listed(names, 3), cause: `the CRDs of ${group} are needed, and are not in the output`, remedy });
  }
};

const danglingReferences: Check = (objects, { warn, namespace }) => {
  const present = new Set(
    objects
      .filter((object) => isKind(object, 'Service', 'ServiceAccount'))
      .map(({ kind, metadata }) => `${kind}/${metadata.namespace ?? namespace}/${metadata.name}`),
  );
  const hasWorkloads = objects.some(podSpecOf);
  for (const object of objects) {
    const account = serviceAccountOf(object);
    const needed = [
      ...(account && account !== 'default'
        ? [`ServiceAccount/${object.metadata.namespace ?? namespace}/${account}`]
        : []),
      ...(hasWorkloads ? clientConfigsOf(object) : []).flatMap((config) => {
        const service = objectAt(config, 'service');
        return service ? [`Service/${stringAt(service, 'namespace') ?? namespace}/${String(service.name)}`] : [];
      }),
    ];
    for (const name of needed.filter((one) => !present.has(one))) {
      warn({
        place: nameOf(object),
        cause: `it needs ${name}, which is not in the output`,
        remedy: 'add it to the source, unless the operator or something else creates it',
      });
    }
  }
};

/** What is easy to forget at a release: the manager's image, which is set apart from the version. */
const staleImage: Check = (objects, context) => {
  const { options, bundle, warn } = context;
  const workload = findManagerWorkload(objects, context);
  const image = mainImageOf(workload);
  const version = options.version?.replace(/^v/, '');
  const release = (text = ''): string | undefined => /^v?(\d+\.\d+\.\d+)/.exec(text)?.[1];
  if (bundle && version !== undefined && version !== bundle.version.replace(/^v/, '')) {
    const cause = `it only relabels ${bundle.name} as ${version}`;
    warn({ place: 'version', cause, remedy: "to install another release, change 'source'" });
  }
  if (!workload || !image) return;
  const remedy = `set it with 'images: {replace: {${formatImage({ host: image.host, path: image.path })}: IMAGE}}'`;
  if (formatImage(image) === 'controller:latest') {
    warn({ place: nameOf(workload), cause: "its image is kubebuilder's placeholder, controller:latest", remedy });
  } else if (!bundle && release(version) && release(image.tag) && release(version) !== release(image.tag)) {
    const cause = `the version is ${version}, and the manager's image has the tag ${image.tag}`;
    warn({ place: nameOf(workload), cause, remedy: `if this release has an image of its own, ${remedy}` });
  }
};

export function runChecks(objects: readonly Manifest[], context: Context): void {
  for (const check of [removedApis, unknownKinds, mistypedFields, foreignKinds, danglingReferences, staleImage]) {
    check(objects, context);
  }
}
