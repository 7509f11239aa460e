/** What the API server's answer says about one object of an install. */
import { at, canonicalJson, formatPath, objectsAt, type JsonObject } from '../../base/json';
import { groupKindOf, isKind, type Manifest } from '../../kube/object/manifest';
import { asStored } from '../../kube/object/stored';
import type { PolicyRule } from '../../kube/rbac/rules';
import { convertsByWebhook, versionsOf } from '../../kube/schema/crds';
import type { InstallResult } from '../installer';
import type { Observe, VerifyRule } from '../observation';
import type { ApiClient } from '../server/api';
import { describeRefusal, type Refusal } from '../server/refusal';
import { differences } from './differences';

/** These refusals depend on how a cluster is set up. */
const CLUSTER_SETTING = /not in the valid range|does not match the current range|not configured on this cluster/;

export function observeInstall(api: ApiClient, { outcomes, unestablished }: InstallResult, observe: Observe): void {
  for (const [object, reason] of unestablished) {
    observe({
      object,
      rule: 'crd-not-established',
      message: `its names are not accepted: ${reason}`,
      path: ['spec', 'names'],
    });
  }
  for (const [object, outcome] of outcomes) {
    if (outcome.state === 'unknown') observeUnknown(object, observe);
    else if (outcome.state === 'refused') observeRefusal(object, outcome.refusal, observe);
    else if (!observeConversion(api, object, observe)) observeDrift(object, outcome.stored, observe);
    for (const warning of outcome.state === 'accepted' ? outcome.warnings : []) {
      observe({ object, rule: 'server-warning', message: warning });
    }
  }
}

export function observeUnknown(object: Manifest, observe: Observe): void {
  const message = `was not checked, because no CRD here serves ${object.kind} in ${object.apiVersion}`;
  observe({ object, rule: 'not-checked', message, facts: 'kind' });
}

/** Whether storing the object takes a conversion webhook. The schema of its own version has judged it, and no more. */
export function observeConversion(api: ApiClient, object: Manifest, observe: Observe): boolean {
  const crd = api.crds.get(groupKindOf(object));
  const stored = crd && convertsByWebhook(crd) ? versionsOf(crd).find(({ storage }) => storage)?.name : undefined;
  if (stored === undefined || object.apiVersion.endsWith(`/${stored}`)) return false;
  const message = `was not checked in full, because only the operator's conversion webhook can turn ${object.apiVersion} into ${stored}, the version that is stored`;
  observe({ object, rule: 'not-checked', message, facts: 'conversion' });
  return true;
}

function observeRefusal(object: Manifest, { status, causes }: Refusal, observe: Observe): void {
  if (causes.every(({ text }) => CLUSTER_SETTING.test(text))) {
    observe({
      object,
      rule: 'not-checked',
      ...describeRefusal("was not checked, because it depends on the cluster's network ranges", causes),
    });
    return;
  }
  const rule: VerifyRule = groupKindOf(object) === '/Pod' && status === 403 ? 'pod-not-admitted' : 'apply-refused';
  observe({ object, rule, ...describeRefusal('is refused', causes) });
}

/** Argo CD and Flux compare no status, and both know that a Secret's stringData is stored as its data. */
function observeDrift(object: Manifest, kept: JsonObject, observe: Observe): void {
  const isSecret = isKind(object, 'Secret');
  const compared = { ...object, status: undefined, ...(isSecret && { stringData: undefined }) };
  const shown = (value: unknown): string =>
    isSecret || (typeof value === 'object' ? !isEmpty(value) : String(value).length > 80)
      ? ''
      : ` (${canonicalJson(value)})`;
  for (const { path, sent, stored } of differences(compared, kept)) {
    // A few empty values, such as a variable's, are ones that appliers know the server drops.
    if (stored === undefined && isEmpty(sent) && at(asStored(object), ...path) !== undefined) continue;
    const fate = stored === undefined ? 'is dropped' : `is stored as another value${shown(stored)}`;
    observe({ object, rule: 'field-drifts', message: `${formatPath(path)}${shown(sent)} ${fate}`, facts: path, path });
  }
}

function isEmpty(value: unknown): boolean {
  return !value || (typeof value === 'object' && Object.keys(value).length === 0);
}

/** @param aggregated the rules that Kubernetes gives each aggregated ClusterRole */
export function observeAggregation(
  objects: readonly Manifest[],
  aggregated: ReadonlyMap<string, PolicyRule[]>,
  observe: Observe,
): void {
  for (const object of objects.filter((one) => isKind(one, 'ClusterRole') && one.aggregationRule && one.rules)) {
    const rules = aggregated.get(object.metadata.name);
    if (!rules || canonicalJson(objectsAt(object, 'rules')) === canonicalJson(rules)) continue;
    const message = 'rules is replaced by the rules of the roles that its aggregationRule selects';
    observe({ object, rule: 'field-drifts', message, facts: ['rules'], path: ['rules'] });
  }
}
