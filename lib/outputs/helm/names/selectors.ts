/** Where a chart's selectors differ from the YAML's: those of an earlier chart, which cannot change, and those that Helm's label would break. */
import { atOption, OpsynthError } from '../../../base/errors';
import {
  ensureList,
  ensureObject,
  isObject,
  objectAt,
  objectsAt,
  setKey,
  stringsAt,
  unique,
  type JsonObject,
} from '../../../base/json';
import { isCrd, isKind, type Manifest } from '../../../kube/object/manifest';
import { podLabelsOf, podTemplateOf, servesPodsOf } from '../../../kube/workloads/pods';
import { selects } from '../../../kube/workloads/selectors';
import type { ChartDraft, ObjectDraft } from '../draft';
import { namesOf, requireDrafts } from '../targets';
import { withMarks } from './placeholders';

const PLACE = atOption('outputs', 'helm', 'selectors');
const VALUE = /^([a-zA-Z0-9]([\w.-]{0,61}[a-zA-Z0-9])?)?$/;
const KEY = /^([a-z0-9.-]+\/)?[a-zA-Z0-9]([\w.-]{0,61}[a-zA-Z0-9])?$/;
/** The fields in which a label selector chooses pods. */
const OF_PODS = new Set(['podSelector', 'labelSelector']);

/** A workload, with its pods' labels before and after. */
interface Pods {
  readonly workload: Manifest;
  readonly before: JsonObject;
  readonly after: JsonObject;
  readonly selector?: JsonObject;
}

/** Changes the drafts' trees. Pods keep their other labels, and whatever selected them still does. */
export function keepSelectors(
  chart: ChartDraft,
  drafts: readonly ObjectDraft[],
  selectors: Readonly<Record<string, Readonly<Record<string, string>>>> = {},
): void {
  const selecting = drafts.filter(({ object }) => isKind(object, 'Deployment', 'StatefulSet', 'DaemonSet'));
  const wanted = new Map<ObjectDraft, JsonObject>();
  for (const [pattern, labels] of Object.entries(selectors)) {
    const odd = Object.keys(labels).find((key) => !KEY.test(key));
    if (odd !== undefined || Object.keys(labels).length === 0) {
      const cause = odd === undefined ? `'${pattern}' has no labels` : `'${odd}' cannot be the key of a label`;
      throw new OpsynthError(PLACE, cause, "give the earlier chart's matchLabels");
    }
    const marked = Object.entries(labels).map(([key, text]) => [key, withMarks(chart, text, VALUE, PLACE)] as const);
    for (const draft of requireDrafts(chart, selecting, pattern, PLACE)) wanted.set(draft, Object.fromEntries(marked));
  }
  for (const install of wanted.size > 0 ? chart.installs : []) {
    const forms = drafts.flatMap((draft) =>
      draft.forms.filter((form) => form.install === install).map((form) => ({ ...form, selector: wanted.get(draft) })),
    );
    const pods = forms
      .filter(({ source }) => podTemplateOf(source))
      .map(({ source, selector }): Pods => {
        const before = podLabelsOf(source);
        return { workload: source, before, after: { ...before, ...selector }, selector };
      });
    for (const { source, tree, selector } of forms) {
      const near = pods.filter(({ workload }) => workload.metadata.namespace === source.metadata.namespace);
      if (isKind(source, 'Service')) updateService(chart, source, tree, near);
      for (const found of podSelectorsIn(tree)) updateSelector(chart, source, found, near);
      if (!selector) continue;
      objectAt(tree, 'spec')!.selector = { matchLabels: { ...selector } };
      Object.assign(ensureObject(podTemplateOf(tree)!, 'metadata', 'labels'), selector);
    }
  }
}

