/** Judges a changed CRD: its scope, its versions and their schemas. */
import type { FieldChange } from '../../../base/diff';
import { canonicalJson, compareText, equal, groupBy, isObject, objectsAt, stringsAt, unique } from '../../../base/json';
import { identityOf, isCrd, type Manifest } from '../../../kube/object/manifest';
import {
  convertsByWebhook,
  PRESERVE,
  preservesUnknownFields,
  versionsOf,
  type CrdVersion,
} from '../../../kube/schema/crds';
import { counted } from '../../finding';
import type { Pair } from '../../pair';
import { severityOf } from '../../rules/rules';
import { embeddedFieldOf, schemaFoldOf } from './fold';
import type { ResourceTrial } from './resources';
import { SchemaComparison, type SchemaChange } from './schema';
import { isStatus, verdictOnStatus } from './status';

/** An object without what `checkCrd` compares by meaning. */
export function withoutSchemas(manifest: Manifest): unknown {
  if (!isCrd(manifest) || !isObject(manifest.spec)) return manifest;
  const versions = objectsAt(manifest.spec, 'versions').map((version) => ({ ...version, schema: undefined }));
  return { ...manifest, spec: { ...manifest.spec, validation: undefined, versions } };
}

export function checkCrd(pair: Pair, resources: ResourceTrial): void {
  const { before, after } = pair;
  if (!before || !isCrd(after)) return;
  for (const change of pair.changes('spec', 'scope')) {
    if ((change.before ?? 'Namespaced') !== (change.after ?? 'Namespaced')) pair.explain(change, 'scope-changed');
  }
  const prunes = versionsOf(after).some(({ schema }) => schema?.[PRESERVE] !== true);
  if (preservesUnknownFields(before) && !preservesUnknownFields(after) && prunes) {
    const message =
      'no longer keeps fields that its schemas do not name, since spec.preserveUnknownFields is now false';
    pair.report(
      { rule: 'field-removed', message, facts: 'preserveUnknownFields', path: ['spec'], ...resources.verdictOn(after) },
      pair.changes('spec', 'preserveUnknownFields'),
    );
  }
  for (const change of pair.changes('spec', 'conversion', 'strategy')) {
    if ((change.before ?? 'None') !== (change.after ?? 'None')) pair.explain(change, 'api-changed');
  }
  checkVersions(pair, before, resources);
  checkServedVersions(pair, before, checkSchemas(pair, before, resources));
}

function byName(versions: readonly CrdVersion[]): Map<string, CrdVersion> {
  return new Map(versions.map((version) => [version.name, version]));
}

function checkVersions(pair: Pair, before: Manifest, resources: ResourceTrial): void {
  const [olds, news] = [versionsOf(before), versionsOf(pair.after)];
  const changes = groupBy(pair.changes('spec', 'versions'), ({ label }) => label);
  const changesAt = (name: string, field = ''): FieldChange[] => changes.get(`spec.versions[${name}]${field}`) ?? [];
  const [oldByName, newByName] = [byName(olds), byName(news)];
  const storedVersions = stringsAt(before, 'status', 'storedVersions');
  for (const name of unique([...olds.map((version) => version.name), ...storedVersions])) {
    const [old, now] = [oldByName.get(name), newByName.get(name)];
    const [served, stored] = [old?.served, old?.storage || storedVersions.includes(name)];
    const verdict = resources.verdictOn(before, [name]);
    if (now && served && !now.served) {
      pair.report(
        {
          rule: 'version-removed',
          message: `version ${name} is no longer served`,
          facts: name,
          path: now.path,
          ...verdict,
        },
        changesAt(name, '.served'),
      );
    } else if (!now && (served || stored)) {
      const message = `version ${name} is removed${stored ? '; the API server refuses that while it is a stored version' : ''}`;
      pair.report(
        { rule: 'version-removed', message, facts: name, path: ['spec', 'versions'], ...(!stored && verdict) },
        changesAt(name),
      );
    } else if (!now) {
      const message = `version ${name}, which was not served, is removed; the API server refuses that if status.storedVersions lists it`;
      pair.report({ rule: 'api-changed', message, facts: name, path: ['spec', 'versions'] }, changesAt(name));
    }
  }
  for (const { name, path } of news.filter((version) => !oldByName.has(version.name))) {
    pair.report({ rule: 'version-added', message: `version ${name} is added`, facts: name, path }, changesAt(name));
  }
  const [from, to] = [olds.find(({ storage }) => storage), news.find(({ storage }) => storage)];
  if (from && to && from.name !== to.name) {
    const message = `objects are stored as ${to.name}, no longer as ${from.name}; a rollback must keep ${to.name}`;
    const explained = [from, to].flatMap(({ name }) => changesAt(name, '.storage'));
    pair.report({ rule: 'api-changed', message, facts: ['storage', from.name, to.name], path: to.path }, explained);
  }
  for (const change of pair.changes('spec', 'versions')) {
    const [index, field, subresource] = change.path.slice(2);
    // v1beta1 names the subresources once, for all versions.
    const now = news[Number(index)];
    const isMoved = subresource === 'status' && now?.hasStatus === oldByName.get(now?.name ?? '')?.hasStatus;
    if (isMoved && before.apiVersion !== pair.after.apiVersion) continue;
    const lost = change.after === undefined && (field === 'subresources' || field === 'selectableFields');
    if (lost || subresource === 'status') pair.explain(change, 'api-changed');
  }
}

function keyOf({ rule, field, facts }: SchemaChange): string {
  return canonicalJson([rule, field, facts]);
}

