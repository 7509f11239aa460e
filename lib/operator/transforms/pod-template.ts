/** Applies `podTemplate` and `deployments`, and refuses a result that cannot run. */
import { listed, nearest, OpsynthError, type Warn } from '../../manifest/errors';
import {
  at,
  ensureObject,
  formatPath,
  isObject,
  objectAt,
  objectsAt,
  type JsonObject,
  type Path,
} from '../../manifest/json';
import { edited, isKind, nameOf, type Manifest } from '../../manifest/manifest';
import { containersOf, podLabelsOf, podSpecOf, podTemplateOf, selects, servesPodsOf } from '../../manifest/pods';
import { deploymentNamed, findManagerWorkload, requireManager } from '../infer';
import type { PodTemplatePatch } from '../options';
import type { Transform } from '../rendering';
import { strategicMerge } from './strategic-merge';

/** The fields of Kubernetes 1.34. Another is more likely a misspelling than a newer field, but may be either. */
const FIELDS = {
  metadata: 'annotations labels name namespace generateName finalizers ownerReferences creationTimestamp',
  pod: `activeDeadlineSeconds affinity automountServiceAccountToken containers dnsConfig dnsPolicy enableServiceLinks ephemeralContainers hostAliases
    hostIPC hostNetwork hostPID hostUsers hostname hostnameOverride imagePullSecrets initContainers nodeName nodeSelector os overhead preemptionPolicy priority
    priorityClassName readinessGates resourceClaims resources restartPolicy runtimeClassName schedulerName schedulingGates securityContext serviceAccount
    serviceAccountName setHostnameAsFQDN shareProcessNamespace subdomain terminationGracePeriodSeconds tolerations topologySpreadConstraints volumes`,
  container: `args command env envFrom image imagePullPolicy lifecycle livenessProbe name ports readinessProbe resizePolicy resources restartPolicy restartPolicyRules
    securityContext startupProbe stdin stdinOnce terminationMessagePath terminationMessagePolicy tty volumeDevices volumeMounts workingDir`,
};

export const withPodTemplates: Transform = (given, context) => {
  const { podTemplate, deployments = {} } = context.options;
  let objects = given;
  const change = (old: Manifest, patch: PodTemplatePatch | undefined, place: string, replicas?: number): void => {
    const patched = patch ? patchPodTemplate(old, patch, place, context.warn) : old;
    const orphan = objects.find(
      (object) => isKind(object, 'Service') && servesPodsOf(object, old) && !servesPodsOf(object, patched),
    );
    if (orphan)
      throw new OpsynthError(
        `${place}.metadata.labels`,
        `${nameOf(orphan)} would no longer select the pods`,
        'keep the labels of its selector',
      );
    const scaled =
      replicas === undefined ? patched : edited(patched, (copy) => (ensureObject(copy, 'spec').replicas = replicas));
    objects = objects.map((object) => (object === old ? scaled : object));
  };
  if (podTemplate && Object.keys(podTemplate).length > 0) {
    change(
      findManagerWorkload(objects, context) ?? requireManager(objects, context, 'podTemplate'),
      podTemplate,
      'podTemplate',
    );
  }
  for (const [name, options] of Object.entries(deployments)) {
    change(
      deploymentNamed(objects, name, context.namespace, 'deployments'),
      options.podTemplate,
      `deployments.${name}.podTemplate`,
      options.replicas,
    );
  }
  return objects;
};

export function patchPodTemplate(workload: Manifest, patch: PodTemplatePatch, place: string, warn: Warn): Manifest {
  checkPatch(patch as JsonObject, place, warn);
  const patched = edited(
    workload,
    (copy) => (ensureObject(copy, 'spec').template = strategicMerge(podTemplateOf(workload), patch, place)),
  );
  const selector = at(workload, 'spec', 'selector');
  if (selects(selector, podLabelsOf(workload)) && !selects(selector, podLabelsOf(patched))) {
    const keys = [
      ...Object.keys(objectAt(selector, 'matchLabels') ?? {}),
      ...objectsAt(selector, 'matchExpressions').map(({ key }) => String(key)),
    ];
    const cause = `the pods would no longer match the selector of ${nameOf(workload)}, which cannot change`;
    throw new OpsynthError(
      `${place}.metadata.labels`,
      cause,
      `leave ${listed(keys)} as ${keys.length > 1 ? 'they are' : 'it is'}`,
    );
  }
  checkContainers(workload, patched, place);
  return patched;
}

