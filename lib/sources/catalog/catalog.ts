/** What resolution needs of a catalog. The bulk, which is descriptions, icons and inline manifests, is never kept. */
import { OpsynthError } from '../../base/errors';
import { parseVersion, type Version } from '../../base/semver/version';
import type { Warn } from '../../diagnostics/warning';
import {
  asText,
  field,
  listField,
  propertiesOf,
  readBlobs,
  textField,
  type CatalogBlob,
  type CatalogFile,
} from './blobs';

export interface Bundle {
  readonly catalog: Catalog;
  readonly package: string;
  readonly name: string;
  readonly version: Version;
  /** The `release` field of its package property, as the build metadata of a version. It orders bundles of one version. */
  readonly release?: Version;
  /** Empty for a bundle that is only inline. */
  readonly image: string;
  /** Whether it has `olm.bundle.object` properties, which are read again from `file` when needed. */
  readonly hasObjects: boolean;
  readonly file: CatalogFile;
  readonly place: string;
  readonly requiredPackages: readonly { readonly name: string; readonly range: string }[];
  /** As `group/version/Kind`. */
  readonly requiredApis: readonly string[];
  readonly providedApis: readonly string[];
  /** The failure message of each `olm.constraint`. */
  readonly constraints: readonly string[];
}

interface ChannelEntry {
  readonly name: string;
  /** The bundles that it `replaces` or `skips`. */
  readonly follows: readonly string[];
  readonly skipRange: string;
}

export interface CatalogPackage {
  readonly name: string;
  readonly channels: Map<string, ChannelEntry[]>;
  readonly bundles: Bundle[];
  /** Messages by `schema/name` of what is deprecated; the package's own name is empty. */
  readonly deprecations: Map<string, string>;
}

interface CatalogProps {
  /** The folder or image, as the user wrote it. */
  readonly location: string;
  readonly priority: number;
  /** Of the image, for a catalog that is one. */
  readonly digest?: string;
  readonly files: readonly CatalogFile[];
  readonly warn?: Warn;
}

/** Reads its files when it is first asked for a package, and again only for a second one. */
export class Catalog {
  public readonly location: string;
  public readonly priority: number;
  public readonly digest?: string;
  private readonly packages = new Map<string, CatalogPackage>();
  private readonly names = new Set<string>();
  private complete = false;

  constructor(private readonly props: CatalogProps) {
    this.location = props.location;
    this.priority = props.priority;
    this.digest = props.digest;
  }

  public package(name: string): CatalogPackage | undefined {
    if (this.names.size === 0) this.read(name);
    else if (this.names.has(name) && !this.packages.has(name)) this.read();
    return this.packages.get(name);
  }

  public allPackages(): CatalogPackage[] {
    this.read();
    return [...this.packages.values()];
  }

  /** Those seen on the way to any package that was asked for. */
  public packageNames(): string[] {
    return [...this.names];
  }

  private read(only?: string): void {
    if (this.complete) return;
    const known = new Set(this.packages.keys());
    const warn = only === undefined ? undefined : this.props.warn;
    const places = new Map<string, string>();
    for (const blob of readBlobs(this.props.files, only)) {
      if (!['olm.package', 'olm.channel', 'olm.bundle', 'olm.deprecations'].includes(blob.schema)) continue;
      const name = requiredText(blob, blob.schema === 'olm.package' ? 'name' : 'package');
      this.names.add(name);
      if (known.has(name) || (only !== undefined && name !== only)) continue;
      if (!this.packages.has(name)) {
        this.packages.set(name, { name, channels: new Map(), bundles: [], deprecations: new Map() });
      }
      this.add(this.packages.get(name)!, blob, warn);
      if (warn) warnOfRepeat(blob, places, warn);
    }
    this.complete = only === undefined;
  }

