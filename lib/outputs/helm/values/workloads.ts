/** The values of Deployments, StatefulSets and DaemonSets. */
import { at, objectAt, objectsAt, setKey, unique, type JsonObject } from '../../../base/json';
import { groupOf, isKind, type Manifest } from '../../../kube/object/manifest';
import { containersOf, podLabelsOf, podSpecOf, podTemplateOf } from '../../../kube/workloads/pods';
import { mainContainerOf } from '../../../operator/pipeline/infer';
import { onOneLine } from '../../markdown';
import type { ChartDraft, ObjectDraft } from '../draft';
import { quoted } from '../template/marks';
import { Action, Block, isMapping, when } from '../template/tree';
import { addAccountValues, type Accounts, type Workload } from './accounts';
import { addContainerValues, type ContainerForm } from './containers';
import { COMMON_LABELS, extendList, extendMap, itemsOf, replaceable, sharedDefault } from './fields';
import { listOf, TEXT_MAP, type Section } from './values';
import { guardExtraSettings } from './watch';

const SECTIONS = new Map([
  ['Deployment', 'deployments'],
  ['StatefulSet', 'statefulSets'],
  ['DaemonSet', 'daemonSets'],
]);
const SELECTORS = new Map([
  ['NetworkPolicy', 'podSelector'],
  ['PodDisruptionBudget', 'selector'],
]);
/** Up to this many annotations stay in the workload's own template. */
const FEW = 3;

/** Puts values into the drafts' trees. `added` has the drafts of objects that only values can add. */
export function addWorkloadValues(
  chart: ChartDraft,
  drafts: readonly ObjectDraft[],
): { accounts: Accounts; added: ObjectDraft[]; workloads: Workload[] } {
  const workloads = workloadsAmong(chart, drafts);
  const result = addAccountValues(chart, workloads, drafts);
  const pairs = selectedPairs(drafts);
  for (const workload of workloads) {
    if (workload.section === chart.values) guardExtraSettings(chart, workload.draft, workload.main);
    addAllContainers(chart, workload);
    addPodValues(chart, workload);
    addPodMetadata(chart, workload, pairs);
  }
  return { ...result, workloads };
}

/** The workloads among the drafts, with the manager's first. */
function workloadsAmong({ values, installs, marks }: ChartDraft, drafts: readonly ObjectDraft[]): Workload[] {
  const {
    manager,
    grpcServers: [server],
  } = installs[0]!.rendering;
  const all = drafts.filter(
    ({ object, forms }) =>
      groupOf(object) === 'apps' && SECTIONS.has(object.kind) && forms.every(({ tree }) => podSpecOf(tree)),
  );
  const deployment = (name?: string, namespace?: string): ObjectDraft | undefined =>
    all.find(
      ({ object: { kind, metadata } }) =>
        kind === 'Deployment' && metadata.name === name && metadata.namespace === namespace,
    );
  const primary = deployment(manager?.deployment, marks.namespace);
  const host = deployment(server?.deployment, server?.namespace);
  return unique([...(primary ? [primary] : []), ...all]).map((draft): Workload => {
    const { kind, metadata } = draft.object;
    if (draft === primary) {
      return {
        draft,
        section: values,
        label: 'manager',
        main: manager!.container,
        server: draft === host ? server!.container : undefined,
      };
    }
    if (draft === host) {
      return {
        draft,
        section: values.section('grpcServer', 'The gRPC server and its pods.'),
        label: 'grpcServer',
        main: server!.container,
      };
    }
    const group = values.section(
      SECTIONS.get(kind)!,
      `The ${primary && kind === 'Deployment' ? 'other ' : ''}${kind}s, by name.`,
    );
    const name = onOneLine(marks.shown(metadata.name));
    const key = group.has(name) ? `${name}.${marks.shown(metadata.namespace ?? '')}` : name;
    return {
      draft,
      section: group.section(key),
      label: `${SECTIONS.get(kind)}.${key}`,
      main: mainContainerOf(draft.object)?.name,
    };
  });
}

function addAllContainers(chart: ChartDraft, { draft, section, label, main, server }: Workload): void {
  const byName = new Map<unknown, ContainerForm[]>();
  for (const form of draft.forms) {
    for (const container of containersOf(form.tree).filter(isMapping)) {
      byName.set(container.name, [...(byName.get(container.name) ?? []), { form, container }]);
    }
  }
  for (const [name, forms] of byName) {
    const key = onOneLine(chart.marks.shown(String(name)));
    if (name === main) addContainerValues(chart, section, forms, label);
    else if (name === server) {
      addContainerValues(
        chart,
        section.section('grpcServer', "The gRPC server's container, in the manager's pod."),
        forms,
        'grpcServer',
      );
    } else {
      addContainerValues(
        chart,
        section.section('containers', "The pod's other containers and init containers, by name.").section(key),
        forms,
        `${label}.${key}`,
      );
    }
  }
}

