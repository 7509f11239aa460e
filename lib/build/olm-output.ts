/** Loads what the OLM output reads: the previous catalog, the icon, the base ClusterServiceVersion and the examples. */
import { dirname, join } from 'node:path';
import { OpsynthError } from '../base/errors';
import { statIfThere } from '../base/files';
import type { JsonObject } from '../base/json';
import { decodeText, readBytes } from '../base/text';
import type { Reporter } from '../diagnostics/report';
import { groupKindOf, groupOf, isCrd, isKind, type Manifest } from '../kube/object/manifest';
import { crdGroupKind } from '../kube/ordering/needs';
import type { Renderable } from '../operator/pipeline/rendering';
import type { Icon } from '../outputs/olm/bundle/listing';
import { olmFiles } from '../outputs/olm/olm';
import type { OlmOptions } from '../outputs/olm/options';
import type { Files } from '../outputs/output';
import { buildKustomization, isKustomizationFile, kustomizationIn } from '../sources/kustomize/kustomize';
import { entriesOf, isFolder, isManifestName, Reader } from '../sources/local/files';
import { loadLocal } from '../sources/local/load';
import { readPrevious } from './olm-previous';
import { reviewUpgrades } from './olm-upgrade';
import { inputPath, type OutputContext } from './output-context';

const SIGNATURES = [
  ['image/png', '89504e47'],
  ['image/jpeg', 'ffd8ff'],
  ['image/gif', '47494638'],
] as const;

export function olmOutput(
  operator: Renderable,
  options: OlmOptions,
  reporter: Reporter,
  context: OutputContext,
): Files {
  const pathOf = (key: string, path: string): string => inputPath(path, `outputs.olm.${key}`, context);
  const previous =
    options.previous === undefined
      ? undefined
      : readPrevious(options.previous, options.package ?? operator.render().name, context);
  const icon = options.icon === undefined ? undefined : readIcon(pathOf('icon', options.icon));
  const base =
    options.baseCsv === undefined
      ? undefined
      : readBase(pathOf('baseCsv', options.baseCsv), operator.render().objects, reporter);
  const given = (options.examples === undefined ? undefined : [options.examples].flat())?.flatMap(
    (one): JsonObject[] => (typeof one === 'string' ? [...loadLocal(pathOf('examples', one)).objects] : [one]),
  );
  const inputs = {
    previous,
    icon,
    baseCsv: base?.csv,
    examples: given ?? base?.samples,
    epoch: context.release ? context.release.sourceDateEpoch : process.env.SOURCE_DATE_EPOCH,
    job: context.release,
  };
  const { files, upgrades } = olmFiles(operator, options, inputs, reporter);
  reviewUpgrades(upgrades, reporter.warn);
  return files;
}

/** operator-sdk's config/manifests also holds the install, which is the source's business, and the samples. */
function readBase(
  path: string,
  installed: readonly Manifest[],
  { warn }: Reporter,
): { csv: JsonObject; samples?: JsonObject[] } {
  const reader = new Reader(warn);
  const kustomization = isKustomizationFile(path) ? path : isFolder(path) ? kustomizationIn(path) : undefined;
  const files = isFolder(path) ? entriesOf(path).filter(isManifestName) : [path];
  const objects = kustomization
    ? buildKustomization(kustomization, reader)
    : files.flatMap((file) => reader.manifests(reader.documents(file), file, false));
  const [csv, ...others] = objects.filter((one) => isKind(one, 'ClusterServiceVersion'));
  if (!csv || others.length > 0) {
    const cause = `it holds ${csv ? 'more than one' : 'no'} ClusterServiceVersion`;
    const bases = join(isFolder(path) ? path : dirname(path), 'bases');
    const base =
      !csv &&
      statIfThere(bases)?.isDirectory() &&
      entriesOf(bases).find((file) => file.includes('.clusterserviceversion.'));
    throw new OpsynthError(path, cause, `name ${base || 'one'} in 'outputs.olm.baseCsv'`);
  }
  const kinds = new Set([...objects, ...installed].filter(isCrd).map(crdGroupKind));
  const samples = objects.filter((object) => kinds.has(groupKindOf(object)));
  const keyOf = ({ kind, metadata }: Manifest): string => `${kind}/${metadata.name}`;
  const known = new Set([csv, ...samples, ...installed].map(keyOf));
  for (const object of objects.filter((one) => !known.has(keyOf(one)) && !isNeverBundled(one))) {
    warn({
      id: 'olm-base-object-dropped',
      place: keyOf(object),
      cause: "'outputs.olm.baseCsv' has this object, but the operator does not, so it is not in the bundle",
      remedy: "add it to 'source', if the bundle needs it",
    });
  }
  return { csv, samples: samples.length > 0 ? samples : undefined };
}

/** OLM brings its own namespace and certificates, and scorecard's settings are for tests. */
function isNeverBundled(object: Manifest): boolean {
  return isKind(object, 'Namespace') || ['cert-manager.io', 'scorecard.operatorframework.io'].includes(groupOf(object));
}

function readIcon(path: string): Icon {
  const bytes = readBytes(path);
  const mediatype = SIGNATURES.find(([, start]) => bytes.subarray(0, 4).toString('hex').startsWith(start))?.[0];
  if (mediatype) return { mediatype, base64data: bytes.toString('base64') };
  // An SVG is text, which a checkout or an editor may save in several ways.
  const text = /\.svg$/i.test(path)
    ? decodeText(bytes, path)
        .replaceAll('\r\n', '\n')
        .replace(/(?<=^<\?xml[^>]*encoding=["'])[^"']*/, 'UTF-8')
    : '';
  if (!text.includes('<svg')) {
    throw new OpsynthError(path, 'it is not a PNG, SVG, JPEG or GIF image', "name one in 'outputs.olm.icon'");
  }
  return { mediatype: 'image/svg+xml', base64data: Buffer.from(text).toString('base64') };
}