  private add(into: CatalogPackage, blob: CatalogBlob, warn?: Warn): void {
    const { schema, value, place } = blob;
    if (schema === 'olm.channel') {
      const name = requiredText(blob, 'name');
      const entries = listField(value, 'entries', place).map((entry) => readEntry(entry, place));
      into.channels.set(name, [...(into.channels.get(name) ?? []), ...entries]);
    } else if (schema === 'olm.bundle') {
      const bundle = readBundle(blob, warn);
      if (bundle) into.bundles.push({ ...bundle, catalog: this, package: into.name });
    } else if (schema === 'olm.deprecations') {
      for (const entry of listField(value, 'entries', place)) {
        const subject = ['schema', 'name'].map((key) => textField(field(entry, 'reference'), key, place)).join('/');
        into.deprecations.set(subject, textField(entry, 'message', place).trim());
      }
    }
  }
}

/** The catalog's message, for a bundle that is deprecated. */
export function deprecationOf(bundle: Bundle): string | undefined {
  return bundle.catalog.package(bundle.package)?.deprecations.get(`olm.bundle/${bundle.name}`);
}

/** The channels that list a bundle, sorted. */
export function channelsOf(bundle: Bundle): string[] {
  const channels = [...(bundle.catalog.package(bundle.package)?.channels ?? [])];
  return channels
    .filter(([, entries]) => entries.some((entry) => entry.name === bundle.name))
    .map(([name]) => name)
    .sort();
}

/** A stray copy of a file brings back the edges and bundles that were since taken out. `places` holds those seen so far. */
function warnOfRepeat({ schema, value, place }: CatalogBlob, places: Map<string, string>, warn: Warn): void {
  if (schema !== 'olm.channel' && schema !== 'olm.bundle') return;
  const subject = `${schema} ${textField(value, 'name', place)}`;
  const first = places.get(subject);
  if (first === undefined) return void places.set(subject, place);
  const remedy = 'remove one, or list its file in .indexignore';
  warn({
    id: 'catalog-entry-repeated',
    place,
    cause: `${subject} is also defined at ${first}, and both definitions are used`,
    remedy,
  });
}

function requiredText({ schema, value, place }: CatalogBlob, key: string): string {
  const text = textField(value, key, place);
  if (text === '') throw new OpsynthError(place, `the ${schema} has no '${key}'`, 'add it');
  return text;
}

function readEntry(entry: unknown, place: string): ChannelEntry {
  const skips = listField(entry, 'skips', place).map((skip) => asText(skip, 'skips', place));
  const follows = [textField(entry, 'replaces', place), ...skips].filter((name) => name !== '');
  return { name: textField(entry, 'name', place), follows, skipRange: textField(entry, 'skipRange', place) };
}

function readBundle(blob: CatalogBlob, warn?: Warn): Omit<Bundle, 'catalog' | 'package'> | undefined {
  const { value, file, place } = blob;
  const name = requiredText(blob, 'name');
  const [written, release] = ['version', 'release'].map((key) => field(propertiesOf(blob, 'olm.package')[0], key));
  const version = typeof written === 'string' ? parseVersion(asText(written, 'version', place)) : undefined;
  if (!version) {
    const remedy = "give its olm.package property a version such as '1.2.3'";
    warn?.({
      id: 'catalog-version-invalid',
      place,
      cause: `bundle ${name} has no valid version, so it is left out`,
      remedy,
    });
    return undefined;
  }
  const apiName = (api: unknown): string =>
    ['group', 'version', 'kind']
      .map((key) => field(api, key))
      .filter(isText)
      .join('/');
  const apis = (type: string): string[] => propertiesOf(blob, type).map((api) => asText(apiName(api), type, place));
  return {
    name,
    version,
    file,
    place,
    release: isText(release) ? parseVersion(`0.0.0+${asText(release, 'release', place)}`) : undefined,
    image: textField(value, 'image', place),
    hasObjects: propertiesOf(blob, 'olm.bundle.object').length > 0,
    requiredPackages: propertiesOf(blob, 'olm.package.required').map((required) => ({
      name: textField(required, 'packageName', place),
      range: textField(required, 'versionRange', place),
    })),
    requiredApis: apis('olm.gvk.required'),
    providedApis: apis('olm.gvk'),
    constraints: propertiesOf(blob, 'olm.constraint').map((constraint) =>
      textField(constraint, 'failureMessage', place),
    ),
  };
}

function isText(value: unknown): value is string {
  return typeof value === 'string';
}
