/** The values that say which objects a release holds. */
import { groupOf, isCrd, type Manifest } from '../../../kube/object/manifest';
import { isBinding, isRole } from '../../../kube/rbac/rules';
import type { ChartDraft, ObjectDraft } from '../draft';
import { isKept } from '../template/crds';
import { dependsOnScope } from '../template/objects';
import { flag, TEXT_MAP } from './values';

const MONITORS = ['ServiceMonitor', 'PodMonitor', 'PrometheusRule'];

const SCOPES: Readonly<Record<string, string>> = {
  cluster: "'cluster' manages every namespace.",
  namespaced:
    "'namespaced' has Roles in place of ClusterRoles, and narrows the watch setting and the webhooks to match.",
  '': 'Empty installs the operator as it was packaged.',
};

function isMonitor(object: Manifest): boolean {
  return groupOf(object) === 'monitoring.coreos.com' && MONITORS.includes(object.kind);
}

/** Every chart of an operator accepts `scope`, `crds` and the common labels, so that one command line or values file suits them all. */
export function addScopeAndCrds(chart: ChartDraft, drafts: readonly ObjectDraft[], hasAdminObjects = false): void {
  const scopes = chart.installs.map(({ scope }) => scope);
  const about = `What the operator manages. ${scopes.map((scope) => SCOPES[scope]).join(' ')}`;
  const idle = !dependsOnScope(chart, drafts) && !(hasAdminObjects && scopes.length > 1);
  chart.values.add('scope', { about, default: scopes[0], schema: { enum: scopes }, required: true, idle });

  for (const [key, what] of [
    ['commonLabels', 'Labels for every object and for the pods of its workloads'],
    ['commonAnnotations', 'Annotations for every object'],
  ] as const) {
    chart.values.add(key, {
      about: `${what}. One that is there already stays as it is.`,
      default: {},
      schema: TEXT_MAP,
    });
  }

  const crds = drafts.map(({ object }) => object).filter(isCrd);
  const section = chart.values.section('crds');
  const enabled =
    crds.length > 0
      ? 'Whether this release installs and upgrades the CRDs. Turn it off where something else owns them.'
      : "This chart holds no CRDs. Turn this off to install as a namespace's admin: see adminObjects.";
  section.add('enabled', flag(enabled, true, crds.length === 0 && !hasAdminObjects));
  const keep =
    "Whether the CRDs outlive the release. With false, 'helm uninstall' deletes them, and with them every one of their custom resources.";
  section.add('keep', flag(keep, true, !crds.some(isKept)));
}

export function addSwitches({ values }: ChartDraft, drafts: readonly ObjectDraft[]): void {
  const guard = (some: readonly ObjectDraft[], section: string, key: string, about: string): void => {
    const condition = values.section(section).add(key, flag(about, true, some.length === 0));
    for (const draft of some) draft.conditions.push(condition);
  };
  guard(
    drafts.filter(({ object }) => isRole(object) || isBinding(object)),
    'rbac',
    'create',
    'Whether the chart makes its roles and their bindings.',
  );
  const monitoring =
    "Whether the chart makes its ServiceMonitors, PodMonitors and PrometheusRules, which need the Prometheus Operator's CRDs.";
  guard(
    drafts.filter(({ object }) => isMonitor(object)),
    'monitoring',
    'enabled',
    monitoring,
  );
}
