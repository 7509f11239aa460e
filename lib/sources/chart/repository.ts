/** Finds and downloads packaged charts: from a repository with an index.yaml, from a registry, or from their own URL. */
import { OpsynthError } from '../../base/errors';
import { objectAt, objectsAt, stringAt, stringsAt, type JsonObject } from '../../base/json';
import { withoutPasswords } from '../../base/redact';
import { decodeText } from '../../base/text';
import { compareVersions, type Version } from '../../base/version';
import { listed, nearest } from '../../base/words';
import { parseDocuments } from '../../kube/read';
import { Cache, cacheDir, digestOf, isDigest } from '../../registry/cache';
import {
  chartTags,
  isImageLocation,
  mostUnpackedBytes,
  parseReference,
  pullChart,
  pullFile,
  withDigest,
} from '../../registry/pull';
import { parseRange } from '../catalog/range';
import type { SourceContext } from '../driver';
import type { ChartRelease } from '../pin';
import { isWebAddress } from '../spec';
import { checkAddress, contentOf } from '../url';
import { chartOfArchive, parseChartVersion, type Chart } from './chart';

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

/** The newest version that is in all the ranges, and a newer one that they keep out. */
export function findRelease(
  location: Location,
  ranges: readonly string[],
  context: SourceContext,
): { release: ChartRelease; beyondRange?: string } {
  const { chart, repo } = location;
  const place = describeLocation(location);
  if (repo === undefined && (isWebAddress(chart) || (parseReference(chart).tag ?? parseReference(chart).digest))) {
    const release = namedRelease(chart, context);
    choose([release.version], ranges, place);
    return { release };
  }
  const offered =
    repo === undefined ? tagsOf(chart, context) : entriesOf(chart, repo, context).map(({ version }) => String(version));
  const version = choose(offered, ranges, place);
  const newest = newestFirst(offered).find(({ prerelease }) => prerelease.length === 0);
  const beyondRange = newest && compareVersions(newest, parseChartVersion(version)!) > 0 ? newest.text : undefined;
  if (repo !== undefined) {
    return {
      beyondRange,
      release: { chart, repo, version, digest: digestOf(fromRepository(chart, repo, version, context)) },
    };
  }
  // A tag cannot hold '+', so Helm writes '_'.
  const tagged = `${chart}:${version.replace('+', '_')}`;
  return {
    beyondRange,
    release: { chart, version, ...context.memo.once(`pull ${tagged}`, () => pullChart(tagged, context)) },
  };
}

/** A URL, or a reference with a tag or a digest, names one archive, and only that tells the version. */
function namedRelease(chart: string, context: SourceContext): ChartRelease {
  const digests = isWebAddress(chart)
    ? { digest: digestOf(contentOf(chart, undefined, context, ACCEPT)) }
    : pullChart(chart, context);
  const release = { chart: withoutPasswords(chart), version: '', ...digests };
  return { ...release, version: openRelease(release, context).version };
}

/** Needs no network while the archive is in the cache. `address` is the URL with its token, which the lock does not hold. */
export function openRelease(release: ChartRelease, context: SourceContext, address = release.chart): Chart {
  const { chart, repo, version, digest, contentDigest = digest } = release;
  return context.memo.once(`chart ${chart} ${version} ${digest}`, () => {
    const cache = new Cache(cacheDir());
    const download = (): Buffer => {
      if (repo !== undefined) return fromRepository(chart, repo, version, context, digest);
      if (isWebAddress(chart)) return contentOf(address, digest, context, ACCEPT);
      return cache.readBlob(pullChart(withDigest(chart, digest), context).contentDigest)!;
    };
    // Without the version, so that an entry of 'accept' that names a template outlasts an update.
    return chartOfArchive(cache.readBlob(contentDigest) ?? download(), chart, mostUnpackedBytes('chart', context));
  });
}

function newestFirst(versions: readonly string[]): Version[] {
  return versions.flatMap((text) => parseChartVersion(text) ?? []).sort((a, b) => compareVersions(b, a));
}

function choose(offered: readonly string[], ranges: readonly string[], place: string): string {
  const tests = (ranges.length > 0 ? ranges : ['*']).map((range) => parseRange(range, place));
  const versions = newestFirst(offered);
  const isOnlyOne = ranges.length === 0 && versions.length === 1;
  const fitting = versions.filter((version) => isOnlyOne || tests.every((test) => test(version)));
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

function tagsOf(chart: string, context: SourceContext): string[] {
  const tags = context.memo.once(`tags ${chart}`, () => chartTags(chart, context));
  // As in Helm, a tag such as '1' is no version.
  return tags.filter((tag) => /^v?\d+\.\d+\.\d/.test(tag)).map((tag) => tag.replace('_', '+'));
}

function entriesOf(chart: string, repo: string, context: SourceContext): JsonObject[] {
  checkAddress(repo, "store the login with 'helm repo add NAME URL --username USER'");
  const url = `${repo}/index.yaml`;
  const text = context.memo.once(`index ${repo}`, () =>
    decodeText(pullFile({ url, place: url, repository: repo }, context).content!, url),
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
function fromRepository(chart: string, repo: string, version: string, context: SourceContext, locked?: string): Buffer {
  const place = `${chart} ${version} from ${repo}`;
  const entry = entriesOf(chart, repo, context).find((one) => String(one.version) === version);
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
  const found = pullFile({ url: new URL(address, `${repo}/`).href, place, repository: repo, digest }, context);
  if (found.content) return found.content;
  const cause = `the archive has the digest ${found.digest}, but ${locked ? 'the lock holds' : 'the index says'} ${digest}`;
  throw new OpsynthError(
    place,
    cause,
    locked ? `it was published again: ${ACCEPT}` : "nothing of it was kept; tell the repository's owner",
  );
}
