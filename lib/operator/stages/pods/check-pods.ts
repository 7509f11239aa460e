/** Refuses a change to a workload that the API server would refuse, or after which its pods could not run. */
import { OpsynthError, within, type Place } from '../../../base/errors';
import { at, objectAt, objectsAt } from '../../../base/json';
import { didYouMean, isTypoOf, listed, nearest } from '../../../base/words';
import type { Warn } from '../../../diagnostics/warning';
import { nameOf, type Manifest } from '../../../kube/object/manifest';
import { KUBERNETES_VERSION } from '../../../kube/schema/built-in-types';
import { patchFaultsOf } from '../../../kube/schema/field-faults';
import { containersOf, podLabelsOf, podSpecOf } from '../../../kube/workloads/pods';
import { selects } from '../../../kube/workloads/selectors';

/** An unknown name that is no misspelling may be that of a newer Kubernetes, and so can be accepted. `checkFields` stops at an unknown field. */
export function checkPodFields(patch: unknown, option: string | Place, warn: Warn): void {
  for (const fault of patchFaultsOf(patch, 'core.v1.PodTemplateSpec')) {
    const place = within(option, ...fault.path);
    if ('wanted' in fault) throw new OpsynthError(place, `Kubernetes wants ${fault.wanted} here`, fault.patchRemedy);
    const name = fault.value ?? String(fault.path.at(-1));
    const cause = `Kubernetes ${KUBERNETES_VERSION} has no ${fault.value ? `value '${name}' here` : 'such field'}`;
    const meant = fault.known.find((one) => isTypoOf(name, one));
    if (meant) throw new OpsynthError(place, cause, `did you mean '${meant}'?`);
    const remedy = didYouMean(name, fault.known) ?? 'check it, and its indentation';
    warn({ id: 'pod-field-unknown', stops: fault.value !== undefined, ...place, cause, remedy });
  }
}

export function checkPods(workload: Manifest, patched: Manifest, place: string | Place, warn: Warn): void {
  const selector = at(patched, 'spec', 'selector');
  if (selects(at(workload, 'spec', 'selector'), podLabelsOf(workload)) && !selects(selector, podLabelsOf(patched))) {
    const keys = [
      ...Object.keys(objectAt(selector, 'matchLabels') ?? {}),
      ...objectsAt(selector, 'matchExpressions').map(({ key }) => String(key)),
    ];
    const cause = `the pods would no longer match the selector of ${nameOf(workload)}, which cannot change`;
    throw new OpsynthError(
      within(place, 'metadata', 'labels'),
      cause,
      `leave ${listed(keys)} as ${keys.length > 1 ? 'they are' : 'it is'}`,
    );
  }
  checkContainers(workload, patched, place, warn);
}

function checkContainers(old: Manifest, patched: Manifest, place: string | Place, warn: Warn): void {
  const names = containersOf(old).map(({ name }) => String(name));
  const volumes = new Set(
    [
      ...objectsAt(podSpecOf(patched), 'volumes'),
      ...objectsAt(patched, 'spec', 'volumeClaimTemplates').map((claim) => objectAt(claim, 'metadata')),
    ].map((one) => one?.name),
  );
  if (objectsAt(podSpecOf(patched), 'containers').length === 0) {
    throw new OpsynthError(place, `${nameOf(old)} would have no container`, 'keep at least one');
  }
  const seen = new Set<unknown>();
  for (const container of containersOf(patched)) {
    const name = String(container.name);
    if (seen.has(name)) {
      throw new OpsynthError(
        place,
        `'${name}' would be both a container and an init container`,
        `patch it in the list that ${nameOf(old)} has it in`,
      );
    }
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
    const meant = names.includes(name) ? undefined : names.find((one) => isTypoOf(name, one));
    if (meant) {
      const cause = `it adds a container '${name}', and leaves '${meant}' as it is`;
      warn({
        id: 'container-name-similar',
        ...within(place),
        cause,
        remedy: 'correct the name, unless a further container is meant',
      });
    }
    const ports = objectsAt(container, 'ports')
      .map((port) => port.name)
      .filter(Boolean);
    const twice = ports.find((port, index) => ports.indexOf(port) !== index);
    if (twice) {
      throw new OpsynthError(
        place,
        `container '${name}' would have two ports called '${String(twice)}'`,
        "ports merge by number: remove the old one with '$patch: delete'",
      );
    }
    const mount = objectsAt(container, 'volumeMounts').find((one) => !volumes.has(one.name));
    if (mount) {
      throw new OpsynthError(
        place,
        `container '${name}' would mount the volume '${String(mount.name)}', which the pod does not have`,
        'add it under spec.volumes',
      );
    }
  }
}