function checkContainers(old: Manifest, patched: Manifest, place: string): void {
  const names = containersOf(old).map(({ name }) => String(name));
  const volumes = new Set(
    [
      ...objectsAt(podSpecOf(patched), 'volumes'),
      ...objectsAt(patched, 'spec', 'volumeClaimTemplates').map((claim) => objectAt(claim, 'metadata')),
    ].map((one) => one?.name),
  );
  if (objectsAt(podSpecOf(patched), 'containers').length === 0)
    throw new OpsynthError(place, `${nameOf(old)} would have no container`, 'keep at least one');
  const seen = new Set<unknown>();
  for (const container of containersOf(patched)) {
    const name = String(container.name);
    if (seen.has(name))
      throw new OpsynthError(
        place,
        `'${name}' would be both a container and an init container`,
        `patch it in the list that ${nameOf(old)} has it in`,
      );
    seen.add(name);
    if (!container.image) {
      const near = names.includes(name) ? undefined : nearest(name, names);
      const remedy = `${near ? `did you mean '${near}'? ` : ''}give it an image to add it, or name one of ${listed(names)}`;
      throw new OpsynthError(
        place,
        names.includes(name) ? `container '${name}' would have no image` : `${nameOf(old)} has no container '${name}'`,
        remedy,
      );
    }
    const ports = objectsAt(container, 'ports')
      .map((port) => port.name)
      .filter(Boolean);
    const twice = ports.find((port, index) => ports.indexOf(port) !== index);
    if (twice)
      throw new OpsynthError(
        place,
        `container '${name}' would have two ports called '${String(twice)}'`,
        "ports merge by number: remove the old one with '$patch: delete'",
      );
    const mount = objectsAt(container, 'volumeMounts').find((one) => !volumes.has(one.name));
    if (mount)
      throw new OpsynthError(
        place,
        `container '${name}' would mount the volume '${String(mount.name)}', which the pod does not have`,
        'add it under spec.volumes',
      );
  }
}

/** Finds the slips that YAML invites: a misspelt field, a mapping for a list, a number where Kubernetes wants text. */
function checkPatch(patch: JsonObject, place: string, warn: Warn): void {
  const where = (path: Path): string => `${place}.${formatPath(path)}`;
  const checkKeys = (path: Path, known: string): void => {
    const fields = known.split(/\s+/);
    for (const key of Object.keys(objectAt(patch, ...path) ?? {}).filter(
      (one) => !fields.includes(one) && one !== '$patch',
    )) {
      const near = nearest(key, fields);
      warn({
        place: where([...path, key]),
        cause: 'Kubernetes 1.34 has no such field',
        remedy: near ? `did you mean '${near}'?` : 'check its name and its indentation',
      });
    }
  };
  const checkText = (path: Path): void => {
    const value = at(patch, ...path);
    if (value != null && typeof value !== 'string')
      throw new OpsynthError(where(path), 'Kubernetes wants text here', 'put the value in quotes');
  };
  const itemsAt = (path: Path): Path[] => {
    const list = at(patch, ...path) ?? [];
    if (!Array.isArray(list))
      throw new OpsynthError(where(path), 'Kubernetes wants a list here', "start each item with '- '");
    return list.map((_item, index) => [...path, index]);
  };
  checkKeys(['metadata'], FIELDS.metadata);
  checkKeys(['spec'], FIELDS.pod);
  for (const path of [
    ['metadata', 'labels'],
    ['metadata', 'annotations'],
    ['spec', 'nodeSelector'],
  ]) {
    const map = at(patch, ...path) ?? {};
    if (!isObject(map))
      throw new OpsynthError(where(path), 'Kubernetes wants a mapping here', "write 'key: value' lines");
    for (const key of Object.keys(map)) checkText([...path, key]);
  }
  for (const list of ['volumes', 'tolerations', 'imagePullSecrets']) itemsAt(['spec', list]);
  for (const container of [...itemsAt(['spec', 'containers']), ...itemsAt(['spec', 'initContainers'])]) {
    checkKeys(container, FIELDS.container);
    for (const variable of itemsAt([...container, 'env'])) checkText([...variable, 'value']);
    [...itemsAt([...container, 'args']), ...itemsAt([...container, 'command'])].forEach(checkText);
  }
}
