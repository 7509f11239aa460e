/** Finds the charts, bundles and catalogs among an operator's output files, and says where each goes. */
import { objectAt, stringAt, unique, type JsonObject } from '../../base/json';
import { parseVersion } from '../../base/semver/version';
import { parseYaml } from '../../base/yaml/read';
import { parseChartRepository } from '../../outputs/helm/metadata';
import type { HelmOptions } from '../../outputs/helm/options';
import { isShardOf } from '../../outputs/olm/catalog/history';
import type { OlmOptions } from '../../outputs/olm/options';
import { bundleImage, catalogRepository, parseImageRepository, versionTag } from '../../outputs/olm/release';
import type { Contents } from '../../registry/oci/pack';

interface Folder {
  /** Below the operator's output folder. */
  readonly path: string;
  readonly files: Contents;
  /** With the tag of its version. */
  readonly image: string;
}

export interface ChartFolder extends Folder {
  readonly metadata: JsonObject;
}

export interface BundleFolder extends Folder {
  readonly package: string;
  /** That of its ClusterServiceVersion. */
  readonly name: string;
  readonly labels: JsonObject;
}

export interface CatalogFolder extends Folder {
  readonly blobs: readonly JsonObject[];
}

export const CHART_FILE = 'Chart.yaml';
export const ANNOTATIONS_FILE = 'metadata/annotations.yaml';
export const isCsvFile = (path: string): boolean => path.endsWith('.clusterserviceversion.yaml');

export const isInBundleImage = (path: string): boolean => /^(manifests|metadata)\//.test(path);

export function below(files: Contents, folder: string): Contents {
  const prefix = folder && `${folder}/`;
  return new Map(
    [...files].flatMap(([path, text]) => (path.startsWith(prefix) ? [[path.slice(prefix.length), text] as const] : [])),
  );
}

export function documentsOf(files: Contents, path: string): JsonObject[] {
  return Array.from(parseYaml(String(files.get(path)), path), ({ value }) => value as JsonObject);
}

function namesBelow(files: Contents, folder: string): string[] {
  return unique([...below(files, folder).keys()].map((path) => path.split('/')[0]!)).sort();
}

/** The operator's chart comes last, so that its users find the charts of its CRDs. */
export function chartsIn(output: Contents, options: HelmOptions = {}): ChartFolder[] {
  const repository = parseChartRepository(options);
  if (repository === undefined) return [];
  const charts = namesBelow(output, 'helm').map((name) => {
    const files = below(output, `helm/${name}`);
    const metadata = documentsOf(files, CHART_FILE)[0]!;
    // A tag cannot hold a plus sign, and this is how Helm writes it.
    return {
      path: `helm/${name}`,
      files,
      metadata,
      image: `${repository}/${name}:${String(metadata.version).replace('+', '_')}`,
    };
  });
  const holdsCrds = ({ path }: Folder): number => Number(/-crds(-\d+)?$/.test(path));
  return charts.sort((a, b) => holdsCrds(b) - holdsCrds(a));
}

/** The operator's bundle comes last, and so does the catalog that the next release reads. */
export function olmIn(
  output: Contents,
  options: OlmOptions = {},
): { bundles: BundleFolder[]; catalogs: CatalogFolder[] } {
  if (options.imageRepository === undefined) return { bundles: [], catalogs: [] };
  const repository = parseImageRepository(options);
  const packages = namesBelow(output, 'olm/bundles');
  const own = packages.find((name) => !packages.some((other) => isShardOf(name, other)))!;
  const bundles = [...packages.filter((name) => name !== own), own].map((name) => {
    const path = `olm/bundles/${name}`;
    const files = new Map([...below(output, path)].filter(([file]) => isInBundleImage(file)));
    const [csv] = documentsOf(files, [...files.keys()].find(isCsvFile)!);
    const version = parseVersion(stringAt(csv, 'spec', 'version')!)!;
    const labels = objectAt(documentsOf(files, ANNOTATIONS_FILE)[0], 'annotations')!;
    const image = bundleImage(name, { repository, version });
    return { path, files, image, labels, version, package: name, name: stringAt(csv, 'metadata', 'name')! };
  });
  const catalogs = ['catalog-v1', 'catalog'].flatMap((folder) => {
    const files = below(output, `olm/${folder}`);
    const image = `${catalogRepository({ repository, package: own }, folder)}:${versionTag(bundles[0]!.version)}`;
    const blobs = [...files.keys()].flatMap((path) => documentsOf(files, path));
    return files.size > 0 ? [{ path: `olm/${folder}`, files, image, blobs }] : [];
  });
  return { bundles, catalogs };
}