/** A CRD that preserves unknown fields prunes nothing, whatever its schema names. */
function inEffect(change: SchemaChange, crd: Manifest): SchemaChange {
  if (change.rule !== 'field-removed' || !preservesUnknownFields(crd)) return change;
  return { ...change, rule: 'schema-widened', text: `${change.text} from the schema, but is still kept` };
}

/** Reports a change that several versions share once. Returns the changes. */
function checkSchemas(pair: Pair, before: Manifest, resources: ResourceTrial): SchemaChange[] {
  const olds = byName(versionsOf(before));
  const found: { version: CrdVersion; change: SchemaChange }[] = [];
  let descriptions = 0;
  for (const version of versionsOf(pair.after)) {
    const old = olds.get(version.name);
    if (!old) continue;
    // No request reaches the schema of a version that is neither served nor stored.
    if (![old, version].every(({ served, storage }) => served || storage)) {
      if (!equal(old.schema, version.schema) && old.served === version.served) {
        const message = `version ${version.name}, which is not served, has another schema`;
        pair.report({ rule: 'field-changed', message, facts: version.name, path: version.schemaPath });
      }
      continue;
    }
    const comparison = new SchemaComparison(old.schema, version.schema, (value) => pair.masked(value));
    descriptions += comparison.descriptions;
    for (const change of comparison.changes) found.push({ version, change: inEffect(change, pair.after) });
  }
  const groups = groupBy(found, ({ change }) => keyOf(change));
  const distinct = [...groups.values()].map((group) => ({
    ...group[0]!,
    names: group.map((item) => item.version.name).sort(),
  }));
  const causeOf = ({ change, names }: (typeof distinct)[number]): string =>
    change.rule === 'bound-tightened' && !String(change.facts[0]).startsWith('x-')
      ? `${names.join()} ${change.field}`
      : keyOf(change);
  const causes = groupBy(distinct, causeOf);
  for (const item of distinct) {
    const { version, change, names } = item;
    // The bounds that one field gets are one edit.
    const together = causes
      .get(causeOf(item))!
      .map((one) => one.change)
      .sort((a, b) => compareText(a.text, b.text));
    const whole = {
      ...change,
      text: together.map(({ text }) => text).join(', '),
      facts: together.flatMap(({ facts }) => facts),
    };
    const message = `${change.field} (${names.join(', ')}) ${change.text}`;
    const facts = [names, change.field, change.facts];
    const path = [...version.schemaPath, ...change.path];
    pair.report({
      rule: change.rule,
      message,
      facts,
      path,
      ...(isStatus(change)
        ? verdictOnStatus(change, pair.after, version)
        : severityOf(change.rule) === 'breaking' &&
          resources.verdictOn(pair.after, names, change.path, embeddedFieldOf(version.schema, change) !== undefined)),
      ...schemaFoldOf(whole, version.schema, pair.after, `(${names.join(', ')})`),
    });
  }
  if (descriptions > 0) {
    pair.report({
      rule: 'descriptions-changed',
      message: `${counted(descriptions, 'description')} edited`,
      facts: descriptions,
      fold: { key: '', text: 'descriptions edited' },
    });
  }
  return found.map(({ change }) => change);
}

/** Older versions first: v1alpha1, v1beta1, v1, v2alpha1. */
function byAge(a: CrdVersion, b: CrdVersion): number {
  const sortable = (name: string): string =>
    name.replace(/^v\d+$/, '$&z').replace(/\d+/g, (digits) => digits.padStart(9, '0'));
  return compareText(sortable(a.name), sortable(b.name));
}

/** How many newer versions each one is compared with. What differs between two far apart also differs between two that are near. */
const NEIGHBOURS = 5;

/** With no webhook, an object written in one served version is read in the others as it is. */
function disagreements(crd: Manifest, pair: Pair): { older: CrdVersion; newer: CrdVersion; change: SchemaChange }[] {
  if (convertsByWebhook(crd)) return [];
  const served = versionsOf(crd)
    .filter((version) => version.served)
    .sort(byAge);
  return served.flatMap((older, index) =>
    served
      .slice(index + 1, index + 1 + NEIGHBOURS)
      .flatMap((newer) =>
        new SchemaComparison(older.schema, newer.schema, (value) => pair.masked(value)).changes
          .filter((change) => severityOf(change.rule) !== 'info' && !isStatus(change))
          .map((change) => ({ older, newer, change })),
      ),
  );
}

function checkServedVersions(pair: Pair, before: Manifest, reported: readonly SchemaChange[]): void {
  const factsOf = ({ older, newer, change }: ReturnType<typeof disagreements>[number]): unknown => [
    older.name,
    newer.name,
    change.field,
    change.facts,
  ];
  const keys = new Set(reported.map(keyOf));
  // Each new field is narrower than a version that keeps anything there, and that difference is not new.
  const added = new Set(reported.filter(({ rule }) => rule === 'field-added').map(({ field }) => field));
  const isNews = (change: SchemaChange): boolean =>
    !keys.has(keyOf(change)) &&
    !(added.has(change.field) && change.rule === 'type-changed' && change.facts[1] === 'any');
  const found = disagreements(pair.after, pair).filter(({ change }) => isNews(change));
  const known = new Set(
    found.length === 0 ? [] : disagreements(before, pair).map((item) => canonicalJson(factsOf(item))),
  );
  for (const item of found.filter((candidate) => !known.has(canonicalJson(factsOf(candidate))))) {
    const { older, newer, change } = item;
    const message = `from ${older.name} to ${newer.name}, ${change.field} ${change.text}`;
    pair.report({
      rule: 'versions-disagree',
      message,
      facts: factsOf(item),
      path: [...newer.schemaPath, ...change.path],
      fold: {
        key: [identityOf(pair.after), change.facts],
        text: change.text,
        parts: [`${change.field} (${older.name} to ${newer.name})`],
      },
    });
  }
}
