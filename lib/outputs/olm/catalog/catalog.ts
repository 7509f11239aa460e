/** The file-based catalog: the previous one, with this release added. */
import { atOption, OpsynthError } from '../../../base/errors';
import {
  at,
  canonicalJson,
  clone,
  compareText,
  isObject,
  objectAt,
  objectsAt,
  stringAt,
  type JsonObject,
} from '../../../base/json';
import { toYaml } from '../../../base/yaml/write';
import { HEADER } from '../../../folder/layout';
import { isDnsLabel } from '../../../kube/object/names';
import { crdGroupKind } from '../../../kube/ordering/needs';
import { apisOf } from '../bundle/apis';
import { releaseDigest, type BuiltBundle, type BundleInputs } from '../bundle/bundle';
import { bundleImage, type Release } from '../release';
import type { Listed } from '../size/budget';
import { checkChannel, withEntry } from './channels';
import { channelEntries, RECORD_FORMAT, RECORD_SCHEMA, type ChannelEntry, type History } from './history';
import { objectsIn, outlineOf } from './outline';
import { isPinOf, withImage } from './pushed';

/** The fields of a ClusterServiceVersion's `spec` that `olm.csv.metadata` repeats under the same names. */
const LISTED_FIELDS = [
  'description',
  'displayName',
  'installModes',
  'keywords',
  'links',
  'maintainers',
  'maturity',
  'minKubeVersion',
  'nativeAPIs',
  'provider',
];

const SCHEMA_ORDER = ['olm.package', 'olm.channel', 'olm.bundle'];

/** A bundle with its properties, as `opm render` gives them. `withApis` adds one for each API that it serves. */
export function listedOf(
  bundle: BuiltBundle,
  release: Pick<Release, 'version' | 'repository'>,
  withApis: boolean,
): Listed {
  const { csv } = bundle;
  const spec = objectAt(csv, 'spec')!;
  const api = (type: string, { group, kind, version }: JsonObject): JsonObject => ({
    type,
    value: { group, kind, version },
  });
  const required = objectsAt(spec, 'customresourcedefinitions', 'required').map((one) => ({
    ...one,
    group: String(one.name).replace(/^[^.]*\./, ''),
  }));
  const metadata = {
    annotations: csv.metadata.annotations,
    labels: csv.metadata.labels,
    apiServiceDefinitions: spec.apiservicedefinitions,
    crdDescriptions: spec.customresourcedefinitions,
    ...Object.fromEntries(LISTED_FIELDS.map((key) => [key, spec[key]])),
  };
  const properties = [
    ...(withApis ? bundle.crds.flatMap(apisOf).map((one) => api('olm.gvk', { ...one })) : []),
    ...objectsAt(spec, 'apiservicedefinitions', 'owned').map((one) => api('olm.gvk', one)),
    ...[...required, ...objectsAt(spec, 'apiservicedefinitions', 'required')].map((one) =>
      api('olm.gvk.required', one),
    ),
    { type: 'olm.package', value: { packageName: bundle.package, version: release.version.text } },
    ...bundle.dependencies.map(requirementOf),
    ...[...bundle.properties, ...parseDeclaredProperties(csv.metadata.annotations?.['olm.properties'])].filter(
      ({ type }) => type !== 'olm.package',
    ),
    { type: 'olm.csv.metadata', value: metadata },
  ];
  return {
    bundle,
    image: bundleImage(bundle.package, release),
    properties: clone([...new Map(properties.map((one) => [canonicalJson(one), one])).values()]),
  };
}

export function bundleBlob({ bundle: { package: name, csv }, image, properties }: Listed): JsonObject {
  const relatedImages = [{ name: '', image }, ...objectsAt(csv, 'spec', 'relatedImages')];
  return { schema: 'olm.bundle', package: name, name: csv.metadata.name, image, properties, relatedImages };
}

function requirementOf({ type, value }: JsonObject): JsonObject {
  if (type === 'olm.package') {
    return {
      type: 'olm.package.required',
      value: { packageName: at(value, 'packageName'), versionRange: at(value, 'version') },
    };
  }
  return { type: type === 'olm.gvk' || type === 'olm.label' ? `${type}.required` : type, value };
}

