/** The files of a chart, from its folder or its archive. */
import { existsSync, readdirSync, statSync } from 'node:fs';
import { join, posix } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { Parser } from 'tar';
import { codeOf, onFile, OpsynthError } from '../../base/errors';
import { LIMITS, mebibytes } from '../../base/limits';
import { decodeText, readBytes, readText } from '../../base/text';
import { indexIn } from '../../folder/output-index';
import { realPath } from '../local/files';

/** By their paths from the chart's folder, with forward slashes. */
export type Files = ReadonlyMap<string, Buffer>;

const MOST_FILES = 100_000;
const MOST_ARCHIVES = 1000;
/** Helm reads these as text. Their line ends reach the output through checksums, so a checkout's must not count. */
const TEXT =
  /(?:^|\/)(?:(?:templates|crds)\/.*\.(?:ya?ml|tpl|txt|json)|(?:Chart|values|requirements)\.(?:yaml|lock|schema\.json))$/;

/** What `helm package` would take, apart from git's folder and our own output. */
export function readChartFolder(root: string): Files {
  const files = new Map<string, Buffer>();
  const isIgnored = ignoreRules(join(root, '.helmignore'));
  let bytes = 0;
  const walk = (prefix: string, above: readonly string[]): void => {
    const folder = realPath(join(root, prefix));
    if (above.includes(folder)) {
      throw new OpsynthError(join(root, prefix), 'its symbolic links form a loop', 'remove one of the links');
    }
    for (const name of onFile(folder, () => readdirSync(folder)).sort()) {
      const [path, full] = [prefix + name, join(root, prefix, name)];
      const stats = onFile(full, () => statSync(full, { throwIfNoEntry: false }));
      if (name === '.git' || path === '.helmignore' || isIgnored(path, stats?.isDirectory() ?? false)) continue;
      if (stats?.isDirectory()) {
        if (!indexIn(full)) walk(`${path}/`, [...above, folder]);
      } else if (stats?.isFile() ?? true) {
        if ((bytes += stats?.size ?? 0) > LIMITS.sourceBytes || files.size === MOST_FILES) {
          const cause = `the chart is larger than the limit of ${mebibytes(LIMITS.sourceBytes)} or ${MOST_FILES} files`;
          throw new OpsynthError(root, cause, 'list what is not part of it in .helmignore');
        }
        files.set(path, TEXT.test(path) ? Buffer.from(decodeText(readBytes(full), full)) : readBytes(full));
      }
    }
  };
  walk('', []);
  return files;
}

/** Helm's rules are not git's: a pattern with '!' ignores all that it does not match. */
function ignoreRules(file: string): (path: string, isFolder: boolean) => boolean {
  const lines = [...(existsSync(file) ? readText(file).split('\n') : []), 'templates/.?*'].map((line) => line.trim());
  const rules = lines
    .filter((line) => /^[^#]/.test(line))
    .map((line) => {
      const glob = line.replace(/^!|\/$/g, '');
      const source = glob
        .replace(/^\//, '')
        .replace(/\\.|\[[^\]]+\]|[^\w/]/g, (part) =>
          part === '*' ? '[^/]*' : part === '?' ? '[^/]' : part.length > 1 ? part : `\\${part}`,
        );
      const pattern = new RegExp(`${glob.includes('/') ? '^' : '(?:^|/)'}${source}$`);
      return (path: string, isFolder: boolean): boolean =>
        line.startsWith('!') !== ((isFolder || !line.endsWith('/')) && pattern.test(path));
    });
  return (path, isFolder) => rules.some((rule) => rule(path, isFolder));
}

/** Unpacks a chart and the subcharts in it, within one limit. Nothing but plain files is taken from an archive. */
export class ArchiveReader {
  private bytes = 0;
  private archives = 0;

  constructor(private readonly mostBytes: number) {}

  public read(archive: Buffer, place: string): Files {
    const files = new Map<string, Buffer>();
    let failure: string | undefined;
    const parser = new Parser({
      strict: true,
      brotli: false,
      zstd: false,
      onReadEntry: (entry) => {
        const chunks: Buffer[] = [];
        const path = posix.normalize(entry.path.replaceAll('\\', '/').split('/').slice(1).join('/'));
        if (/^(?:\.\.(?:\/|$)|\/|[a-z]:)/i.test(path)) failure ??= `the path '${entry.path}' points outside the chart`;
        if (files.size === MOST_FILES) failure ??= `it has more than ${MOST_FILES} files`;
        const isFile = /File$/.test(entry.type) && path !== '.' && path !== '.helmignore' && !path.endsWith('/');
        entry
          .on('end', () => isFile && files.set(path, Buffer.concat(chunks)))
          .on('data', (chunk) => chunks.push(chunk));
      },
    });
    parser.on('error', (error: Error) => (failure ??= error.message));
    parser.end(this.inflated(archive, place));
    const clash = [...files.keys()].find((path) => foldersOf(path).some((folder) => files.has(folder)));
    if (clash) failure ??= `the path '${clash}' goes through a file`;
    if (failure !== undefined) throw notAChart(place, failure);
    return files;
  }

  private inflated(archive: Buffer, place: string): Buffer {
    if (++this.archives > MOST_ARCHIVES) throw notAChart(place, `it holds more than ${MOST_ARCHIVES} archives`);
    let tar: Buffer;
    try {
      tar = gunzipSync(archive, { maxOutputLength: Math.max(1, this.mostBytes - this.bytes) });
    } catch (error) {
      if (codeOf(error) !== 'ERR_BUFFER_TOO_LARGE') {
        throw notAChart(place, `it is damaged, or not compressed with gzip (${(error as Error).message})`);
      }
      const cause = `the chart unpacks to more than the limit of ${mebibytes(this.mostBytes)}`;
      throw new OpsynthError(place, cause, 'if that is expected, raise pull.maxUnpackedMiB');
    }
    // The parser would inflate a second gzip layer by itself, past our count.
    if (tar[0] === 0x1f) throw notAChart(place, 'it is compressed twice');
    this.bytes += tar.length;
    return tar;
  }
}

function foldersOf(path: string): string[] {
  return [...path.matchAll(/\//g)].map(({ index }) => path.slice(0, index));
}

function notAChart(place: string, fact: string): OpsynthError {
  return new OpsynthError(place, `this is not a packaged Helm chart: ${fact}`, "name a .tgz that 'helm package' wrote");
}