function addPodValues(chart: ChartDraft, { draft, section }: Workload): void {
  const trees = draft.forms.map(({ tree }) => tree);
  const specs = trees.map((tree) => objectAt(tree, 'spec')!);
  if (draft.object.kind !== 'DaemonSet') addReplicas(chart, section, specs);
  replaceable(chart, section, specs, 'strategy', {
    key: draft.object.kind === 'Deployment' ? 'strategy' : 'updateStrategy',
    about:
      'How old pods are replaced by new ones. To leave RollingUpdate in an installed release, Helm 4 needs --server-side=false.',
  });

  const pods = trees.map((tree) => podSpecOf(tree)!);
  replaceable(chart, section, pods, 'list', {
    key: 'imagePullSecrets',
    about: 'The Secrets to pull images with, each as {name: ...}.',
  });
  replaceable(chart, section, pods, 'mapping', {
    key: 'podSecurityContext',
    field: 'securityContext',
    about: "The pods' security context.",
  });
  replaceable(chart, section, pods, 'textMap', { key: 'nodeSelector', about: 'The labels that a node must have.' });
  replaceable(chart, section, pods, 'list', { key: 'tolerations', about: 'The taints that the pods tolerate.' });
  replaceable(chart, section, pods, 'mapping', {
    key: 'affinity',
    about: "The pods' affinity to nodes and to other pods.",
  });
  replaceable(chart, section, pods, 'list', {
    key: 'topologySpreadConstraints',
    about: 'How the pods spread over nodes and zones.',
  });
  replaceable(chart, section, pods, 'text', { key: 'priorityClassName', about: "The pods' PriorityClass." });
  replaceable(chart, section, pods, 'text', { key: 'dnsPolicy', about: "The pods' DNS policy." });
  replaceable(chart, section, pods, 'mapping', {
    key: 'dnsConfig',
    about: "The pods' name servers, search domains and DNS options.",
  });
  const volumes = section.add('volumes', {
    about: "Volumes to add to the pods' own.",
    default: [],
    schema: listOf('name'),
  });
  extendList(pods, 'volumes', volumes, itemsOf(chart, volumes));
}

function addPodMetadata(chart: ChartDraft, { draft, section, label }: Workload, pairs: ReadonlySet<string>): void {
  const fixed = selectedLabels(draft.forms[0]!.tree, pairs);
  const own = podLabelsOf(draft.forms[0]!.tree);
  // Repeating such a label is harmless, as a values file that is shared between charts may do.
  const properties = Object.fromEntries(
    fixed.map((key) => [key, chart.marks.within(String(own[key])) ? false : { enum: [own[key]] }]),
  );
  const adding = "to add to the pods, or to use in place of the pods' own.";
  const caveat = fixed.length > 0 ? ` Selectors use ${chart.marks.shown(fixed.join(', '))}, which cannot change.` : '';
  const labels = section.add('podLabels', {
    about: `Labels ${adding}${caveat}`,
    default: {},
    schema: { ...TEXT_MAP, properties },
  });
  const annotations = section.add('podAnnotations', { about: `Annotations ${adding}`, default: {}, schema: TEXT_MAP });
  // A bundle's pods have dozens of annotations, which read better below the workload than inside it.
  const define = `${chart.name}.${label}.annotations`;
  const merged = (): string =>
    chart.helpers.call('annotations', `(dict "own" (include ${quoted(define)} .) "extra" ${annotations})`);
  for (const { tree, defines } of draft.forms) {
    const template = podTemplateOf(tree)!;
    const metadata = { ...objectAt(template, 'metadata') };
    const texts = Object.values(objectAt(metadata, 'annotations') ?? {});
    const isBare = Object.keys(metadata).length === 0;
    if (texts.length > FEW && texts.every((text) => typeof text === 'string')) {
      setKey(defines, define, { annotations: metadata.annotations });
      metadata.annotations = when(`with ${merged()}`, new Block('.'));
    } else {
      extendMap(chart, [metadata], 'annotations', { extra: annotations });
    }
    extendMap(chart, [metadata], 'labels', { extra: labels, fixed, common: COMMON_LABELS });
    template.metadata = isBare
      ? when(`if or ${annotations} ${labels} ${COMMON_LABELS}`, metadata, template.metadata)
      : metadata;
  }
}

function addReplicas(chart: ChartDraft, section: Section, specs: readonly JsonObject[]): void {
  const shared = sharedDefault(specs, 'replicas', chart.marks);
  const moves = Number.isInteger(shared);
  const stays = !moves && specs.some((spec) => spec.replicas != null);
  const about = `The number of pods. With null, ${stays ? "the template's own is used" : 'it is left to Kubernetes or to an autoscaler'}.`;
  const count = section.add('replicaCount', {
    about,
    default: moves ? shared : null,
    schema: { type: ['integer', 'null'], minimum: 0, maximum: 2 ** 31 - 1 },
  });
  for (const spec of specs) {
    spec.replicas = when(
      `if not (kindIs "invalid" ${count})`,
      new Action(`int ${count}`),
      moves ? undefined : spec.replicas,
    );
  }
}

/** Each `namespace/key=value` by which a Service, a NetworkPolicy or a PodDisruptionBudget finds pods. */
function selectedPairs(drafts: readonly ObjectDraft[]): Set<string> {
  return new Set(
    drafts.flatMap(({ forms }) => {
      const object = forms[0]!.tree;
      const selector = isKind(object, 'Service')
        ? objectAt(object, 'spec', 'selector')
        : objectAt(object, 'spec', SELECTORS.get(object.kind) ?? '', 'matchLabels');
      return Object.entries(selector ?? {}).map(
        ([key, value]) => `${object.metadata.namespace}/${key}=${String(value)}`,
      );
    }),
  );
}

/** The labels of a workload's pods that it, or anything else, finds them by. */
function selectedLabels(workload: Manifest, pairs: ReadonlySet<string>): string[] {
  const selector = at(workload, 'spec', 'selector');
  const own = [
    ...Object.keys(objectAt(selector, 'matchLabels') ?? {}),
    ...objectsAt(selector, 'matchExpressions').map(({ key }) => key),
  ];
  const isSelected = ([key, value]: [string, unknown]): boolean =>
    own.includes(key) || pairs.has(`${workload.metadata.namespace}/${key}=${String(value)}`);
  return Object.entries(podLabelsOf(workload))
    .filter(isSelected)
    .map(([key]) => key)
    .sort();
}
