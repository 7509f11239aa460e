/** Bundle images, and packages of catalogs. */
import { posix } from 'node:path';
import { OpsynthError } from '../../base/errors';
import { canonicalJson, equal, objectsAt } from '../../base/json';
import { parseJson } from '../../base/read-json';
import { compareVersions, parseVersion } from '../../base/version';
import type { Warning } from '../../diagnostics/warning';
import { originOf, withOrigin } from '../../kube/manifest';
import { asManifest } from '../../kube/read';
import { Cache, cacheDir, digestOf } from '../../registry/cache';
import type { PullContext } from '../../registry/options';
import { parseReference, pullImage, withDigest } from '../../registry/pull';
import type { Bundle, Catalog } from '../catalog/catalog';
import { inlineObjects } from '../catalog/inline';
import { openCatalog, type CatalogContext } from '../catalog/open';
import { parseRange } from '../catalog/range';
import { requirementProblem, resolveRequirements, type Requirement } from '../catalog/requirements';
import { resolve } from '../catalog/resolve';
import { catalogsOf, channelList, type CatalogSource } from '../catalog/source';
import type { Difference, Driver, PinChange, Resolved, SourceContext } from '../driver';
import { Reader } from '../files';
import type { BundlePin } from '../pin';
import type { LoadedSource } from '../source';
import { plain } from '../task';
import { convertBundle } from './convert';
import { readBundleFolder, type BundleContent } from './read';

/** `oci://image`, or a package of a catalog. */
type BundleSpec = string | CatalogSource;

type Digests = Pick<BundlePin, 'digest' | 'contentDigest' | 'catalogDigest'>;

export const driver: Driver<BundleSpec, BundlePin> = {
  asked: (spec) => (typeof spec === 'string' ? spec : `package ${spec.package}`),
  held: (pin) => (pin.catalog === undefined ? `oci://${pin.image}` : `package ${pin.package}`),
  difference,
  resolve: (spec, context, change) => {
    const { from } = change;
    const next = loadCurrent(spec, context, change);
    // A catalog image is rebuilt far more often than one bundle in it changes.
    const isAsBefore = from && !from.kind && isSameBundle(from, next.pin) && from.catalog === next.pin.catalog;
    return isAsBefore ? { ...next, pin: { ...next.pin, catalogDigest: from.catalogDigest } } : next;
  },
  load: (_spec, pin, context) => plain(() => ({ pin, source: loadPinned(pin, context) })),
};

export function isSameBundle(a: BundlePin, b: BundlePin): boolean {
  return a.name === b.name && a.image === b.image && a.digest === b.digest && a.contentDigest === b.contentDigest;
}

function difference(spec: BundleSpec, pin: BundlePin, place: string): Difference | undefined {
  if (typeof spec === 'string') return undefined;
  const held = `${pin.package} ${pin.version}`;
  const locations = catalogsOf(spec).map(({ location }) => location);
  const isLocked = (location: string): boolean => posix.join(location, '.') === posix.join(pin.catalog!, '.');
  if (!locations.some(isLocked)) return { held: `${held} from ${pin.catalog}`, asked: locations.join(' or ') };
  const [locked, asked] = [channelList(pin.channel), channelList(spec.channel)];
  const inWords = (channels: readonly string[]): string =>
    channels.length === 0 ? 'any channel' : `channel ${channels.join(' or ')}`;
  if (!equal(locked, asked)) return { held: `${held} from ${inWords(locked)}`, asked: inWords(asked) };
  const inRange = !spec.version || parseRange(spec.version, `${place}: source.version`)(parseVersion(pin.version)!);
  return inRange ? undefined : { held, asked: `version '${spec.version}'` };
}

