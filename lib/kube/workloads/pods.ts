/** Finds the pods and containers in workloads. What these functions return is part of the object given, not a copy. */
import { groupBy, objectAt, objectsAt, stringAt, stringsAt, type JsonObject, type Path } from '../../base/json';
import { groupKindOf, type Manifest } from '../object/manifest';
import { LabelIndex, selects } from './selectors';

/** The annotation of a pod that names its main container. */
export const DEFAULT_CONTAINER = 'kubectl.kubernetes.io/default-container';

export { selects };

const TEMPLATE = ['spec', 'template'];
const TEMPLATE_PATHS = new Map<string, Path>([
  ['apps/Deployment', TEMPLATE],
  ['apps/StatefulSet', TEMPLATE],
  ['apps/DaemonSet', TEMPLATE],
  ['apps/ReplicaSet', TEMPLATE],
  ['/ReplicationController', TEMPLATE],
  ['batch/Job', TEMPLATE],
  ['batch/CronJob', ['spec', 'jobTemplate', ...TEMPLATE]],
  ['/Pod', []],
]);

export function podTemplatePathOf(manifest: Manifest): Path | undefined {
  return TEMPLATE_PATHS.get(groupKindOf(manifest));
}

/** The PodTemplateSpec of a workload; a Pod is its own. Undefined for any other object. */
export function podTemplateOf(manifest: Manifest): JsonObject | undefined {
  const path = podTemplatePathOf(manifest);
  return path && objectAt(manifest, ...path);
}

export function podSpecOf(manifest: Manifest): JsonObject | undefined {
  return objectAt(podTemplateOf(manifest), 'spec');
}

export function podLabelsOf(manifest: Manifest): JsonObject {
  return objectAt(podTemplateOf(manifest), 'metadata', 'labels') ?? {};
}

/** The containers of a workload, then its init containers. */
export function containersOf(manifest: Manifest): JsonObject[] {
  const spec = podSpecOf(manifest);
  return [...objectsAt(spec, 'containers'), ...objectsAt(spec, 'initContainers')];
}

/** The account that a workload's pods run as. */
export function serviceAccountOf(manifest: Manifest): string | undefined {
  const spec = podSpecOf(manifest);
  return spec && (stringAt(spec, 'serviceAccountName') || stringAt(spec, 'serviceAccount') || 'default');
}

/** A container's command, then its arguments. */
export function commandLineOf(container: JsonObject): string[] {
  return [...stringsAt(container, 'command'), ...stringsAt(container, 'args')];
}

/** Whether a Service sends its traffic to a workload's pods. */
export function servesPodsOf(service: Manifest, workload: Manifest): boolean {
  const matchLabels = objectAt(service, 'spec', 'selector') ?? {};
  const sameNamespace = service.metadata.namespace === workload.metadata.namespace;
  return sameNamespace && Object.keys(matchLabels).length > 0 && selects({ matchLabels }, podLabelsOf(workload));
}

/** The workloads among some objects, by the labels of their pods. */
export class Workloads {
  public readonly all: readonly Manifest[];
  private readonly byNamespace: Map<string, LabelIndex<Manifest>>;

  constructor(objects: readonly Manifest[]) {
    this.all = objects.filter(podSpecOf);
    const groups = groupBy(this.all, ({ metadata }) => metadata.namespace ?? '');
    this.byNamespace = new Map(
      [...groups].map(([namespace, group]) => [namespace, new LabelIndex(group, podLabelsOf)]),
    );
  }

  public selectedBy(selector: unknown, namespace: string | undefined): Manifest[] {
    return this.byNamespace.get(namespace ?? '')?.selectedBy(selector) ?? [];
  }

  /** Those to whose pods a Service sends its traffic. */
  public behind(service: Manifest): Manifest[] {
    const matchLabels = objectAt(service, 'spec', 'selector') ?? {};
    return Object.keys(matchLabels).length === 0 ? [] : this.selectedBy({ matchLabels }, service.metadata.namespace);
  }
}
