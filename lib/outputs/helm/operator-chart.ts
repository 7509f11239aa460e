/** The templates and values of everything but the CRDs. */
import { unique } from '../../base/json';
import type { Warn } from '../../diagnostics/warning';
import { groupKindOf, groupOf, nameOf, type Manifest } from '../../kube/object/manifest';
import { isBuiltInGroup } from '../../kube/schema/resources';
import { namespaceMarksOf, refusedAtFirst } from './cautions';
import { toChartFiles } from './chart-files';
import type { ChartDraft, ObjectDraft } from './draft';
import { operatorReadme, type Guide } from './guides';
import type { Names } from './names/names';
import { addOverrides } from './names/placeholders';
import type { HelmOptions } from './options';
import {
  callHelpers,
  KEPT_NAMESPACE,
  KEPT_NAMESPACE_TEMPLATE,
  warnOfMissingFiles,
  warnOfUndeclared,
  type HelmInputs,
} from './own-files';
import type { ChartFiles, Template } from './size/size';
import { guardAgainstNameClashes, templateOf } from './template/objects';
import { addDisruptionBudgets } from './values/disruption';
import { addEarlierValues } from './values/earlier';
import { addIssuerRef } from './values/issuer';
import { addOwnValues, bindOwnValues } from './values/own';
import { addScopeAndCrds, addSwitches } from './values/switches';
import { addAdminObjects } from './values/tenant';
import { valuesReadBy } from './values/values';
import { addWorkloadValues } from './values/workloads';

interface ChartInputs {
  readonly options: HelmOptions;
  readonly inputs: HelmInputs;
  readonly names: Names;
  /** The `group/Kind` of each of the operator's CRDs. */
  readonly ownKinds: ReadonlySet<string>;
  readonly pathOf: (object: Manifest) => string;
  readonly warn: Warn;
}

/** Writes the templates once, and gives a function that makes the chart of them, with the CRDs or without. */
export function operatorChart(
  chart: ChartDraft,
  given: readonly ObjectDraft[],
  { options, inputs, names, ownKinds, pathOf, warn }: ChartInputs,
): (crds: readonly ObjectDraft[], guide: Omit<Guide, 'earlier'>) => ChartFiles {
  chart.grantingValues = [...(inputs.templates?.values() ?? [])]
    .filter((text) => /\bRoleBinding\b/.test(text))
    .flatMap(valuesReadBy);
  const own = bindOwnValues(chart, given, options.values ?? {}, warn);
  const { accounts, added, workloads } = addWorkloadValues(chart, given);
  addSwitches(chart, [...given, ...added]);
  addIssuerRef(chart, given);
  const adminObjects = addAdminObjects(chart, given, accounts, names);
  guardAgainstNameClashes(chart, [...given, ...added]);
  const drafts = [...given, ...added, ...addDisruptionBudgets(workloads, given, chart)];
  const templates = drafts.map((draft, index): Template => {
    const isDefault = index < given.length && draft.forms[0]!.install === chart.installs[0];
    return {
      path: pathOf(draft.object),
      text: templateOf(chart, draft),
      rendered: isDefault ? draft.object : undefined,
    };
  });
  if (options.keepNamespace) templates.push({ path: KEPT_NAMESPACE, text: KEPT_NAMESPACE_TEMPLATE });
  callHelpers(chart, inputs.templates);
  warnOfMissingFiles(inputs, warn);
  addOverrides(chart);
  const more = {
    ...remarksOn(chart, given, ownKinds),
    adminObjects,
    readme: inputs.readme,
    managerName: nameOfManager(chart, given),
    hasOwnNames: Boolean(options.names ?? options.selectors),
  };
  const { values } = chart;
  return (crds, base) => {
    chart.values = values.copy();
    addScopeAndCrds(chart, [...drafts, ...crds], adminObjects.size > 0);
    addOwnValues(chart.values, own);
    warnOfUndeclared(chart, inputs.templates, warn);
    const guide = { ...base, ...more, earlier: addEarlierValues(chart, options) };
    return toChartFiles(chart, guide, operatorReadme(chart, guide), templates);
  };
}

function nameOfManager({ installs }: ChartDraft, drafts: readonly ObjectDraft[]): string | undefined {
  const name = installs[0]!.rendering.manager?.deployment;
  return drafts.find(({ object }) => object.kind === 'Deployment' && object.metadata.name === name)?.forms[0]!.tree
    .metadata.name;
}

function remarksOn(
  { installs }: ChartDraft,
  drafts: readonly ObjectDraft[],
  ownKinds: ReadonlySet<string>,
): Pick<Guide, 'instances' | 'refused' | 'needs' | 'namespaceMarks'> {
  const { rendering } = installs[0]!;
  const custom = drafts
    .map(({ object }) => object)
    .filter((object) => !isBuiltInGroup(groupOf(object)) || isOwn(object));
  function isOwn(object: Manifest): boolean {
    return ownKinds.has(groupKindOf(object));
  }
  return {
    instances: custom.filter(isOwn).map(nameOf),
    refused: refusedAtFirst(rendering).map(nameOf),
    needs: unique(custom.filter((object) => !isOwn(object)).map(groupOf)).sort(),
    namespaceMarks: namespaceMarksOf(rendering),
  };
}
