/** What the previous catalog holds. */
import { atOption, OpsynthError } from '../../../base/errors';
import { at, isObject, objectsAt, stringAt, stringsAt, type JsonObject } from '../../../base/json';
import { compareBundleVersions, parseVersion, type Version } from '../../../base/semver/version';
import { parseYaml } from '../../../base/yaml/read';
import { fitName } from '../../../kube/object/names';

/** The schema of the blob that opsynth adds for each release. OLM and opm keep such a blob, and otherwise ignore it. */
export const RECORD_SCHEMA = 'opsynth.release';
export const RECORD_FORMAT = 1;

export interface ChannelEntry {
  readonly name: string;
  readonly replaces?: string;
  readonly skips?: readonly string[];
  readonly skipRange?: string;
}

/** A bundle of the previous catalog. */
export interface EarlierBundle {
  readonly package: string;
  readonly name: string;
  readonly version?: Version;
  readonly blob: JsonObject;
  readonly record?: JsonObject;
  /** The package that owns each of the release's CRDs, by `group/kind`. */
  readonly owners: ReadonlyMap<string, string>;
}

export function isShardOf(name: string, packageName: string): boolean {
  return name.replace(/\d+$/, '') === `${fitName(packageName, 54)}-crds-`;
}

function propertiesOf(blob: JsonObject, type: string): unknown[] {
  return objectsAt(blob, 'properties')
    .filter((property) => property.type === type)
    .map(({ value }) => value);
}

/** What the catalog says of a bundle's ClusterServiceVersion, in the form of `olm.csv.metadata`. Older catalogs hold the object itself. */
export function csvMetadata({ blob }: Pick<EarlierBundle, 'blob'>): JsonObject {
  const [stated] = propertiesOf(blob, 'olm.csv.metadata');
  if (isObject(stated)) return stated;
  const csv = propertiesOf(blob, 'olm.bundle.object')
    .map((value) => Buffer.from(stringAt(value, 'data') ?? '', 'base64').toString())
    .filter((text) => text.includes('"ClusterServiceVersion"'))
    .map((text): unknown => [...parseYaml(text, String(blob.name))][0]?.value)
    .find((object) => at(object, 'kind') === 'ClusterServiceVersion');
  return { annotations: at(csv, 'metadata', 'annotations'), installModes: at(csv, 'spec', 'installModes') };
}

export function installModesOf(bundle: EarlierBundle): string[] {
  return objectsAt(csvMetadata(bundle), 'installModes').flatMap(({ type, supported }) =>
    supported ? [String(type)] : [],
  );
}

/** The `group/kind` of what a bundle owns. */
function kindsOf(blob: JsonObject): string[] {
  const described = objectsAt(propertiesOf(blob, 'olm.csv.metadata')[0], 'crdDescriptions', 'owned');
  return [
    ...propertiesOf(blob, 'olm.gvk').map((api) => `${String(at(api, 'group'))}/${String(at(api, 'kind'))}`),
    ...described.map(({ name, kind }) => `${String(name).replace(/^[^.]*\./, '')}/${String(kind)}`),
  ];
}

export class History {
  private readonly bundles = new Map<string, EarlierBundle[]>();

  constructor(public readonly blobs: readonly JsonObject[]) {
    const records = new Map(
      blobs
        .filter(({ schema }) => schema === RECORD_SCHEMA)
        .map((record) => [`${String(record.package)}/${String(record.name)}`, record]),
    );
    for (const [name, { format }] of records) {
      if (Number(format) !== RECORD_FORMAT) {
        throw new OpsynthError(
          atOption('outputs', 'olm', 'previous'),
          `its record of ${name} has the format '${String(format)}'`,
          'upgrade opsynth',
        );
      }
    }
    const all = blobs.filter(({ schema }) => schema === 'olm.bundle');
    const versionOf = (blob: JsonObject): string => stringAt(propertiesOf(blob, 'olm.package')[0], 'version') ?? '';
    const shards = all.filter((blob) => /-crds-\d+$/.test(String(blob.package)));
    for (const blob of all) {
      const [owner, name] = [String(blob.package), String(blob.name)];
      const record = records.get(`${owner}/${name}`);
      // A catalog that another tool has made from our bundles has no record, but still has the shards.
      const own = shards.filter(
        (shard) => isShardOf(String(shard.package), owner) && versionOf(shard) === versionOf(blob),
      );
      const owners = record
        ? objectsAt(record, 'crds').flatMap((shard) =>
            stringsAt(shard, 'kinds').map((kind) => [kind, String(shard.package)] as const),
          )
        : [blob, ...own].flatMap((one) => kindsOf(one).map((kind) => [kind, String(one.package)] as const));
      const version = parseVersion(versionOf(blob));
      if (!this.bundles.has(owner)) this.bundles.set(owner, []);
      this.bundles.get(owner)!.push({ package: owner, name, version, blob, record, owners: new Map(owners) });
    }
    for (const some of this.bundles.values()) {
      some.sort((a, b) => (a.version && b.version ? compareBundleVersions(a.version, b.version) : 0));
    }
  }

  /** A package's bundles, oldest first. */
  public bundlesOf(packageName: string): readonly EarlierBundle[] {
    return this.bundles.get(packageName) ?? [];
  }

  public bundle(packageName: string, name: string): EarlierBundle | undefined {
    return this.bundlesOf(packageName).find((one) => one.name === name);
  }

  public package(name: string): JsonObject | undefined {
    return this.blobs.find((blob) => blob.schema === 'olm.package' && blob.name === name);
  }

  public channels(packageName?: string): JsonObject[] {
    return this.blobs.filter((blob) => blob.schema === 'olm.channel' && (packageName ?? blob.package) === blob.package);
  }

  public entries(packageName: string, channel: string): ChannelEntry[] {
    return channelEntries(this.channels(packageName).find(({ name }) => name === channel));
  }
}

export function channelEntries(channel: JsonObject | undefined): ChannelEntry[] {
  return objectsAt(channel, 'entries') as unknown as ChannelEntry[];
}

/** The entries that no other replaces or skips. A `skipRange` does not count. */
export function headsOf(entries: readonly ChannelEntry[]): ChannelEntry[] {
  const passed = new Set(entries.flatMap((entry) => [entry.replaces, ...stringsAt(entry, 'skips')]));
  return entries.filter(({ name }) => !passed.has(name));
}
