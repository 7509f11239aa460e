/** What the previous catalog holds. */
import { OpsynthError } from '../../../base/errors';
import { at, objectsAt, stringAt, stringsAt, type JsonObject } from '../../../base/json';
import { compareBundleVersions, parseVersion, type Version } from '../../../base/version';

/** The schema of the blob that opsynth adds for each release. OLM and opm keep such a blob, and otherwise ignore it. */
export const RECORD_SCHEMA = 'opsynth.release';
export const RECORD_FORMAT = 1;

export interface Entry {
  readonly name: string;
  readonly replaces?: string;
  readonly skips?: readonly string[];
  readonly skipRange?: string;
}

/** A bundle of the previous catalog. */
export interface Earlier {
  readonly package: string;
  readonly name: string;
  readonly version?: Version;
  readonly blob: JsonObject;
  readonly record?: JsonObject;
  /** The package that owns each of the release's CRDs, by `group/kind`. */
  readonly owners: ReadonlyMap<string, string>;
}

export class History {
  private readonly bundles = new Map<string, Earlier[]>();

  constructor(public readonly blobs: readonly JsonObject[]) {
    const records = new Map(
      blobs
        .filter(({ schema }) => schema === RECORD_SCHEMA)
        .map((record) => [`${String(record.package)}/${String(record.name)}`, record]),
    );
    for (const [name, { format }] of records) {
      if (Number(format) !== RECORD_FORMAT) {
        throw new OpsynthError(
          'outputs.olm.previous',
          `its record of ${name} has the format '${String(format)}'`,
          'upgrade opsynth',
        );
      }
    }
    for (const blob of blobs.filter(({ schema }) => schema === 'olm.bundle')) {
      const [owner, name] = [String(blob.package), String(blob.name)];
      const values = (type: string): unknown[] =>
        objectsAt(blob, 'properties')
          .filter((property) => property.type === type)
          .map(({ value }) => value);
      const record = records.get(`${owner}/${name}`);
      const owners = record
        ? objectsAt(record, 'crds').flatMap((shard) =>
            stringsAt(shard, 'kinds').map((kind) => [kind, String(shard.package)] as const),
          )
        : values('olm.gvk').map((api) => [`${String(at(api, 'group'))}/${String(at(api, 'kind'))}`, owner] as const);
      const version = parseVersion(stringAt(values('olm.package')[0], 'version') ?? '');
      if (!this.bundles.has(owner)) this.bundles.set(owner, []);
      this.bundles.get(owner)!.push({ package: owner, name, version, blob, record, owners: new Map(owners) });
    }
    for (const all of this.bundles.values()) {
      all.sort((a, b) => (a.version && b.version ? compareBundleVersions(a.version, b.version) : 0));
    }
  }

  /** A package's bundles, oldest first. */
  public bundlesOf(packageName: string): readonly Earlier[] {
    return this.bundles.get(packageName) ?? [];
  }

  public bundle(packageName: string, name: string): Earlier | undefined {
    return this.bundlesOf(packageName).find((one) => one.name === name);
  }

  public package(name: string): JsonObject | undefined {
    return this.blobs.find((blob) => blob.schema === 'olm.package' && blob.name === name);
  }

  public channels(packageName?: string): JsonObject[] {
    return this.blobs.filter((blob) => blob.schema === 'olm.channel' && (packageName ?? blob.package) === blob.package);
  }

  public entries(packageName: string, channel: string): Entry[] {
    return entriesOf(this.channels(packageName).find(({ name }) => name === channel));
  }
}

export function entriesOf(channel: JsonObject | undefined): Entry[] {
  return objectsAt(channel, 'entries') as unknown as Entry[];
}

/** The entries that no other replaces or skips. A `skipRange` does not count. */
export function headsOf(entries: readonly Entry[]): Entry[] {
  const passed = new Set(entries.flatMap((entry) => [entry.replaces, ...stringsAt(entry, 'skips')]));
  return entries.filter(({ name }) => !passed.has(name));
}
