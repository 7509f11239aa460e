/** What the pipeline of OperatorHub's community catalogs checks, beyond what every bundle of ours passes. */
import { objectsAt, stringAt, stringsAt } from '../../../base/json';
import { parseVersion } from '../../../base/semver/version';
import { listed } from '../../../base/words';
import { isKind, nameOf, type Manifest } from '../../../kube/object/manifest';
import type { BuiltBundle, BundleInputs } from '../bundle/bundle';
import { isTimestamp } from '../bundle/created-at';

export const OPENSHIFT_VERSIONS = 'com.redhat.openshift.versions';

/** What is lacking, in words that name the key to set. */
type Lack = (csv: Manifest) => string | false;

const annotation = (csv: Manifest, key: string): string => csv.metadata.annotations?.[key] ?? '';
const lengthAt = (csv: Manifest, ...path: string[]): number => stringAt(csv, 'spec', ...path)?.length ?? 0;
const none = (csv: Manifest, key: string): boolean => objectsAt(csv, 'spec', key).length === 0;

/** The pipeline fails without these. */
const REQUIRED: readonly Lack[] = [
  (csv) => lengthAt(csv, 'displayName') < 3 && "a 'displayName' of 3 characters or more",
  (csv) => lengthAt(csv, 'description') < 20 && "a 'description' of 20 characters or more",
  (csv) => lengthAt(csv, 'provider', 'name') < 3 && "a 'provider' of 3 characters or more",
  (csv) => none(csv, 'icon') && "an 'icon'",
  (csv) => none(csv, 'maintainers') && "'maintainers'",
  (csv) => none(csv, 'links') && "'links'",
];

/** The pipeline warns without these. */
const ADVISED: readonly Lack[] = [
  (csv) => !annotation(csv, 'categories') && "'categories'",
  (csv) => stringsAt(csv, 'spec', 'keywords').length === 0 && "'keywords'",
  (csv) => !isTimestamp(annotation(csv, 'createdAt')) && "'createdAt' (or SOURCE_DATE_EPOCH)",
  (csv) => !/^https?:\/\/./.test(annotation(csv, 'repository')) && "'annotations.repository' (a URL)",
  (csv) => annotation(csv, 'support').length < 3 && "'annotations.support'",
  (csv) => annotation(csv, 'description').length < 10 && "'annotations.description' of 10 characters or more",
  (csv) =>
    !/[^/]\/[^/:]+:./.test(annotation(csv, 'containerImage')) && "'annotations.containerImage' (with a tag or digest)",
];

/** The versions of the kinds in a bundle that Kubernetes has removed. */
const REMOVED = /^(apiextensions\.k8s\.io|rbac\.authorization\.k8s\.io|policy|scheduling\.k8s\.io)\/v1beta1$/;

export function requiredOf({ csv, objects }: BuiltBundle, { release, annotations }: BundleInputs): string[] {
  const policies = objects.filter((object) => isKind(object, 'NetworkPolicy')).map(nameOf);
  const legacy = objects.filter(({ apiVersion }) => REMOVED.test(apiVersion)).map(nameOf);
  return [
    ...REQUIRED.map((lack) => lack(csv)),
    !csv.metadata.name.startsWith(`${release.stem}.`) &&
      "a shorter 'package', so that the ClusterServiceVersion's name can start with it",
    policies.length > 0 && `'networkPolicies: extras', because it refuses ${listed(policies, 3)}`,
    legacy.length > 0 && `an apiVersion that Kubernetes still serves for ${listed(legacy, 3)}`,
    versionsLack(stringAt(csv, 'spec', 'minKubeVersion'), annotations[OPENSHIFT_VERSIONS]),
  ].filter((lack) => lack !== false);
}

export function advisedOf({ csv }: BuiltBundle): string[] {
  return ADVISED.map((lack) => lack(csv)).filter((lack) => lack !== false);
}

/** OpenShift 4.N has Kubernetes 1.(N + 13), from 4.3 on. */
const OPENSHIFT_OFFSET = 13;

/** The oldest OpenShift 4 that has a catalog of bundles. */
const OLDEST_OPENSHIFT = 6;

/** The first and the last minor version. Undefined where the pipeline cannot read the range. */
function minorsOf(range: string): [number, number] | undefined {
  const [, exact, first, last] = /^\s*(=?)v?4\.(\d+)(?:\s*-\s*v?4\.(\d+)|(?:\s*,\s*v?4\.\d+)*)\s*$/.exec(range) ?? [];
  return first === undefined ? undefined : [Number(first), Number(last ?? (exact ? first : Infinity))];
}

/** Whether a bundle is for an OpenShift that the one it replaces is not for. With no range, a bundle is for all. */
export function isWider(range: string | undefined, replaced: string | undefined): boolean {
  const [ours, theirs] = [range, replaced].map((one) => minorsOf(one ?? '') ?? ([0, Infinity] as const));
  return Math.max(ours![0], OLDEST_OPENSHIFT) < theirs![0] || ours![1] > theirs![1];
}

/** The pipeline compares the oldest OpenShift that the bundle is for with `minKubeVersion`. */
function versionsLack(minKubeVersion: string | undefined, range: string | undefined): string | false {
  const oldest = minorsOf(range ?? '')?.[0];
  if (range !== undefined && oldest === undefined) {
    return `${OPENSHIFT_VERSIONS} in the form v4.16, =v4.16 or v4.14-v4.16`;
  }
  const version = parseVersion(minKubeVersion ?? '');
  if (!version) return false;
  const least = Math.max(3, Number(version.minor) + (version.patch > 0 ? 1 : 0) - OPENSHIFT_OFFSET);
  return (
    !(Number(oldest) >= least) &&
    `'bundleAnnotations: {${OPENSHIFT_VERSIONS}: v4.${least}}' or later, to agree with 'minKubeVersion'`
  );
}
