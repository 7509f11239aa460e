/** Measures a release as OLM does, against the limits of what it stores. */
import { OpsynthError, type Place } from '../../../base/errors';
import { canonicalJson, objectsAt, unique, type JsonObject } from '../../../base/json';
import type { Warn } from '../../../diagnostics/warning';
import { about } from '../../../kube/object/about';
import { groupOf, nameOf, type Manifest } from '../../../kube/object/manifest';
import type { BuiltBundle } from '../bundle/bundle';

/** The ConfigMap that OLM v0 unpacks a bundle into. */
export const BUNDLE_LIMIT = 1_048_576;
/** One request to etcd, and so one stored object. */
export const OBJECT_LIMIT = 1_572_864;
const ANNOTATIONS_LIMIT = 262_144;
/** The share of a limit past which OLM's validator warns. */
export const SAFE = 0.85;

function jsonSize(value: unknown): number {
  return Buffer.byteLength(canonicalJson(value));
}

/** A bundle with what the catalog says of it. */
export interface Listed {
  readonly bundle: BuiltBundle;
  readonly image: string;
  readonly properties: readonly JsonObject[];
}

/**
 * The size of the one InstallPlan in which OLM v0 installs these bundles. It has a step for each object, and each step
 * repeats its bundle's properties, as JSON in a string in a string. The names that only an install decides count as 63 bytes.
 */
export function installPlanSize(all: readonly Listed[]): number {
  const name = 'n'.repeat(63);
  const step = (resolving: string, { apiVersion, kind, metadata }: Manifest, manifest: string): number =>
    1 +
    jsonSize({
      resolving,
      status: 'NotPresent',
      resource: {
        group: groupOf({ apiVersion }),
        kind,
        manifest,
        name: metadata.name,
        sourceName: name,
        sourceNamespace: name,
        version: apiVersion.split('/').at(-1),
      },
    });
  const generated = (kind: string): Manifest => ({
    apiVersion: 'rbac.authorization.k8s.io/v1',
    kind,
    metadata: { name },
  });
  return all.reduce((sum, { bundle: { csv, objects }, image, properties }) => {
    const listed = JSON.stringify({ properties: properties.filter(({ type }) => type !== 'olm.csv.metadata') });
    const reference = JSON.stringify({
      kind: 'ConfigMap',
      name,
      namespace: name,
      catalogSourceName: name,
      catalogSourceNamespace: name,
      replaces: csv.metadata.name,
      properties: listed,
    });
    const grants = ['permissions', 'clusterPermissions'].flatMap((field) =>
      objectsAt(csv, 'spec', 'install', 'spec', field),
    );
    const accounts = unique(grants.map(({ serviceAccountName }) => serviceAccountName));
    const steps = [
      csv,
      ...objects,
      ...accounts.map(() => generated('ServiceAccount')),
      ...grants.flatMap(() => [generated('ClusterRole'), generated('ClusterRoleBinding')]),
    ];
    const subscription = step(csv.metadata.name, generated('Subscription'), 'm'.repeat(900));
    const lookup = 600 + image.length + jsonSize(listed);
    return (
      sum +
      subscription +
      lookup +
      steps.length * (jsonSize(reference) - 2) +
      steps.reduce((bytes, object) => bytes + step(csv.metadata.name, object, ''), 0)
    );
  }, 2000);
}

function share(bytes: number, limit: number): string {
  return `${String(Math.ceil(bytes / 1024)).padStart(5)} of ${limit / 1024} KiB ${String(Math.ceil((bytes / limit) * 100)).padStart(3)}%`;
}

const SHRINK = "shrink the CRDs with 'crds.descriptions: false' or 'crds.include'";

/** Refuses what cannot be stored, warns of what is near that, and gives the budget as a table. */
export function checkBudget(all: readonly Listed[], warn: Warn): string[] {
  const rows: [string, string][] = [];
  const check = (place: Place, what: string, bytes: number, limit: number, remedy: string): string => {
    const cause = `it takes ${share(bytes, limit)
      .trim()
      .replace(/ +(\d+%)/, ' ($1)')} ${what}`;
    if (bytes > limit) throw new OpsynthError(place, cause, remedy);
    if (bytes > limit * SAFE) {
      warn({ id: 'olm-size-near-limit', ...place, cause, remedy: `before it reaches the limit, ${remedy}` });
    }
    return share(bytes, limit);
  };
  for (const { bundle } of all) {
    const remedy =
      bundle.crds.length > 1
        ? `${SHRINK}, or let some leave it with 'outputs.olm.moveCrds'`
        : bundle.crds.length > 0
          ? SHRINK
          : 'shrink its ConfigMaps, icon and examples';
    const size = check(
      { place: `bundle ${bundle.package}` },
      'in the ConfigMap that OLM unpacks it into',
      bundle.packed,
      BUNDLE_LIMIT,
      remedy,
    );
    rows.push([`bundle ${bundle.package}`, `${size}  ${bundle.crds.length} CRD${bundle.crds.length === 1 ? '' : 's'}`]);
    check(
      about(bundle.csv),
      'in annotations',
      jsonSize(bundle.csv.metadata.annotations),
      ANNOTATIONS_LIMIT,
      "shorten 'annotations' or 'examples'",
    );
  }
  rows.push([
    'InstallPlan',
    check(
      { place: 'InstallPlan' },
      'in etcd',
      installPlanSize(all),
      OBJECT_LIMIT,
      "install fewer objects: 'crds.include' leaves CRDs out",
    ),
  ]);
  // Only an object with a long YAML can have a long JSON.
  const files = all.flatMap(({ bundle }) =>
    [bundle.csv, ...bundle.objects].map((object, index) => ({ object, length: bundle.files[index]!.text.length })),
  );
  const long = files
    .sort((a, b) => b.length - a.length)
    .filter(({ length }, index) => index < 2 || length > OBJECT_LIMIT / 2);
  const sized = long.map(({ object }) => ({ object, bytes: jsonSize(object) })).sort((a, b) => b.bytes - a.bytes);
  const [largest] = sized.map(
    ({ object, bytes }) => `${check(about(object), 'in etcd', bytes, OBJECT_LIMIT, SHRINK)}  ${nameOf(object)}`,
  );
  rows.push(['largest object', largest!]);
  const width = Math.max(...rows.map(([label]) => label.length));
  return rows.map(([label, text]) => `${label.padEnd(width)}  ${text}`);
}
