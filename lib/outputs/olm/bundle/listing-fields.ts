/** The fields of a listing that OLM's validators check. */
import { atOption, OpsynthError, type Place } from '../../../base/errors';
import { objectsAt, stringAt, type JsonObject } from '../../../base/json';
import { parseVersion } from '../../../base/semver/version';
import { didYouMean } from '../../../base/words';
import type { Warn } from '../../../diagnostics/warning';
import { aboutNamed } from '../../../kube/object/about';
import type { OlmOptions } from '../options';

/** What is wrong with an entry, if anything. */
type Check = (entry: unknown) => readonly [cause: string, remedy: string] | undefined;

export function commaSeparated(text = ''): string[] {
  return text.split(',').flatMap((word) => word.trim() || []);
}

const CATEGORIES = commaSeparated(`AI/Machine Learning, Application Runtime, Big Data, Cloud Provider, Database,
  Developer Tools, Integration & Delivery, Logging & Tracing, Modernization & Migration, Monitoring, Networking,
  Observability, OpenShift Optional, Security, Storage, Streaming & Messaging`);
const CAPABILITIES = ['Basic Install', 'Seamless Upgrades', 'Full Lifecycle', 'Deep Insights', 'Auto Pilot'];
const EMAIL = /^([^<>@]*<[^\s<>@,]+@[^\s<>@,]+>|[^\s<>@,]+@[^\s<>@,]+)$/;

function oneOf(allowed: readonly string[], what: string): Check {
  return (entry) => {
    if (allowed.includes(String(entry))) return undefined;
    const remedy = didYouMean(String(entry), allowed) ?? `use one of ${allowed.join(', ')}`;
    return [`'${String(entry)}' is not one of OperatorHub's ${what}`, remedy];
  };
}

function named(what: string, key: string, described: string, isValid: (text: string) => boolean): Check {
  return (entry) =>
    stringAt(entry, 'name') && isValid(stringAt(entry, key) ?? '')
      ? undefined
      : [`the ${what} '${stringAt(entry, 'name') ?? ''}' lacks a name or ${described}`, 'give both'];
}

/** By their keys under `outputs.olm`. */
const CHECKS = {
  categories: oneOf(CATEGORIES, 'categories'),
  'annotations.capabilities': oneOf(CAPABILITIES, 'capability levels'),
  maintainers: named('maintainer', 'email', 'a valid email address', (text) => EMAIL.test(text)),
  links: named('link', 'url', 'a whole URL', (text) => URL.canParse(text)),
  minKubeVersion: (text) =>
    parseVersion(String(text))
      ? undefined
      : [`the Kubernetes version '${String(text)}' is not a semantic version`, 'write it as 1.29.0'],
} satisfies Record<string, Check>;

export function aboutCsv(csv: JsonObject | undefined): Place {
  return aboutNamed('ClusterServiceVersion', String(stringAt(csv, 'metadata', 'name')));
}

/** What the options give must be valid. What `csv` gives is left out where it is not. */
export function checkedFields(options: OlmOptions, csv: JsonObject | undefined, warn: Warn): JsonObject {
  const valid = <T>(key: keyof typeof CHECKS, given: readonly T[] | undefined, carried: T[]): T[] | undefined => {
    const kept = (given ?? carried).filter((entry) => {
      const [cause, remedy] = CHECKS[key](entry) ?? [];
      if (!cause) return true;
      if (given) throw new OpsynthError(atOption('outputs', 'olm', ...key.split('.')), cause, remedy!);
      const problem = { cause: `${cause}, so it is left out`, remedy: `set 'outputs.olm.${key}'` };
      return void warn({ id: 'olm-listing-invalid', ...aboutCsv(csv), ...problem });
    });
    return kept.length > 0 ? kept : undefined;
  };
  const given = (key: string): string[] | undefined =>
    options.annotations?.[key] === undefined ? undefined : commaSeparated(options.annotations[key]);
  const carried = (...path: string[]): string[] => commaSeparated(stringAt(csv, ...path));
  const annotated = (key: string): string[] => carried('metadata', 'annotations', key);
  const kube = options.minKubeVersion?.replace(/^v/, '').replace(/^\d+\.\d+$/, '$&.0');
  return {
    categories: valid('categories', options.categories ?? given('categories'), annotated('categories'))?.join(', '),
    capabilities: valid('annotations.capabilities', given('capabilities'), annotated('capabilities'))?.[0],
    maintainers: valid<unknown>('maintainers', options.maintainers, objectsAt(csv, 'spec', 'maintainers')),
    links: valid<unknown>('links', options.links, objectsAt(csv, 'spec', 'links')),
    minKubeVersion: valid('minKubeVersion', kube === undefined ? kube : [kube], carried('spec', 'minKubeVersion'))?.[0],
  };
}
