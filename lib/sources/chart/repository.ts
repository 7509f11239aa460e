/** Finds and downloads packaged charts: from a repository with an index.yaml, from a registry, or from their own URL. */
import { codeOf, OpsynthError } from '../../base/errors';
import { listAt, objectAt, objectsAt, stringAt, stringsAt, unique, type JsonObject } from '../../base/json';
import { withoutPasswords } from '../../base/redact';
import { parseRange } from '../../base/semver/range';
import { compareVersions, type Version } from '../../base/semver/version';
import { decodeText } from '../../base/text';
import { listed, nearest } from '../../base/words';
import { parseDocuments } from '../../kube/object/read';
import { Cache, cacheDir, digestOf, isDigest } from '../../registry/cache';
import { isImageLocation, parseReference, withDigest } from '../../registry/oci/reference';
import type { PulledChart } from '../../registry/options';
import { listChartTags, pullChart, pullFile } from '../../registry/pull';
import { mostUnpackedBytes } from '../../registry/request';
import type { SourceContext } from '../source-kind';
import { checkAddress, download, isWebAddress } from '../url/download';
import { chartOfArchive, parseChartVersion, type Chart } from './chart';
import { changesDeclaredIn } from './declared';
import type { ChartRelease } from './source';

export type Location = Pick<ChartRelease, 'chart' | 'repo'>;

const ACCEPT = "run 'opsynth update' to accept the change";

/** In one spelling: a chart in an `oci://` repository is named by its reference alone. */
export function locationOf(chart: string, repository?: string): Location {
  const repo = repository?.replace(/^([^?]*?)\/(?:index\.yaml)?(?=$|\?)/, '$1');
  return repo === undefined ? { chart } : isImageLocation(repo) ? { chart: `${repo}/${chart}` } : { chart, repo };
}

export function isRemote({ chart, repo }: Location): boolean {
  return repo !== undefined || isImageLocation(chart) || isWebAddress(chart);
}

export function describeLocation({ chart, repo }: Location): string {
  return withoutPasswords(repo === undefined ? chart : `${chart} from ${repo}`);
}

/** An empty range takes any version, a prerelease too. */
export function isInRange(version: string, range: string, place: string): boolean {
  const parsed = parseChartVersion(version);
  return range === '' || version === range || (parsed !== undefined && parseRange(range, place)(parsed));
}

export interface Found {
  readonly release: ChartRelease;
  readonly beyondRange?: string;
  readonly notes?: string[];
  readonly skippedChanges?: string[];
}

/**
 * The newest version that is in all the ranges, and a newer one that they keep out.
 * @param locked is never given up for an older version, unless the ranges ask for that: a server's list may be stale
 * @param force takes an archive whose digest is not the one in the index
 */
export async function findRelease(
  location: Location,
  ranges: readonly string[],
  context: SourceContext,
  locked?: ChartRelease,
  force = false,
): Promise<Found> {
  const { chart, repo } = location;
  const place = describeLocation(location);
  if (repo === undefined && (isWebAddress(chart) || (parseReference(chart).tag ?? parseReference(chart).digest))) {
    const release = await findNamedRelease(chart, context);
    choose([release.version], ranges, place);
    return { release };
  }
  const offered =
    repo === undefined
      ? await listVersions(chart, ranges, context)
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
    const digest = digestOf(await downloadFromRepository(chart, repo, version, context, { force }));
    const entries = await readEntries(chart, repo, context);
    const order = newestFirst(offered).map(({ text }) => text);
    const skipped =
      locked && order.includes(locked.version)
        ? order.slice(order.indexOf(version) + 1, order.indexOf(locked.version))
        : [];
    const skippedChanges = skipped.flatMap((one) => changesDeclaredIn(entries.find((entry) => entry.version === one)));
    return { beyondRange, skippedChanges, release: { chart, repo, version, digest } };
  }
  const { digest, contentDigest } = await pullVersion(chart, version, context);
  return { beyondRange, release: { chart, version, digest, contentDigest } };
}

/** A reference that has a tag or a digest is pulled as it is. `repo` is the repository whose index names it. */
function pullVersion(chart: string, version: string, context: SourceContext, repo?: string): Promise<PulledChart> {
  const { tag, digest } = parseReference(chart);
  // A tag cannot hold '+', so Helm writes '_'.
  const reference = (tag ?? digest) ? chart : `${chart}:${version.replace('+', '_')}`;
  return context.memo.once(`pull ${reference}`, () => pullChart(reference, context, repo));
}

