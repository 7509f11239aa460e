/** Finds and downloads packaged charts: from a repository with an index.yaml, from a registry, or from their own URL. */
import { OpsynthError } from '../../base/errors';
import { objectAt, objectsAt, stringAt, stringsAt, unique, type JsonObject } from '../../base/json';
import { withoutPasswords } from '../../base/redact';
import { parseRange } from '../../base/semver/range';
import { compareVersions, type Version } from '../../base/semver/version';
import { decodeText } from '../../base/text';
import { listed, nearest } from '../../base/words';
import { parseDocuments } from '../../kube/object/read';
import { Cache, cacheDir, digestOf, isDigest } from '../../registry/cache';
import { isImageLocation, parseReference, withDigest } from '../../registry/oci/reference';
import { listChartTags, pullChart, pullFile } from '../../registry/pull';
import { mostUnpackedBytes } from '../../registry/request';
import type { SourceContext } from '../source-kind';
import { checkAddress, download, isWebAddress } from '../url/download';
import { chartOfArchive, parseChartVersion, type Chart } from './chart';
import type { ChartRelease } from './source';

export type Location = Pick<ChartRelease, 'chart' | 'repo'>;

const ACCEPT = "run 'opsynth update' to accept the change";

/** In one spelling: a chart in an `oci://` repository is named by its reference alone. */
export function locationOf(chart: string, repository?: string): Location {
  const repo = repository?.replace(/\/(?:index\.yaml)?$/, '');
  return repo === undefined ? { chart } : isImageLocation(repo) ? { chart: `${repo}/${chart}` } : { chart, repo };
}

export function isRemote({ chart, repo }: Location): boolean {
  return repo !== undefined || isImageLocation(chart) || isWebAddress(chart);
}

export function describeLocation({ chart, repo }: Location): string {
  return withoutPasswords(repo === undefined ? chart : `${chart} from ${repo}`);
}

export function isInRange(version: string, range: string, place: string): boolean {
  const parsed = parseChartVersion(version);
  return version === range || (parsed !== undefined && parseRange(range, place)(parsed));
}

/**
 * The newest version that is in all the ranges, and a newer one that they keep out.
 * @param locked is never given up for an older version, unless the ranges ask for that: a server's list may be stale
 */
export async function findRelease(
  location: Location,
  ranges: readonly string[],
  context: SourceContext,
  locked?: ChartRelease,
): Promise<{ release: ChartRelease; beyondRange?: string; notes?: string[] }> {
  const { chart, repo } = location;
  const place = describeLocation(location);
  if (repo === undefined && (isWebAddress(chart) || (parseReference(chart).tag ?? parseReference(chart).digest))) {
    const release = await findNamedRelease(chart, context);
    choose([release.version], ranges, place);
    return { release };
  }
  const offered =
    repo === undefined
      ? await listVersions(chart, context)
      : (await readEntries(chart, repo, context)).map(({ version }) => String(version));
  const floor = locked && ranges.every((range) => isInRange(locked.version, range, place)) ? locked.version : undefined;
  const version = choose(unique([...offered, floor ?? []].flat()), ranges, place, floor);
  if (!offered.includes(version)) {
    const fact = `the server lists neither the locked version, ${version}, nor a newer one`;
    const remedy = "to go back to an older version, run 'opsynth update --force'";
    if (describeLocation(locked!) !== place) throw new OpsynthError(place, fact, remedy);
    return { release: locked!, notes: [`${fact}, so its list may be stale; ${remedy}`] };
  }
  const newest = newestFirst(offered).find(({ prerelease }) => prerelease.length === 0);
  const beyondRange = newest && compareVersions(newest, parseChartVersion(version)!) > 0 ? newest.text : undefined;
  if (repo !== undefined) {
    const digest = digestOf(await downloadFromRepository(chart, repo, version, context));
    return { beyondRange, release: { chart, repo, version, digest } };
  }
  // A tag cannot hold '+', so Helm writes '_'.
  const tagged = `${chart}:${version.replace('+', '_')}`;
  const digests = await context.memo.once(`pull ${tagged}`, () => pullChart(tagged, context));
  return { beyondRange, release: { chart, version, ...digests } };
}

/** A URL, or a reference with a tag or a digest, names one archive, and only that tells the version. */
async function findNamedRelease(chart: string, context: SourceContext): Promise<ChartRelease> {
  const digests = isWebAddress(chart)
    ? { digest: digestOf(await download(chart, undefined, context, ACCEPT)) }
    : await context.memo.once(`pull ${chart}`, () => pullChart(chart, context));
  const release = { chart: withoutPasswords(chart), version: '', ...digests };
  return { ...release, version: (await openRelease(release, context)).version };
}

/** Needs no network while the archive is in the cache. `address` is the URL with its token, which the lock does not hold. */
export function openRelease(release: ChartRelease, context: SourceContext, address = release.chart): Promise<Chart> {
  const { chart, repo, version, digest, contentDigest = digest } = release;
  return context.memo.once(`chart ${chart} ${version} ${digest}`, async () => {
    const cache = new Cache(cacheDir());
    const pull = async (): Promise<Buffer> => {
      if (repo !== undefined) return downloadFromRepository(chart, repo, version, context, digest);
      if (isWebAddress(chart)) return download(address, digest, context, ACCEPT);
      return cache.readBlob((await pullChart(withDigest(chart, digest), context)).contentDigest)!;
    };
    // Without the version, so that an entry of 'accept' that names a template outlasts an update.
    return chartOfArchive(cache.readBlob(contentDigest) ?? (await pull()), chart, mostUnpackedBytes('chart', context));
  });
}

