/** Says what `baseCsv` has that the bundle does not. */
import { at, isObject, objectAt, objectsAt, stringAt, type JsonObject } from '../../../base/json';
import { listed } from '../../../base/words';
import type { Warn } from '../../../diagnostics/warning';
import type { OlmOptions } from '../options';
import type { BuiltBundle } from './bundle';
import { aboutCsv } from './listing-fields';

/** The fields of `spec` that are taken entry by entry, with a warning of their own for one that is not valid. */
const CHECKED = ['icon', 'links', 'maintainers', 'minKubeVersion', 'relatedImages', 'customresourcedefinitions'];
const CHECKED_ANNOTATIONS = ['alm-examples', 'capabilities', 'categories', 'createdAt'];

const REMEDIES = new Map([
  ['spec.version', "the version comes from 'version'"],
  ['spec.installModes', "to claim the base's modes, list them in 'outputs.olm.installModes'"],
  ['spec.replaces', "the release replaces the head of its channel, unless 'outputs.olm.replaces' is set"],
  ['spec.install', 'Deployments and permissions come from the source'],
  ['spec.webhookdefinitions', 'webhooks come from the source'],
]);

function isBlank(value: unknown): boolean {
  return value == null || value === '' || (typeof value === 'object' && Object.values(value).every(isBlank));
}

/** Whether `ours` says all that `theirs` does. */
function covers(ours: unknown, theirs: unknown): boolean {
  if (isBlank(theirs)) return true;
  if (Array.isArray(theirs)) {
    return Array.isArray(ours) && theirs.every((item) => ours.some((one) => covers(one, item)));
  }
  if (isObject(theirs)) return Object.entries(theirs).every(([key, value]) => covers(at(ours, key), value));
  return String(ours) === String(theirs);
}

/** @param hasSamples whether the samples of its kustomization take the place of its examples */
export function warnOfDroppedFields(
  base: JsonObject,
  hasSamples: boolean,
  bundles: readonly BuiltBundle[],
  options: OlmOptions,
  warn: Warn,
): void {
  const { csv } = bundles[0]!;
  const about = aboutCsv(base);
  const dropped = (field: string, remedy = REMEDIES.get(field)): void =>
    warn({
      id: 'olm-base-field-dropped',
      ...about,
      place: `${about.place} ${field}`,
      cause: "the bundle does not have this field as 'outputs.olm.baseCsv' gives it",
      remedy: remedy ?? 'correct it, or delete it from the base',
    });
  for (const [key, value] of Object.entries(objectAt(base, 'spec') ?? {})) {
    const isSettled =
      CHECKED.includes(key) || at(options, key) !== undefined || (key === 'version' && value === '0.0.0');
    if (!isSettled && !covers(at(csv, 'spec', key), value)) dropped(`spec.${key}`);
  }
  for (const [key, value] of Object.entries(objectAt(base, 'metadata', 'annotations') ?? {})) {
    const isSettled =
      CHECKED_ANNOTATIONS.includes(key) ||
      (options.annotations?.[key] ?? at(options, key.replace(/^olm\./, ''))) !== undefined;
    if (!isSettled && !covers(csv.metadata.annotations?.[key], value)) dropped(`metadata.annotations.${key}`);
  }
  const { name: _name, namespace: _namespace, annotations: _annotations, ...more } = objectAt(base, 'metadata') ?? {};
  for (const [key, value] of Object.entries(more)) {
    if (!covers(at(csv.metadata, key), value)) dropped(`metadata.${key}`);
  }
  if (hasSamples && stringAt(base, 'metadata', 'annotations', 'alm-examples')?.includes('{')) {
    dropped('metadata.annotations.alm-examples', "the samples beside it are the examples, so move the base's there");
  }
  const ours = bundles.flatMap((bundle) => objectsAt(bundle.csv, 'spec', 'customresourcedefinitions', 'owned'));
  const nameOfApi = (entry: JsonObject): string => `${stringAt(entry, 'name')} ${stringAt(entry, 'version')}`;
  const served = new Set(ours.map(nameOfApi));
  const theirs = objectsAt(base, 'spec', 'customresourcedefinitions', 'owned');
  const missing = theirs.filter((entry) => !served.has(nameOfApi(entry)));
  if (missing.length > 0) {
    warn({
      id: 'olm-base-crd-missing',
      ...about,
      cause: `it owns ${listed(missing.map(nameOfApi), 4)}, but the source has no such CRD or version, so the bundle does not install that`,
      remedy: 'add the CRD to the source, or delete its entry from the base',
      // A base often keeps the entry of a version that is gone.
      stops: missing.some(({ name }) => !ours.some((one) => one.name === name)),
    });
  }
  for (const entry of theirs.filter((one) => served.has(nameOfApi(one)))) {
    const counterpart = ours.find((one) => nameOfApi(one) === nameOfApi(entry));
    for (const key of Object.keys(entry).filter((one) => !covers(counterpart![one], entry[one]))) {
      dropped(`spec.customresourcedefinitions.owned[${stringAt(entry, 'name')}].${key}`);
    }
  }
}