/** A Service of one workload takes its selector, so that it also reaches the earlier chart's pods during the upgrade. */
function updateService(chart: ChartDraft, source: Manifest, tree: Manifest, pods: readonly Pods[]): void {
  const [only, ...others] = pods.filter(({ workload }) => servesPodsOf(source, workload));
  const isExact =
    only?.selector && pods.every((one) => one === only || !selects({ matchLabels: only.selector }, one.after));
  if (isExact && others.length === 0) objectAt(tree, 'spec')!.selector = { ...only.selector };
  else updateSelector(chart, source, { matchLabels: objectAt(tree, 'spec', 'selector') }, pods);
}

function podSelectorsIn(tree: Manifest): JsonObject[] {
  const within = (node: unknown): JsonObject[] =>
    typeof node !== 'object' || node === null
      ? []
      : Object.entries(node).flatMap(([key, inner]) => (OF_PODS.has(key) && isObject(inner) ? [inner] : within(inner)));
  if (isCrd(tree)) return [];
  const own = ['PodDisruptionBudget', 'PodMonitor'].includes(tree.kind) && objectAt(tree, 'spec', 'selector');
  return own ? [own] : within(tree.spec);
}

/** Gives a selector the new values of the labels that it asks for. It may also ask for labels that pods get only when they run. */
function updateSelector(chart: ChartDraft, holder: Manifest, selector: JsonObject, pods: readonly Pods[]): void {
  const exact = objectAt(selector, 'matchLabels') ?? {};
  const chosen = pods.filter(({ before }) =>
    Object.keys(exact).every((key) => !Object.hasOwn(before, key) || before[key] === exact[key]),
  );
  for (const key of Object.keys(exact)) {
    const values = new Set(chosen.filter(({ before }) => Object.hasOwn(before, key)).map(({ after }) => after[key]));
    if (values.size > 1) {
      const cause = `${namesOf(chart, holder)[0]} selects the pods of several workloads by '${key}', which would differ between them`;
      throw new OpsynthError(PLACE, cause, 'give that label the same value in each');
    }
    for (const value of values) setKey(exact, key, value);
  }
  for (const requirement of objectsAt(selector, 'matchExpressions')) {
    const [key, values] = [String(requirement.key), stringsAt(requirement, 'values')];
    const added = pods.filter(({ before }) => values.includes(before[key] as string)).map(({ after }) => after[key]);
    if (added.length > 0) requirement.values = [...new Set([...values, ...added])];
  }
}

/** `helm install` sets this label to Helm on every object but pods, whereas `helm template` leaves the source's. */
const MANAGED_BY = 'app.kubernetes.io/managed-by';

/** Lets a ServiceMonitor or an aggregated role that finds the chart's objects by that label find them with either value. */
export function allowHelmAsManager(drafts: readonly ObjectDraft[]): void {
  for (const { tree, install } of drafts.flatMap(({ forms }) => forms)) {
    const isMonitor = tree.kind === 'ServiceMonitor';
    const selectors = isMonitor
      ? [objectAt(tree, 'spec', 'selector') ?? {}]
      : objectsAt(tree, 'aggregationRule', 'clusterRoleSelectors');
    for (const selector of selectors) {
      const isChosen = (object: Manifest): boolean =>
        isKind(object, isMonitor ? 'Service' : 'ClusterRole') && selects(selector, object.metadata.labels ?? {});
      if (!install.objects.some(isChosen)) continue;
      const exact = objectAt(selector, 'matchLabels') ?? {};
      if ((exact[MANAGED_BY] ?? 'Helm') !== 'Helm') {
        ensureList(selector, 'matchExpressions').push({ key: MANAGED_BY, operator: 'In', values: [exact[MANAGED_BY]] });
        delete exact[MANAGED_BY];
      }
      for (const requirement of objectsAt(selector, 'matchExpressions')) {
        if (requirement.key !== MANAGED_BY || requirement.operator !== 'In') continue;
        requirement.values = unique([...stringsAt(requirement, 'values'), 'Helm']);
      }
    }
  }
}