function loadCurrent(
  spec: BundleSpec,
  context: SourceContext,
  { from, to, latest, force }: PinChange,
): Resolved<BundlePin> {
  if (typeof spec === 'string') {
    const image = spec.replace(/^oci:\/\//, '');
    const { source, digest } = loadImage(image, context);
    const { package: packageName, name, version } = source.sourceInfo!.bundle!;
    return { source, pin: { package: packageName, name, version, image, digest } };
  }
  const warnings: Warning[] = [];
  const catalogs = openCatalogs(spec, { ...context, warn: (problem) => void warnings.push(problem) });
  const channels = channelList(spec.channel);
  const ranges = [spec.version || [], to ?? []].flat();
  const before = from?.kind === undefined && from?.package === spec.package && !force ? from : undefined;
  const version = before && parseVersion(before.version);
  const installed = before && version && { name: before.name, version };
  const resolution = resolve(catalogs, { installed, latest, package: spec.package, channels, ranges });
  const { bundle } = resolution;
  const { source, digests } = loadBundle(bundle, context);
  const isMissing = (asked: Requirement): boolean =>
    !context.alongside?.includes(asked.package ?? asked.bundle?.package ?? '');
  warnings.push(...resolveRequirements(catalogs, bundle).filter(isMissing).map(requirementProblem));
  warnings.push(...resolution.warnings);
  const other = otherBundle(source, bundle.package, bundle.version.text);
  if (other) {
    warnings.push({
      id: 'version-mismatch',
      place: bundle.place,
      cause: `the catalog ${other}`,
      remedy: "check whether the image's tag was moved to another bundle",
    });
  }
  const origin = { catalog: bundle.catalog.location, channel: spec.channel, image: bundle.image || undefined };
  const pin = { package: bundle.package, name: bundle.name, version: bundle.version.text, ...origin, ...digests };
  return { pin, resolution, source: { ...source, warnings: [...warnings, ...source.warnings] } };
}

/** Loads the pinned bundle, and nothing else. With the bundle in the cache, this needs no registry and no catalog. */
function loadPinned(pin: BundlePin, context: PullContext): LoadedSource {
  if (pin.contentDigest === undefined) return loadImage(withDigest(pin.image!, pin.digest!), context).source;
  const content = new Cache(cacheDir()).readBlob(pin.contentDigest)?.toString() ?? contentFromCatalog(pin, context);
  return loadContent(content, pin);
}

function openCatalogs(spec: CatalogSource, context: CatalogContext): Catalog[] {
  const catalogs = catalogsOf(spec);
  if (catalogs.length === 0 || catalogs.some(({ location }) => location === '')) {
    throw new OpsynthError('source.catalog', 'it is empty', 'name a folder or an oci:// image');
  }
  return catalogs.map(({ location, priority }) => openCatalog(location, context, priority));
}

function loadBundle(bundle: Bundle, context: PullContext): { source: LoadedSource; digests: Digests } {
  const content = inlineContent(bundle);
  if (content === undefined) {
    const { source, digest } = loadImage(bundle.image, context);
    return { source, digests: { digest } };
  }
  const digest = bundle.image === '' ? undefined : parseReference(bundle.image).digest;
  return {
    source: loadContent(content, bundle),
    digests: { digest, contentDigest: keep(content), catalogDigest: bundle.catalog.digest },
  };
}

function loadImage(image: string, context: PullContext): { source: LoadedSource; digest: string } {
  const { folder, digest } = pullImage(image, 'bundle', context);
  // Messages name the image, since its folder in the cache means nothing to the user.
  const name = image.replace(/(:[^/@]+)@.*/, '$1');
  const renamed = (text: string): string => text.replaceAll(folder, () => name);
  const warnings: Warning[] = [];
  let content: BundleContent;
  try {
    content = readBundleFolder(
      folder,
      new Reader((problem) => void warnings.push({ ...problem, place: renamed(problem.place) })),
    );
  } catch (error) {
    if (!(error instanceof OpsynthError)) throw error;
    throw new OpsynthError(renamed(error.problem.place), renamed(error.problem.cause), error.problem.remedy);
  }
  for (const object of content.objects) {
    const origin = originOf(object);
    withOrigin(object, origin && { ...origin, file: renamed(origin.file) });
  }
  return { digest, source: convertBundle({ ...content, place: name, reference: withDigest(image, digest), warnings }) };
}

/** The text that an inline bundle is always loaded from, so that the catalog and the cache give the same bytes. Locks hold its digest. */
function inlineContent(bundle: Bundle): string | undefined {
  const objects = inlineObjects(bundle);
  const dependencies = bundle.requiredPackages.map(({ name, range }) => ({
    type: 'olm.package',
    value: { packageName: name, version: range },
  }));
  return objects && canonicalJson({ objects, dependencies });
}

function loadContent(
  content: string,
  { package: packageName, name, image = '' }: Pick<BundlePin, 'package' | 'name' | 'image'>,
): LoadedSource {
  const [value, place] = [parseJson(content), `bundle ${name}`];
  const objects = objectsAt(value, 'objects').map((object) => asManifest(object, place));
  return convertBundle({
    place,
    objects,
    package: packageName,
    reference: image,
    dependencies: objectsAt(value, 'dependencies'),
  });
}

function contentFromCatalog(pin: BundlePin, context: PullContext): string {
  const bundle = lockedCatalog(pin, context)
    .package(pin.package)
    ?.bundles.find(({ name }) => name === pin.name);
  const content = bundle && inlineContent(bundle);
  if (content !== undefined && keep(content) === pin.contentDigest) return content;
  const cause = `the locked bundle ${pin.name} ${bundle ? 'has changed' : 'is gone'}, and the cache does not have it`;
  throw new OpsynthError(pin.catalog!, cause, "restore the catalog, or run 'opsynth update'");
}

/** Registries delete old catalogs. The current one serves as well, since the bundle's own digest is checked. */
function lockedCatalog({ catalog, catalogDigest }: BundlePin, context: PullContext): Catalog {
  try {
    return openCatalog(catalog!, context, 0, catalogDigest);
  } catch (error) {
    if (!(error instanceof OpsynthError) || catalogDigest === undefined) throw error;
    return openCatalog(catalog!, context);
  }
}

/** Stores an inline bundle, so that it outlasts the catalog, and returns its digest. */
function keep(content: string): string {
  const [cache, digest] = [new Cache(cacheDir()), digestOf(content)];
  try {
    if (!cache.hasBlob(digest)) cache.writeBlob(digest, content);
  } catch (error) {
    // The catalog can give it again, so a build in a read-only sandbox goes on.
    if (!(error instanceof OpsynthError)) throw error;
  }
  return digest;
}

/** Where a loaded bundle is not the package and version that it was said to be, the end of a sentence that tells so. */
export function otherBundle({ sourceInfo }: LoadedSource, packageName: string, version: string): string | undefined {
  const found = sourceInfo!.bundle!;
  const [said, own] = [parseVersion(version), parseVersion(found.version)];
  const isSame = said && own ? compareVersions(said, own) === 0 : version === found.version;
  if (found.package === packageName && isSame) return undefined;
  return `says ${packageName} ${version}, but the bundle is ${found.package} ${found.version}`;
}
