/** The `podDisruptionBudget` values of Deployments and StatefulSets. */
import { at, clone, objectAt, type JsonObject } from '../../../base/json';
import { isKind, type Manifest } from '../../../kube/object/manifest';
import { podLabelsOf } from '../../../kube/workloads/pods';
import { selects } from '../../../kube/workloads/selectors';
import type { ChartDraft, ObjectDraft } from '../draft';
import { Action, when } from '../template/tree';
import type { Workload } from './accounts';
import { flag, type Section } from './values';

const COUNT = { type: ['integer', 'string', 'null'], minimum: 0, pattern: '^[0-9]+%$' };

/** Gives a draft for each budget that the source does not have. The source's own belongs to the first workload that it selects. */
export function addDisruptionBudgets(
  workloads: readonly Workload[],
  drafts: readonly ObjectDraft[],
  chart: ChartDraft,
): ObjectDraft[] {
  const budgets = drafts.filter(({ object }) => isKind(object, 'PodDisruptionBudget'));
  const taken = new Set<ObjectDraft>();
  return workloads.flatMap(({ draft, section }) => {
    const { kind, metadata } = draft.object;
    const near = budgets.filter(({ object }) => object.metadata.namespace === metadata.namespace);
    const own = near.find(({ object }) => selects(at(object, 'spec', 'selector'), podLabelsOf(draft.object)));
    const isNameTaken = near.some(({ object }) => object.metadata.name === metadata.name);
    if (kind === 'DaemonSet' || (own ? taken.has(own) : isNameTaken)) return [];
    const budget = own ?? newBudget(draft);
    taken.add(budget);
    addValues(chart, section.section('podDisruptionBudget'), budget, own !== undefined);
    return own ? [] : [budget];
  });
}

function newBudget({ object, forms, conditions }: ObjectDraft): ObjectDraft {
  const budgetFor = ({ metadata: { name, namespace }, spec }: Manifest): Manifest => ({
    apiVersion: 'policy/v1',
    kind: 'PodDisruptionBudget',
    metadata: { name, namespace },
    spec: { maxUnavailable: 1, selector: clone(at(spec, 'selector')) },
  });
  return {
    object: budgetFor(object),
    forms: forms.map(({ install, source, tree }) => ({
      install,
      source: budgetFor(source),
      tree: budgetFor(tree),
      defines: {},
    })),
    conditions: [...conditions],
    prelude: [],
  };
}

function addValues({ marks }: ChartDraft, section: Section, budget: ObjectDraft, isOwn: boolean): void {
  budget.conditions.push(
    section.add('enabled', flag('Whether the chart makes a PodDisruptionBudget for the pods.', isOwn)),
  );
  const fallback = isOwn ? "the template's own limit is used" : 'one pod may be unavailable';
  const limits = [
    ['minAvailable', 'How many pods, or what percentage, must stay available.'],
    [
      'maxUnavailable',
      `How many pods, or what percentage, may be unavailable. Set at most one of the two; with neither, ${fallback}.`,
    ],
  ].map(([key, about]) => {
    const expression = section.add(key!, { about: about!, default: null, schema: COUNT });
    return { key: key!, expression, isSet: `not (kindIs "invalid" ${expression})` };
  });
  const both = marks.expression(
    'set only one of podDisruptionBudget.minAvailable and podDisruptionBudget.maxUnavailable',
  );
  budget.prelude.push(`if and ${limits.map(({ isSet }) => `(${isSet})`).join(' ')} }}{{ fail ${both} }}{{ end`);
  for (const { tree } of budget.forms) {
    const spec: JsonObject = objectAt(tree, 'spec')!;
    limits.forEach(({ key, expression, isSet }, index) => {
      const own =
        spec[key] === undefined ? undefined : when(`if kindIs "invalid" ${limits[1 - index]!.expression}`, spec[key]);
      spec[key] = when(`if ${isSet}`, new Action(`toJson ${expression}`), own);
    });
  }
}