function parseDeclaredProperties(text: string | undefined): JsonObject[] {
  try {
    return [JSON.parse(text ?? '[]') as unknown].flat().filter(isObject);
  } catch {
    throw new OpsynthError(
      atOption('outputs', 'olm', 'annotations'),
      "'olm.properties' is not JSON",
      'give a list of objects with a type and a value',
    );
  }
}

/** The blob that lets the next release keep each CRD's owner, review the upgrade, and see a clash or a changed release. */
function recordOf(bundles: readonly BuiltBundle[], objects: readonly string[]): JsonObject {
  const [controller] = bundles as [BuiltBundle];
  const crds = bundles
    .filter((bundle) => bundle.crds.length > 0)
    .map((bundle) => ({ package: bundle.package, kinds: bundle.crds.map(crdGroupKind).sort() }));
  return {
    schema: RECORD_SCHEMA,
    format: RECORD_FORMAT,
    package: controller.package,
    name: controller.csv.metadata.name,
    digest: releaseDigest(bundles),
    crds,
    objects,
    outline: outlineOf(objectsIn(bundles)),
  };
}

interface Addition {
  readonly inputs: BundleInputs;
  /** The controller's bundle first. */
  readonly bundles: readonly Listed[];
  readonly entryIn: (channel: string, packageName: string) => ChannelEntry;
  /** The objects that the release installs, by name. */
  readonly objects: readonly string[];
}

/** A shard follows its controller's default channel, where it has a release in that. */
export function defaultChannelOf(packageName: string, { defaultChannel, channels }: Release, history: History): string {
  return channels.includes(defaultChannel) || history.entries(packageName, defaultChannel).length > 0
    ? defaultChannel
    : channels[0]!;
}

export function makeCatalogBlobs({ inputs, bundles, entryIn, objects }: Addition, history: History): JsonObject[] {
  const { release, listing } = inputs;
  const record = recordOf(
    bundles.map(({ bundle }) => bundle),
    objects,
  );
  const released = history
    .bundlesOf(release.package)
    .find(({ name, version }) => name === record.name || version?.text === release.version.text);
  if (
    released &&
    (released.record?.digest !== record.digest || !isPinOf(String(released.blob.image), bundles[0]!.image))
  ) {
    const cause = `the previous catalog has ${released.name} already, ${released.record ? 'with other content or another image' : 'from another build'}`;
    throw new OpsynthError(atOption('version'), cause, "a release is never rewritten: raise 'version'");
  }
  const blobs = new Set(history.blobs);
  const replace = (old: JsonObject | undefined, blob: JsonObject): void => {
    if (old) blobs.delete(old);
    blobs.add(clone({ ...old, ...clone(blob) }));
  };
  for (const listed of bundles) {
    const { package: name, csv } = listed.bundle;
    const icon = name === release.package ? listing.spec.icon?.[0] : undefined;
    replace(history.package(name), {
      schema: 'olm.package',
      name,
      defaultChannel: defaultChannelOf(name, release, history),
      description: at(csv, 'spec', 'description'),
      icon,
    });
    for (const channel of release.channels) {
      const old = history.channels(name).find((one) => one.name === channel);
      replace(old, {
        schema: 'olm.channel',
        package: name,
        name: channel,
        entries: withEntry(entryIn(channel, name), channel, name, release, history),
      });
    }
    const present = history.bundle(name, csv.metadata.name)?.blob;
    // A pushed catalog names this release by digest. With its tag back, a build gives the same files before and after the push.
    if (!present) blobs.add(bundleBlob(listed));
    else if (isPinOf(String(present.image), listed.image)) replace(present, withImage(present, listed.image));
  }
  if (!released) blobs.add(record);
  checkCatalog([...blobs]);
  return [...blobs];
}

