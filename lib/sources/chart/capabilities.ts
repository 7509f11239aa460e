/** What a chart's templates are told of the cluster. Helm's own defaults change with its version, and lack the kinds. */
import { KIND_TYPES } from '../../../imports/built-in-types';
import { OpsynthError } from '../../base/errors';
import { unique } from '../../base/json';
import { groupOf, type Manifest } from '../../kube/object/manifest';
import { servedVersionsOf } from '../../kube/schema/crds';
import { isBuiltInGroup, resourceOfCrd, Resources } from '../../kube/schema/resources';
import { parseChartVersion } from './chart';

/** Changing it changes users' output. */
export const DEFAULT_KUBE_VERSION = '1.34.0';

/** The minor version of Kubernetes that first served an API, for those that came after 1.29. */
const SERVED_SINCE: readonly (readonly [api: RegExp, minor: number])[] = [
  [/ValidatingAdmissionPolicy/, 30],
  [/IPAddress|ServiceCIDR/, 33],
  [/^resource\.k8s\.io|VolumeAttributesClass/, 34],
];

export function kubeVersionOf(given = DEFAULT_KUBE_VERSION): string {
  if (parseChartVersion(given)?.major === 1n && given.includes('.')) return given.replace(/^(v?1\.\d+)$/, '$1.0');
  throw new OpsynthError(
    'source.kubeVersion',
    `'${given}' is not a version of Kubernetes`,
    `write one such as ${DEFAULT_KUBE_VERSION}`,
  );
}

/** Each API as `group/version` and as `group/version/Kind`, since templates ask in both ways. */
export function apiVersionsOf(kubeVersion: string, given: readonly string[], crds: readonly Manifest[]): string[] {
  const { minor } = parseChartVersion(kubeVersion)!;
  const builtIn = Object.keys(KIND_TYPES)
    .filter(
      (type) => /(?:^|\/)v\d+ /.test(type) && !SERVED_SINCE.some(([api, since]) => api.test(type) && minor < since),
    )
    .map((type) => type.replace(' ', '/'));
  const own = crds.flatMap((crd) => {
    const { group, kind } = resourceOfCrd(crd);
    return servedVersionsOf(crd).map(({ name }) => `${group}/${name}/${kind}`);
  });
  const all = [...builtIn, ...own, ...given.flatMap(withKinds)];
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
