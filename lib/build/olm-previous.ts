/** Loads `outputs.olm.previous`: a catalog, or the folders of published bundles. */
import { existsSync } from 'node:fs';
import { basename, join, resolve } from 'node:path';
import { codeOf, OpsynthError } from '../base/errors';
import { followLinks, holds } from '../base/files';
import { unique } from '../base/json';
import { together } from '../base/run';
import { parseImage, repositoryOf } from '../kube/images/image-reference';
import { channelEntries, headsOf, History, isShardOf } from '../outputs/olm/catalog/history';
import { publishedOf, type Published } from '../outputs/olm/catalog/published';
import type { Previous } from '../outputs/olm/olm';
import type { OlmOptions } from '../outputs/olm/options';
import { catalogRepository, parseImageRepository } from '../outputs/olm/release';
import { isImageLocation, parseReference } from '../registry/oci/reference';
import type { PullContext } from '../registry/options';
import { pullImage } from '../registry/pull';
import { isBundleFolder, readBundleFolder } from '../sources/bundle/read';
import type { CatalogFile } from '../sources/catalog/blobs';
import { findCatalogFiles, pullCatalog, readCatalogBlobs } from '../sources/catalog/open';
import { entriesOf, isFolder, Reader } from '../sources/local/files';
import type { OutputContext, PulledCatalog } from './output-context';

const PLACE = 'outputs.olm.previous';

export function readPrevious(
  previous: string | readonly string[],
  packageName: string,
  context: OutputContext,
): Previous {
  const folders = readPublishedFolders(previous, packageName, context);
  if (folders) return { folders };
  const { files = findCatalogFiles([previous].flat()[0]!, context), bundles = [] } = context.previousImage ?? {};
  return { blobs: readCatalogBlobs(files), pulled: bundles.map(readPublished) };
}

/** What a published bundle's files warn of is past mending. */
function readPublished(folder: string): Published {
  return publishedOf(readBundleFolder(folder, new Reader(() => {})));
}

/** The image that `previous` names, if it names one. */
export function previousImageOf({ previous }: OlmOptions = {}): string | undefined {
  return [previous ?? []].flat().find(isImageLocation);
}

/** Undefined where `previous` is a catalog. */
export function readPublishedFolders(
  previous: string | readonly string[],
  packageName: string,
  context: OutputContext,
): Published[] | undefined {
  const locations = [previous].flat();
  const found = locations.map((location) =>
    location.startsWith('oci://') ? [] : bundleFolders(checked(location, context), packageName),
  );
  const catalog = locations.find((_location, index) => found[index]!.length === 0);
  if (catalog === undefined) return [...new Set(found.flat())].map(readPublished);
  if (locations.length > 1) {
    throw new OpsynthError(
      PLACE,
      `'${catalog}' holds no bundle`,
      'give one catalog, or a list of folders that hold bundles',
    );
  }
  return !catalog.startsWith('oci://') && isRepository(resolve(context.baseDir ?? '.', catalog)) ? [] : undefined;
}

/**
 * Before the first push, the catalog that `opsynth push` publishes is empty. Any other image must exist.
 * @param name the operator's
 */
export async function pullPrevious(options: OlmOptions, name: string, context: PullContext): Promise<PulledCatalog> {
  const location = previousImageOf(options)!;
  try {
    const { files } = await pullCatalog(location, context);
    return { files, bundles: await pullHeads(files, options.package ?? name, location, context) };
  } catch (error) {
    const own = catalogRepository(
      { package: options.package ?? name, repository: parseImageRepository(options) },
      'catalog',
    );
    const image = parseImage(location.replace(/^oci:\/\/|:latest$/g, ''));
    const isOwn = image && !image.tag && !image.digest && repositoryOf(image) === repositoryOf(parseImage(own)!);
    if (isOwn && codeOf(error) === 'no-such-image') return { files: [], bundles: [] };
    throw error;
  }
}

/**
 * The newest release of each channel, where the catalog has no outline of it. Only the catalog's own registry is asked, since a
 * release job seldom has a login for another. Without a bundle, the build warns that it cannot review the upgrade.
 */
async function pullHeads(
  files: readonly CatalogFile[],
  name: string,
  catalog: string,
  context: PullContext,
): Promise<string[]> {
  const history = new History(readCatalogBlobs(files));
  const heads = history
    .channels(name)
    .flatMap((channel) => headsOf(channelEntries(channel)))
    .flatMap((entry) => history.bundle(name, entry.name) ?? [])
    .filter(({ record }) => !record?.outline);
  const images = heads.flatMap(({ version, owners }) =>
    unique([name, ...owners.values()])
      .flatMap((owner) => history.bundlesOf(owner).filter((one) => one.version?.text === version?.text))
      .map(({ blob }) => String(blob.image))
      .filter((image) => parseImage(image)?.host === parseReference(catalog).host),
  );
  try {
    return (await together(unique(images).map((image) => pullImage(image, 'bundle', context)))).map(
      ({ folder }) => folder,
    );
  } catch (error) {
    if (error instanceof OpsynthError) return [];
    throw error;
  }
}

function checked(location: string, { baseDir = '.', outdir }: OutputContext): string {
  const [from, to] = [followLinks(resolve(baseDir, location)), followLinks(outdir)];
  if (holds(to, from) || holds(from, to)) {
    const cause = `'${location}' ${holds(to, from) ? 'is inside' : 'holds'} the output folder, which every build replaces`;
    const remedy =
      'copy olm/catalog to a folder of its own when you release, or name the published image as oci://IMAGE';
    throw new OpsynthError(PLACE, cause, remedy);
  }
  if (existsSync(from)) return from;
  throw new OpsynthError(
    PLACE,
    `there is no '${location}'`,
    'check the path; for a first release, make it an empty folder',
  );
}

const foldersIn = (folder: string): string[] => (isFolder(folder) ? entriesOf(folder).filter(isFolder) : []);

/** A bundle, a folder of them, or a folder like OperatorHub's `operators`, of which only this package and its shards are read. */
function bundleFolders(path: string, packageName: string): string[] {
  if (isBundleFolder(path)) return [path];
  const own = foldersIn(path).filter(
    (folder) => basename(folder) === packageName || isShardOf(basename(folder), packageName),
  );
  return [path, ...own].flatMap(foldersIn).filter(isBundleFolder);
}

/** Whether a folder is laid out as OperatorHub's, though it has no release of this package yet. */
function isRepository(path: string): boolean {
  return existsSync(join(path, 'ci.yaml')) || foldersIn(path).some((folder) => foldersIn(folder).some(isBundleFolder));
}
