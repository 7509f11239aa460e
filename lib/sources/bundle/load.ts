/** Loads a bundle: the one that an image or a catalog gives today, or the one that is locked. */
import { OpsynthError } from '../../base/errors';
import { at, canonicalJson, objectsAt } from '../../base/json';
import { parseJson } from '../../base/read-json';
import { together } from '../../base/run';
import { compareVersions, parseVersion } from '../../base/semver/version';
import type { Warning } from '../../diagnostics/warning';
import { originOf, withOrigin } from '../../kube/object/manifest';
import { asManifest } from '../../kube/object/read';
import { Cache, cacheDir, digestOf } from '../../registry/cache';
import { parseReference, withDigest } from '../../registry/oci/reference';
import type { PullContext } from '../../registry/options';
import { pullImage } from '../../registry/pull';
import type { Bundle, Catalog } from '../catalog/catalog';
import { inlineObjects } from '../catalog/inline';
import { openCatalog, type CatalogContext } from '../catalog/open';
import { requirementProblem, resolveRequirements, type Requirement } from '../catalog/requirements';
import { formatHops, resolve, type Resolution } from '../catalog/resolve';
import { catalogsOf, channelList, type CatalogSource } from '../catalog/source';
import { Reader } from '../local/files';
import type { LoadedSource } from '../source';
import type { PinChange, Resolved, SourceContext } from '../source-kind';
import { convertBundle } from './convert';
import type { BundlePin } from './pin';
import { readBundleFolder, type BundleContent } from './read';

type Digests = Pick<BundlePin, 'digest' | 'contentDigest' | 'catalogDigest'>;

/** @param spec `oci://image`, or a package of a catalog */
export async function loadCurrent(
  spec: string | CatalogSource,
  context: SourceContext,
  { from, to, latest, force }: PinChange<BundlePin>,
): Promise<Resolved<BundlePin>> {
  if (typeof spec === 'string') {
    const image = spec.replace(/^oci:\/\//, '');
    const { source, digest } = await loadImage(image, context);
    const { package: packageName, name, version } = source.sourceInfo!.bundle!;
    return { source, pin: { kind: 'bundle', package: packageName, name, version, image, digest } };
  }
  const warnings: Warning[] = [];
  const catalogs = await openCatalogs(spec, { ...context, warn: (problem) => void warnings.push(problem) });
  const channels = channelList(spec.channel);
  const ranges = [spec.version || [], to ?? []].flat();
  const before = from?.package === spec.package && !force ? from : undefined;
  const version = before && parseVersion(before.version);
  const installed = before && version && { name: before.name, version };
  const resolution = resolve(catalogs, { installed, latest, package: spec.package, channels, ranges });
  const { bundle } = resolution;
  const { source, digests } = await loadBundle(bundle, context);
  const alongside = context.alongside?.map((one) => at(one.spec, 'package') ?? at(one.pin, 'package'));
  const isMissing = (asked: Requirement): boolean => !alongside?.includes(asked.package ?? asked.bundle?.package ?? '');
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
  return {
    pin: { kind: 'bundle', ...pin },
    source: { ...source, warnings: [...warnings, ...source.warnings] },
    beyondRange: resolution.beyondRange?.version.text,
    hops: resolution.path.map((hop) => hop.version.text),
    notes: hopsAhead(resolution),
  };
}

function hopsAhead({ bundle, path }: Resolution): string[] {
  if (path.length > 0 && !path.includes(bundle)) {
    const hops = path.map(({ version }) => version.text).join(' -> ');
    return [`this is OLM's choice, but another way goes further: ${hops}. Take that from the old lock, with --to.`];
  }
  const rest = path.slice(path.indexOf(bundle) + 1);
  return rest.length === 0
    ? []
    : [`further hops: ${formatHops(bundle, rest)}. Apply this one first, then update again.`];
}

/** Loads the pinned bundle, and nothing else. With the bundle in the cache, this needs no registry and no catalog. */
export async function loadPinned(pin: BundlePin, context: SourceContext): Promise<LoadedSource> {
  const cached = pin.contentDigest && new Cache(cacheDir()).readBlob(pin.contentDigest)?.toString();
  const source =
    pin.contentDigest === undefined
      ? (await loadImage(withDigest(pin.image!, pin.digest!), context)).source
      : loadContent(cached ?? (await contentFromCatalog(pin, context)), pin);
  const other = otherBundle(source, pin.package, pin.version);
  if (!other) return source;
  const remedy = "the digest decides what is built: choose a version with 'opsynth update --force --to VERSION'";
  const warning = { id: 'version-mismatch', place: context.lockFile!, cause: `the lock ${other}`, remedy } as const;
  return { ...source, warnings: [warning, ...source.warnings] };
}

function openCatalogs(spec: CatalogSource, context: CatalogContext): Promise<Catalog[]> {
  const catalogs = catalogsOf(spec);
  if (catalogs.length === 0 || catalogs.some(({ location }) => location === '')) {
    throw new OpsynthError('source.catalog', 'it is empty', 'name a folder or an oci:// image');
  }
  return together(catalogs.map(({ location, priority }) => openCatalog(location, context, priority)));
}

async function loadBundle(bundle: Bundle, context: PullContext): Promise<{ source: LoadedSource; digests: Digests }> {
  const content = inlineContent(bundle);
  if (content === undefined) {
    const { source, digest } = await loadImage(bundle.image, context);
    return { source, digests: { digest } };
  }
  const digest = bundle.image === '' ? undefined : parseReference(bundle.image).digest;
  return {
    source: loadContent(content, bundle),
    digests: { digest, contentDigest: keep(content), catalogDigest: bundle.catalog.digest },
  };
}

async function loadImage(image: string, context: PullContext): Promise<{ source: LoadedSource; digest: string }> {
  const { folder, digest } = await pullImage(image, 'bundle', context);
  // Messages name the image, since its folder in the cache means nothing to the user.
  const name = image.replace(/(:[^/@]+)@.*/, '$1');
  const renamed = (text: string): string => text.replaceAll(folder, () => name);
  const warnings: Warning[] = [];
  let content: BundleContent;
  try {
    content = readBundleFolder(
      folder,
      new Reader(
        (problem) =>
          void warnings.push({
            ...problem,
            place: renamed(problem.place),
            file: problem.file && renamed(problem.file),
          }),
      ),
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

async function contentFromCatalog(pin: BundlePin, context: PullContext): Promise<string> {
  const bundle = (await lockedCatalog(pin, context))
    .package(pin.package)
    ?.bundles.find(({ name }) => name === pin.name);
  const content = bundle && inlineContent(bundle);
  if (content !== undefined && keep(content) === pin.contentDigest) return content;
  const cause = `the locked bundle ${pin.name} ${bundle ? 'has changed' : 'is gone'}, and the cache does not have it`;
  throw new OpsynthError(pin.catalog!, cause, "restore the catalog, or run 'opsynth update'");
}

/** Registries delete old catalogs. The current one serves as well, since the bundle's own digest is checked. */
async function lockedCatalog({ catalog, catalogDigest }: BundlePin, context: PullContext): Promise<Catalog> {
  try {
    return await openCatalog(catalog!, context, 0, catalogDigest);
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
function otherBundle({ sourceInfo }: LoadedSource, packageName: string, version: string): string | undefined {
  const found = sourceInfo!.bundle!;
  const [said, own] = [parseVersion(version), parseVersion(found.version)];
  const isSame = said && own ? compareVersions(said, own) === 0 : version === found.version;
  if (found.package === packageName && isSame) return undefined;
  return `says ${packageName} ${version}, but the bundle is ${found.package} ${found.version}`;
}