function newestFirst(versions: readonly string[]): Version[] {
  return versions.flatMap((text) => parseChartVersion(text) ?? []).sort((a, b) => compareVersions(b, a));
}

function choose(offered: readonly string[], ranges: readonly string[], place: string, locked?: string): string {
  const tests = (ranges.length > 0 ? ranges : ['*']).map((range) => parseRange(range, place));
  const versions = newestFirst(offered);
  const isOnlyOne = ranges.length === 0 && versions.length === 1;
  const fitting = versions.filter(
    (version) => isOnlyOne || version.text === locked || tests.every((test) => test(version)),
  );
  // Ranges ignore build metadata, and an exact version does not.
  const chosen = fitting.find(({ text }) => ranges.includes(text)) ?? fitting[0];
  if (chosen) return chosen.text;
  const cause =
    ranges.length > 0
      ? `no version of the chart matches '${ranges.join("' and '")}'`
      : 'the chart has no version that is not a prerelease';
  throw new OpsynthError(
    place,
    cause,
    versions.length > 0
      ? `its versions are ${listed(
          versions.map(({ text }) => text),
          12,
        )}`
      : 'check its name',
  );
}

async function listVersions(chart: string, context: SourceContext): Promise<string[]> {
  const tags = await context.memo.once(`tags ${chart}`, () => listChartTags(chart, context));
  // As in Helm, a tag such as '1' is no version.
  return tags.filter((tag) => /^v?\d+\.\d+\.\d/.test(tag)).map((tag) => tag.replace('_', '+'));
}

async function readEntries(chart: string, repo: string, context: SourceContext): Promise<JsonObject[]> {
  checkAddress(repo, "store the login with 'helm repo add NAME URL --username USER'");
  const url = `${repo}/index.yaml`;
  const text = await context.memo.once(`index ${repo}`, async () =>
    decodeText(await pullFile({ url, place: url, repository: repo }, context), url),
  );
  if (!/^entries *:|"entries"/m.test(text)) {
    throw new OpsynthError(
      url,
      'this is not the index of a chart repository',
      "give the URL that 'helm repo add' takes",
    );
  }
  // An index can hold tens of megabytes. In the layout that Helm writes, one chart's part is parsed alone.
  const heads = [...text.matchAll(/^(?: {2}([\w.][\w.-]*):.*|[a-z].*)$/gm)];
  const own = heads.findIndex(([, name]) => name === chart);
  const part =
    own === -1 || / [*&]\w+$/m.test(text) ? text : `entries:\n${text.slice(heads[own]!.index, heads[own + 1]?.index)}`;
  const named = heads.flatMap(([, name]) => name ?? []);
  const [index] =
    own === -1 && named.length > 0 && !text.includes(`${chart}":`)
      ? []
      : context.memo.once(`entries ${repo} ${chart}`, () => [...parseDocuments(part, url)]);
  const entries = objectsAt(index?.value, 'entries', chart);
  if (entries.length > 0) return entries;
  const names = index ? Object.keys(objectAt(index.value, 'entries') ?? {}) : named;
  const near = nearest(chart, names);
  throw new OpsynthError(
    repo,
    `the repository has no chart '${chart}'`,
    near && near !== chart ? `did you mean '${near}'?` : `its charts are ${listed(names, 20) || 'none'}`,
  );
}

/** `locked` is the digest in the lock. Without it, the archive is checked against the one in the index. */
async function downloadFromRepository(
  chart: string,
  repo: string,
  version: string,
  context: SourceContext,
  locked?: string,
): Promise<Buffer> {
  const place = `${chart} ${version} from ${repo}`;
  const entry = (await readEntries(chart, repo, context)).find((one) => String(one.version) === version);
  const [address] = stringsAt(entry, 'urls');
  if (address === undefined || !URL.canParse(address, `${repo}/`)) {
    throw new OpsynthError(
      place,
      'the index has no archive for this version, and nor has the cache',
      "run 'opsynth update' to choose another",
    );
  }
  const indexed = `sha256:${stringAt(entry, 'digest')?.replace(/^sha256:/, '')}`;
  const digest = locked ?? (isDigest(indexed) ? indexed : undefined);
  const file = { url: new URL(address, `${repo}/`).href, place, repository: repo, digest };
  const content = await context.memo.once(`archive ${file.url} ${digest}`, () => pullFile(file, context));
  const found = digestOf(content);
  if (found === (digest ?? found)) return content;
  const cause = `the archive has the digest ${found}, but ${locked ? 'the lock holds' : 'the index says'} ${digest}`;
  throw new OpsynthError(
    place,
    cause,
    locked ? `it was published again: ${ACCEPT}` : "nothing of it was kept; tell the repository's owner",
  );
}
