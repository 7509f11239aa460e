/** Helm charts in an OCI registry: their versions, and their archives. */
import { OpsynthError } from '../../base/errors';
import { objectsAt, stringsAt } from '../../base/json';
import { parseOrNothing } from '../auth/credentials';
import type { PulledChart, PullRequest } from '../options';
import { Artifact } from './artifact';

export const CHART_ARCHIVE = 'application/vnd.cncf.helm.chart.content.v1.tar+gzip';
const ARCHIVE_TYPES = [CHART_ARCHIVE, 'application/tar+gzip'];
const MOST_PAGES = 1000;
const MOST_PAGE_BYTES = 16 << 20;

export function pullChartArchive(request: PullRequest): Promise<PulledChart> {
  const artifact = new Artifact(request);
  return artifact.pull(async (digest, manifest) => {
    const layer = objectsAt(manifest, 'layers').find(({ mediaType }) => ARCHIVE_TYPES.includes(String(mediaType)));
    if (!layer) {
      throw new OpsynthError(
        request.image,
        'the image is not a Helm chart',
        "for an OLM bundle, write 'source: oci://...'",
      );
    }
    const archive = artifact.descriptor(layer, request.maxUnpackedBytes);
    await artifact.download(archive, (bytes) => artifact.progress.received(bytes, archive.size));
    return { digest, contentDigest: archive.digest, archive: artifact.cache.requireBlob(archive.digest) };
  });
}

export async function listTags(request: PullRequest): Promise<string[]> {
  const { client } = new Artifact(request);
  const pages: string[][] = [];
  for (let query: string | undefined = ''; query !== undefined;) {
    if (pages.length === MOST_PAGES) {
      throw new OpsynthError(request.image, `its tags fill more than ${MOST_PAGES} pages`, 'name an exact version');
    }
    query = await client.get<string | undefined>(`tags/list${query}`, 'application/json', async (reply) => {
      pages.push(stringsAt(parseOrNothing(String(await client.http.readAll(reply, MOST_PAGE_BYTES))), 'tags'));
      return /<[^>?]*(\?[^>]*)>\s*;\s*rel="?next/.exec(reply.header('link') ?? '')?.[1];
    });
  }
  return pages.flat();
}