/** A URL, or a reference with a tag or a digest, names one archive, and only that tells the version. */
async function findNamedRelease(chart: string, context: SourceContext): Promise<ChartRelease> {
  const digests = isWebAddress(chart)
    ? { digest: digestOf(await download(chart, undefined, context, ACCEPT)) }
    : await pullVersion(chart, '', context).then(({ digest, contentDigest }) => ({ digest, contentDigest }));
  const release = { chart: withoutPasswords(chart), version: '', ...digests };
  return { ...release, version: (await openRelease(release, context)).version };
}

/** Needs no network while the archive is in the cache. `address` is the URL with its token, which the lock does not hold. */
export function openRelease(release: ChartRelease, context: SourceContext, address = release.chart): Promise<Chart> {
  const { chart, repo, version, digest, contentDigest = digest } = release;
  return context.memo.once(`chart ${chart} ${version} ${digest}`, async () => {
    const cache = new Cache(cacheDir());
    const pull = async (): Promise<Buffer> => {
      if (repo !== undefined) return downloadFromRepository(chart, repo, version, context, { locked: digest });
      if (isWebAddress(chart)) return download(address, digest, context, ACCEPT);
      return (await pullChart(withDigest(chart, digest), context)).archive;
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

/** An exact version needs no list: a pull-through cache lists only what it holds, and some registries list nothing. */
async function listVersions(chart: string, ranges: readonly string[], context: SourceContext): Promise<string[]> {
  const [exact] = ranges.flatMap((range) => /^[\s=]*(v?\d+\.\d+\.\d+(?:[-+][\w.+-]+)?)\s*$/.exec(range)?.[1] ?? []);
  const tags = await context.memo
    .once(`tags ${chart}`, () => listChartTags(chart, context))
    .catch((error: unknown) => (exact && error instanceof OpsynthError ? [] : Promise.reject(error)));
  // As in Helm, a tag such as '1' is no version.
  const versions = tags.filter((tag) => /^v?\d+\.\d+\.\d/.test(tag)).map((tag) => tag.replace('_', '+'));
  if (!exact || versions.includes(exact)) return versions;
  try {
    await pullVersion(chart, exact, context);
    return [...versions, exact];
  } catch (error) {
    const isAbsent = codeOf(error) === 'no-such-image' && versions.length > 0;
    if (isAbsent || versions.some((version) => isInRange(version, exact, chart))) return versions;
    throw error;
  }
}

/** A relative address keeps the repository's query, which may be what grants access. */
function addressIn(repo: string, address: string): string {
  if (URL.canParse(address)) return address;
  const base = new URL(repo);
  base.pathname = base.pathname.replace(/\/?$/, '/');
  const url = new URL(address, base);
  if (url.origin === base.origin) url.search ||= base.search;
  return url.href;
}

/** Helm passes over an entry of an index whose metadata it would refuse in a chart. */
function isValid(entry: JsonObject): boolean {
  return (
    /^[^/]+$/.test(String(entry.name ?? '')) &&
    ['', 'application', 'library'].includes(String(entry.type ?? '')) &&
    ![...listAt(entry, 'maintainers'), ...listAt(entry, 'dependencies')].includes(null) &&
    objectsAt(entry, 'dependencies').every(({ alias }) => /^[\w-]*$/.test(String(alias ?? '')))
  );
}

async function readEntries(chart: string, repo: string, context: SourceContext): Promise<JsonObject[]> {
  checkAddress(repo, "store the login with 'helm repo add NAME URL --username USER'");
  const url = addressIn(repo, 'index.yaml');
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
  if (entries.length > 0) return entries.filter(isValid);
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
  { locked, force }: { locked?: string; force?: boolean },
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
  // For a chart in a registry, an index may hold the digest of the archive or of the manifest. The registry has its own.
  const digest = locked ?? (isDigest(indexed) && !force && !isImageLocation(address) ? indexed : undefined);
  const file = { url: addressIn(repo, address), place, repository: repo, digest };
  const content = isImageLocation(address)
    ? (await pullVersion(address, version, context, repo)).archive
    : await context.memo.once(`archive ${file.url} ${digest}`, () => pullFile(file, context));
  const found = digestOf(content);
  if (found === (digest ?? found)) return content;
  const cause = `the archive has the digest ${found}, but ${locked ? 'the lock holds' : 'the index says'} ${digest}`;
  throw new OpsynthError(
    place,
    cause,
    locked
      ? `it was published again: ${ACCEPT}`
      : "nothing of it was kept; if the index is only stale, 'opsynth update --force' locks the archive as it is",
  );
}
