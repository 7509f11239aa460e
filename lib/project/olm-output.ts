/** Loads what the OLM output reads: the previous catalog, the icon, the base ClusterServiceVersion and the examples. */
import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { OpsynthError } from '../base/errors';
import { followLinks, holds } from '../base/files';
import type { JsonObject } from '../base/json';
import { decodeText, readBytes } from '../base/text';
import type { Reporter } from '../diagnostics/report';
import { isKind } from '../kube/manifest';
import type { Operator } from '../operator/operator';
import type { Icon } from '../outputs/olm/bundle/listing';
import { olmFiles } from '../outputs/olm/olm';
import type { OlmOptions } from '../outputs/olm/options';
import type { Files } from '../outputs/output';
import type * as Catalogs from '../sources/catalog/open';
import { Reader } from '../sources/files';
import { loadLocal } from '../sources/local';
import { inputPath, type OutputContext } from './output-context';

const SIGNATURES = [
  ['image/png', '89504e47'],
  ['image/jpeg', 'ffd8ff'],
  ['image/gif', '47494638'],
] as const;

export function olmOutput(operator: Operator, options: OlmOptions, reporter: Reporter, context: OutputContext): Files {
  const previous = options.previous === undefined ? undefined : readPrevious(options.previous, context);
  const icon = options.icon === undefined ? undefined : readIcon(inputPath(options.icon, 'outputs.olm.icon', context));
  const baseCsv =
    options.baseCsv === undefined
      ? undefined
      : readCsv(inputPath(options.baseCsv, 'outputs.olm.baseCsv', context), reporter);
  const examples =
    options.examples === undefined
      ? undefined
      : [options.examples]
          .flat()
          .flatMap((one): JsonObject[] =>
            typeof one === 'string' ? [...loadLocal(inputPath(one, 'outputs.olm.examples', context)).objects] : [one],
          );
  return olmFiles(operator, options, { previous, icon, baseCsv, examples }, reporter);
}

function readCsv(path: string, { warn }: Reporter): JsonObject {
  const reader = new Reader(warn);
  const csv = reader.manifests(reader.documents(path), path, false).find((one) => isKind(one, 'ClusterServiceVersion'));
  if (!csv) throw new OpsynthError(path, 'it holds no ClusterServiceVersion', "name one in 'outputs.olm.baseCsv'");
  return csv;
}

function readPrevious(location: string, context: OutputContext): JsonObject[] {
  const place = 'outputs.olm.previous';
  const [from, to] = [resolve(context.baseDir ?? '.', location), context.outdir].map((path) => followLinks(path)) as [
    string,
    string,
  ];
  if (!location.startsWith('oci://') && (holds(to, from) || holds(from, to))) {
    const cause = `'${location}' ${holds(to, from) ? 'is inside' : 'holds'} the output folder, which every build replaces`;
    throw new OpsynthError(
      place,
      cause,
      'copy olm/catalog to a folder of its own when you release, or name the published image as oci://IMAGE',
    );
  }
  if (!location.startsWith('oci://') && !existsSync(from)) {
    const remedy = 'check the path; for a first release, make it an empty folder';
    throw new OpsynthError(place, `there is no '${location}'`, remedy);
  }
  // eslint-disable-next-line @typescript-eslint/no-require-imports
  return (require('../sources/catalog/open') as typeof Catalogs).readCatalogBlobs(location, context);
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
