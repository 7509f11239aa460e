/** What a chart's templates are told of the cluster. Helm's own defaults change with its version, and lack the kinds. */
import { KIND_TYPES } from '../../../imports/built-in-types';
import { OpsynthError } from '../../base/errors';
import { unique } from '../../base/json';
import { groupOf } from '../../kube/object/manifest';
import { BUILT_IN_RESOURCES, isBuiltInGroup, Resources } from '../../kube/schema/resources';
import { parseChartVersion } from './chart';
import { API_QUESTION } from './questions';

/** Changing it changes users' output. */
const DEFAULT_KUBE_VERSION = '1.34.0';

/** The minor version of Kubernetes that first served an API, for those that came after 1.29. */
const SERVED_SINCE: readonly (readonly [api: RegExp, minor: number])[] = [
  [/ValidatingAdmissionPolicy/, 30],
  [/IPAddress|ServiceCIDR/, 33],
  [/^resource\.k8s\.io|VolumeAttributesClass/, 34],
  [/MutatingAdmissionPolicy/, 36],
];

/** The stable kinds whose types we do not hold: those that are never stored, and those of later versions. */
const FURTHER_TYPES = BUILT_IN_RESOURCES.filter(({ kind }) =>
  /^(?:Binding|ComponentStatus)$|Review$|^MutatingAdmissionPolicy/.test(kind),
).map(({ group, kind }) => `${group && `${group}/`}v1 ${kind}`);

export function kubeVersionOf(given = DEFAULT_KUBE_VERSION): string {
  if (parseChartVersion(given)?.major === 1n && given.includes('.')) return given.replace(/^(v?1\.\d+)$/, '$1.0');
  throw new OpsynthError(
    'source.kubeVersion',
    `'${given}' is not a version of Kubernetes`,
    `write one such as ${DEFAULT_KUBE_VERSION}`,
  );
}

/** Each API as `group/version` and as `group/version/Kind`, since templates ask in both ways. */
export function apiVersionsOf(kubeVersion: string, given: readonly string[], defined: readonly string[]): string[] {
  const { minor } = parseChartVersion(kubeVersion)!;
  const builtIn = [...Object.keys(KIND_TYPES), ...FURTHER_TYPES]
    .filter(
      (type) => /(?:^|\/)v\d+ /.test(type) && !SERVED_SINCE.some(([api, since]) => api.test(type) && minor < since),
    )
    .map((type) => type.replace(' ', '/'));
  const all = [...builtIn, ...defined, ...given.flatMap(withKinds)];
  return unique(all.flatMap((api) => [api.replace(/\/[A-Z]\w*$/, ''), api])).sort();
}

function withKinds(api: string): string[] {
  if (!/^[\w.-]+(?:\/\w+){0,2}$/.test(api)) {
    throw new OpsynthError(
      'source.apiVersions',
      `'${api}' is not an API`,
      "write 'group/version' or 'group/version/Kind', one to an item",
    );
  }
  const group = groupOf({ apiVersion: api });
  const kinds =
    /\/[A-Z]/.test(api) || isBuiltInGroup(group) ? [] : new Resources([]).all.filter((one) => one.group === group);
  return [api, ...kinds.map(({ kind }) => `${api}/${kind}`)];
}

/**
 * `helm template` says yes to every group and version that its client knows, such as `policy/v1beta1`, which no cluster serves
 * any more. In the copy of a template, such a question is about a name that nothing has.
 */
export function withOnlyServed(apis: readonly string[]): (template: Buffer) => Buffer {
  const isFalselyKnown = (api: string): boolean => {
    const group = groupOf({ apiVersion: api });
    return api.split('/').length === 2 && (isBuiltInGroup(group) || group === 'extensions') && !apis.includes(api);
  };
  return (template) => {
    if (!template.includes('.APIVersions.Has')) return template;
    const edit = (all: string, api = ''): string => (isFalselyKnown(api) ? all.replace(/.(?="$)/, '-') : all);
    return Buffer.from(template.toString('latin1').replace(API_QUESTION, edit), 'latin1');
  };
}
