/** Finds admission webhooks that see more requests, or that block more when they are down. */
import {
  at,
  canonicalJson,
  groupBy,
  objectsAt,
  stringAt,
  stringsAt,
  unique,
  type JsonObject,
} from '../../../base/json';
import { listed } from '../../../base/words';
import { groupOf, isWebhookConfiguration, type Manifest } from '../../../kube/object/manifest';
import { isWithin } from '../../../kube/workloads/selectors';
import type { Pair } from '../../pair';
import { show } from '../../show';
import { textOf } from '../../values';

/** One operation on one resource. Any part may be a wildcard. */
interface Request {
  readonly operation: string;
  readonly group: string;
  readonly version: string;
  readonly resource: string;
  readonly scope: string;
}

function requestsOf(hook: JsonObject | undefined): Request[] {
  return objectsAt(hook, 'rules').flatMap((rule) =>
    stringsAt(rule, 'operations').flatMap((operation) =>
      stringsAt(rule, 'apiGroups').flatMap((group) =>
        stringsAt(rule, 'apiVersions').flatMap((version) =>
          stringsAt(rule, 'resources').map((resource) => ({
            operation,
            group,
            version,
            resource,
            scope: stringAt(rule, 'scope') ?? '*',
          })),
        ),
      ),
    ),
  );
}

function includes(outer: Request, inner: Request): boolean {
  const matches = (wide = '', narrow = ''): boolean => wide === '*' || wide === narrow;
  const [wide, narrow] = [outer.resource.split('/'), inner.resource.split('/')];
  const parts = ['operation', 'group', 'version', 'scope'] as const;
  return (
    matches(wide[0], narrow[0]) &&
    matches(wide[1], narrow[1]) &&
    parts.every((part) => matches(outer[part], inner[part]))
  );
}

function describe(requests: readonly Request[]): string {
  const target = ({ group, version, resource, scope }: Request): string =>
    `${group ? `${group}/` : ''}${version} ${resource}${scope === '*' ? '' : ` (${scope})`}`;
  const operations = (group: readonly Request[]): string =>
    unique(group.map(({ operation }) => operation))
      .sort()
      .join('/');
  return listed([...groupBy(requests, target)].map(([name, group]) => `${operations(group)} of ${name}`).sort());
}

/** A configuration's webhooks, with the defaults that matter here. */
function hooksOf(configuration: Manifest): JsonObject[] {
  const defaults = configuration.apiVersion.endsWith('/v1beta1') ? ['Ignore', 'Exact'] : ['Fail', 'Equivalent'];
  return objectsAt(configuration, 'webhooks').map((hook) => ({
    ...hook,
    failurePolicy: hook.failurePolicy ?? defaults[0],
    matchPolicy: hook.matchPolicy ?? defaults[1],
  }));
}

/** The ways in which a webhook reaches further than it did, each with its field. */
function widenings(old: JsonObject, hook: JsonObject, pair: Pair): [field: string, text: string][] {
  const found: [string, string][] = [];
  const seen = requestsOf(old);
  const requests = requestsOf(hook).filter((request) => !seen.some((other) => includes(other, request)));
  if (requests.length > 0) found.push(['rules', `now also sees ${describe(requests)}`]);
  for (const field of ['namespaceSelector', 'objectSelector'].filter((name) => !isWithin(hook[name], old[name]))) {
    found.push([field, `matches more by its ${field}: ${show(old[field] ?? {})} -> ${show(hook[field] ?? {})}`]);
  }
  const conditionsOf = (value: JsonObject): unknown[] =>
    objectsAt(value, 'matchConditions').map(({ expression }) => expression);
  const dropped = conditionsOf(old).filter((expression) => !conditionsOf(hook).includes(expression));
  if (dropped.length > 0) {
    found.push([
      'matchConditions',
      `may match more: the conditions ${show(pair.masked(dropped))} are changed or removed`,
    ]);
  }
  if (old.matchPolicy === 'Exact' && hook.matchPolicy !== 'Exact') {
    found.push(['matchPolicy', 'now also sees other versions of its resources']);
  }
  const url = stringAt(hook, 'clientConfig', 'url');
  if (url !== undefined && url !== at(old, 'clientConfig', 'url')) {
    found.push(['clientConfig', `now sends requests to ${show(pair.masked(url))}`]);
  }
  return found;
}

/** The old side's webhooks, to find the one that a new webhook continues, even under another name. */
export class OldWebhooks {
  private readonly byKey = new Map<string, JsonObject>();

  constructor(objects: readonly Manifest[]) {
    for (const configuration of objects.filter(isWebhookConfiguration)) {
      for (const hook of hooksOf(configuration)) {
        for (const key of OldWebhooks.keysOf(configuration, hook)) this.byKey.set(key, hook);
      }
    }
  }

  private static keysOf({ kind, metadata }: Manifest, hook: JsonObject): string[] {
    const service = at(hook, 'clientConfig', 'service');
    return [
      [metadata.name, hook.name],
      [hook.name, service],
      [hook.rules, service],
    ].map((parts) => canonicalJson([kind, parts]));
  }

  public continuedBy(configuration: Manifest, hook: JsonObject): JsonObject | undefined {
    return OldWebhooks.keysOf(configuration, hook)
      .map((key) => this.byKey.get(key))
      .find((old) => old !== undefined);
  }
}

export function checkWebhooks(pair: Pair, olds: OldWebhooks): void {
  const { before, after } = pair;
  if (groupOf(after) === 'admissionregistration.k8s.io' && after.kind.includes('AdmissionPolicy')) {
    if (!before) {
      pair.report({
        rule: 'webhook-widened',
        message: 'is a new admission policy or binding',
        facts: pair.masked(after.spec),
      });
    }
    for (const change of pair.changes('spec')) {
      pair.explain(change, 'webhook-widened', 'opsynth cannot judge an admission policy');
    }
  }
  if (!isWebhookConfiguration(after)) return;
  hooksOf(after).forEach((hook, index) => {
    const old = olds.continuedBy(after, hook);
    const report = (rule: 'webhook-widened' | 'webhook-stricter', field: string, text: string): void => {
      const scope = old ? [] : [hook.failurePolicy, hook.namespaceSelector, hook.objectSelector];
      pair.report({
        rule,
        message: `webhook ${textOf(hook.name)} ${text}`,
        facts: [hook.name, field, pair.masked(hook[field]), ...scope],
        path: ['webhooks', index, field],
      });
    };
    if (!old) {
      report(
        'webhook-widened',
        'rules',
        `is new, with failurePolicy ${textOf(hook.failurePolicy)}, and sees ${describe(requestsOf(hook)) || 'nothing'}`,
      );
      return;
    }
    for (const [field, text] of widenings(old, hook, pair)) report('webhook-widened', field, text);
    if (old.failurePolicy === 'Ignore' && hook.failurePolicy !== 'Ignore') {
      report('webhook-stricter', 'failurePolicy', 'has failurePolicy Fail, no longer Ignore');
    }
  });
}