/** What `opm validate` checks of the graph. Our own additions pass by construction, so a fault is the previous catalog's. */
function checkCatalog(blobs: readonly JsonObject[]): void {
  const fail = (cause: string): OpsynthError =>
    new OpsynthError(atOption('outputs', 'olm', 'previous'), cause, "correct that catalog: 'opm validate' tells more");
  const keys = new Set<string>();
  for (const { schema, package: owner, name } of blobs.filter((blob) => SCHEMA_ORDER.includes(String(blob.schema)))) {
    const key = `${String(schema)} ${schema === 'olm.package' ? '' : `${String(owner)}/`}${String(name)}`;
    if (keys.has(key)) throw fail(`it holds ${key} twice`);
    keys.add(key);
  }
  const channels = blobs.filter(({ schema }) => schema === 'olm.channel');
  const entered = new Set(
    channels.flatMap((channel) =>
      channelEntries(channel).map(({ name }) => `olm.bundle ${String(channel.package)}/${name}`),
    ),
  );
  const needed = [
    ...entered,
    ...channels.map((channel) => `olm.package ${String(channel.package)}`),
    ...blobs
      .filter(({ schema }) => schema === 'olm.package')
      .map(({ name, defaultChannel }) => `olm.channel ${String(name)}/${String(defaultChannel)}`),
  ];
  const missing = needed.find((key) => !keys.has(key));
  if (missing) throw fail(`it refers to ${missing}, and does not hold it`);
  const unlisted = [...keys].find((key) => key.startsWith('olm.bundle ') && !entered.has(key));
  if (unlisted) throw fail(`its ${unlisted} is in no channel`);
  for (const channel of channels) {
    checkChannel(`channel ${String(channel.name)} of ${String(channel.package)}`, channelEntries(channel));
  }
}

/** The catalog without what ties controllers to their shards, since OLM v1 refuses a bundle that requires another. Undefined with no shards. */
export function withoutShardRequirements(blobs: readonly JsonObject[]): JsonObject[] | undefined {
  const records = blobs.filter(({ schema }) => schema === RECORD_SCHEMA);
  const shards = new Set(
    records.flatMap((record) =>
      objectsAt(record, 'crds')
        .map((shard) => shard.package)
        .filter((name) => name !== record.package),
    ),
  );
  if (shards.size === 0) return undefined;
  const isTie = ({ type, value }: JsonObject): boolean =>
    type === 'olm.package.required' && shards.has(at(value, 'packageName'));
  return blobs.map((blob) =>
    blob.schema === 'olm.bundle'
      ? { ...blob, properties: objectsAt(blob, 'properties').filter((property) => !isTie(property)) }
      : blob,
  );
}

/** A catalog's folder, with a file for each package. */
export function catalogFolderFiles(folder: string, blobs: readonly JsonObject[]): [string, string][] {
  const rank = ({ schema }: JsonObject): number => SCHEMA_ORDER.indexOf(String(schema)) + 1 || SCHEMA_ORDER.length + 1;
  const sorted = blobs.toSorted(
    (a, b) =>
      rank(a) - rank(b) ||
      compareText(`${String(a.schema)} ${String(a.name)}`, `${String(b.schema)} ${String(b.name)}`),
  );
  const files = new Map<string, string[]>();
  for (const blob of sorted) {
    const owner = stringAt(blob, blob.schema === 'olm.package' ? 'name' : 'package') ?? '';
    const path = `${folder}/${isDnsLabel(owner) ? `${owner}/` : ''}catalog.yaml`;
    (files.get(path) ?? files.set(path, []).get(path)!).push(toYaml(blob));
  }
  return [...files].map(([path, texts]) => [path, HEADER + texts.join('---\n')]);
}

/** It stands beside the catalog's folder, since opm would take it for a blob. */
export function catalogDockerfile(folder: string, baseImage: string): [string, string] {
  const dockerfile = [
    `FROM ${baseImage}`,
    '',
    `COPY ${folder} /configs`,
    'RUN ["/bin/opm", "serve", "/configs", "--cache-dir=/tmp/cache", "--cache-only"]',
    '',
    'LABEL operators.operatorframework.io.index.configs.v1=/configs',
    'ENTRYPOINT ["/bin/opm"]',
    'CMD ["serve", "/configs", "--cache-dir=/tmp/cache"]',
  ];
  return [`${folder}.Dockerfile`, `${HEADER}${dockerfile.join('\n')}\n`];
}
