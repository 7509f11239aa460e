/** What Chart.yaml says. */
import { atOption, OpsynthError } from '../../base/errors';
import { stringAt, stringsAt, type JsonObject } from '../../base/json';
import { parseVersion } from '../../base/semver/version';
import { parseImage } from '../../kube/images/image-reference';
import { isDnsLabel, toDnsLabel } from '../../kube/object/names';
import type { Rendering } from '../../operator/pipeline/rendering';
import { provenanceOf } from '../../operator/stages/provenance';
import type { HelmOptions } from './options';

export interface ChartMetadata extends JsonObject {
  readonly name: string;
  readonly version: string;
  readonly appVersion?: string;
  readonly description: string;
}

const UNKNOWN_VERSION = '0.0.0';

/** `v1.2` is 1.2.0. Undefined for what is no version at all, such as `latest`. */
function semverOf(text: string | undefined): string | undefined {
  const [, numbers, rest] = /^v?(\d+(?:\.\d+){0,2})([-+].*)?$/.exec(text ?? '') ?? [];
  const parts = [...(numbers?.split('.') ?? []).map((digits) => digits.replace(/^0+(?=\d)/, '')), '0', '0'].slice(0, 3);
  return parseVersion(parts.join('.') + (rest ?? ''))?.text;
}

export function chartMetadata({ name, version, bundle }: Rendering, options: HelmOptions): ChartMetadata {
  checkOptions(options);
  parseChartRepository(options);
  const known = semverOf(version) ?? UNKNOWN_VERSION;
  const summary = stringAt(bundle?.listing, 'metadata', 'annotations', 'description')?.replace(/\s+/g, ' ').trim();
  const keywords = options.keywords ?? stringsAt(bundle?.listing, 'spec', 'keywords').filter(Boolean);
  return {
    apiVersion: 'v2',
    type: 'application',
    name: options.name ?? (isDnsLabel(name) ? name : toDnsLabel(name)),
    version: options.version ?? known,
    appVersion: version,
    description: options.description ?? (summary || `Installs ${name}.`),
    keywords: keywords.length > 0 ? keywords : undefined,
    home: options.home,
    icon: options.icon,
    maintainers: options.maintainers,
    sources: options.sources,
    kubeVersion: options.kubeVersion,
    annotations: {
      ...options.annotations,
      ...provenanceOf(bundle ?? { package: name, name: `${name}.v${known}`, version: known }),
    },
  };
}

/** `HOST/PATH`, where the charts are to be pushed. */
export function parseChartRepository({ repository }: HelmOptions): string | undefined {
  const [, path] = /^oci:\/\/(.+?)\/?$/.exec(repository ?? '') ?? [];
  if (repository === undefined || (path !== undefined && parseImage(`${path}/chart:1`)?.host)) return path;
  const remedy = "write 'oci://HOST/PATH' in lower case, without the chart's name or a tag";
  throw new OpsynthError(
    atOption('outputs', 'helm', 'repository'),
    `'${repository}' is not a path in an OCI registry`,
    remedy,
  );
}

export function hasVersion({ version }: Rendering, options: HelmOptions): boolean {
  return (options.version ?? semverOf(version)) !== undefined;
}

const COMPARISON = /(?:[<>!]?=|[<>~^]|=[<>]|~>)?\s*v?[\dxX*]+(?:\.[\dxX*]+){0,2}(?:[-+][\w.+-]+)?/g;

function isConstraint(text: string): boolean {
  return text
    .split('||')
    .every((part) => /^\s*#(?:(?:\s+-\s+|[\s,]*)#)*\s*$/.test(part.replaceAll('#', '?').replace(COMPARISON, ' #')));
}

/** Refuses what `helm lint` would. */
function checkOptions({ name, version, home, icon, maintainers = [], sources = [], kubeVersion }: HelmOptions): void {
  const check = (key: string, value: string | undefined, valid: (text: string) => unknown, remedy: string): void => {
    if (value !== undefined && !valid(value)) {
      throw new OpsynthError(atOption('outputs', 'helm', key), `Helm does not accept '${value}'`, remedy);
    }
  };
  const isAddress = (text: string): boolean => /^https?:\/\/[^\s/]+\S*$/.test(text) && URL.canParse(text);
  check('name', name, isDnsLabel, 'use at most 63 lowercase letters, digits and dashes');
  check('version', version, parseVersion, 'write three numbers, such as 1.2.3 or 1.2.3-rc.1');
  check('home', home, isAddress, 'give an address that starts with https://');
  check('icon', icon, isAddress, 'give an address that starts with https://');
  check('kubeVersion', kubeVersion, isConstraint, "write a range such as '>=1.29.0-0'");
  sources.forEach((source, index) =>
    check(`sources[${index}]`, source, isAddress, 'give an address that starts with https://'),
  );
  maintainers.forEach((maintainer, index) => {
    check(`maintainers[${index}].name`, maintainer.name, (text) => text.trim(), 'give a name');
    check(
      `maintainers[${index}].email`,
      maintainer.email,
      (text) => /^[\w.+'-]+@[\w-]+(\.[\w-]+)+$/.test(text),
      'give one address, such as team@example.com',
    );
    check(`maintainers[${index}].url`, maintainer.url, isAddress, 'give an address that starts with https://');
  });
}
