/** The names of a release: its package, version, channels and images. */
import { atOption, OpsynthError } from '../../base/errors';
import { stringAt, unique } from '../../base/json';
import { parseVersion, type Version } from '../../base/semver/version';
import { listed } from '../../base/words';
import type { Warn } from '../../diagnostics/warning';
import { parseImage } from '../../kube/images/image-reference';
import { BUNDLE_ANNOTATION } from '../../kube/object/bundle';
import { fitName, isDnsLabel } from '../../kube/object/names';
import type { Rendering } from '../../operator/pipeline/rendering';
import { commaSeparated } from './bundle/listing-fields';
import type { History } from './catalog/history';
import type { OlmOptions } from './options';

const FIRST_VERSION = '0.0.1';
/** A name that is reserved for examples, so that nobody can publish images under it. */
const PLACEHOLDER_REPOSITORY = 'registry.example.com/operators';
const OPM_IMAGE = 'quay.io/operator-framework/opm:v1.73.0';

const [STABLE, CANDIDATE] = ['stable', 'candidate'];

/** What a release job gives on the command line. */
export interface ReleaseJob {
  readonly version?: string;
  readonly channels?: readonly string[];
}

export interface Release {
  readonly package: string;
  /** What the name of its ClusterServiceVersion has before the version. */
  readonly stem: string;
  readonly version: Version;
  readonly channels: readonly string[];
  /** Whether a new channel starts from the release before this one. Channels that the project names stand alone. */
  readonly branches: boolean;
  readonly defaultChannel: string;
  readonly repository: string;
}

export function planRelease(
  rendering: Rendering,
  options: OlmOptions,
  history: History,
  job: ReleaseJob,
  warn: Warn,
): Release {
  const name = options.package ?? rendering.name;
  if (!isDnsLabel(name)) {
    throw new OpsynthError(
      atOption('outputs', 'olm', 'package'),
      `'${name}' is not a DNS label`,
      'use at most 63 lower-case letters, digits and dashes',
    );
  }
  const published = (key: string): string[] =>
    commaSeparated(stringAt(rendering.bundle?.annotations, BUNDLE_ANNOTATION + key));
  const version = parseReleaseVersion(rendering, warn);
  const written = options.channels ?? (published('channels.v1').length > 0 ? published('channels.v1') : undefined);
  const channels = unique(job.channels ?? written ?? usualChannels(name, version, options, history));
  if (job.version !== undefined && !job.channels && written) checkPrerelease(name, version, written, history, warn);
  const odd = channels.find((channel) => !/^[A-Za-z0-9][\w.+-]*$/.test(channel));
  if (channels.length === 0 || odd !== undefined) {
    throw new OpsynthError(
      job.channels ? '--channel' : atOption('outputs', 'olm', 'channels'),
      odd === undefined ? 'the list is empty' : `'${odd}' cannot name a channel`,
      "give names such as 'stable' or 'fast-1.4'",
    );
  }
  const known = unique([...channels, ...history.channels(name).map((channel) => String(channel.name))]);
  const inherited = [stringAt(history.package(name), 'defaultChannel'), ...published('channel.default.v1')].find(
    (one) => one && known.includes(one) && !(isForCandidates(name, one, history) && channels.includes(STABLE)),
  );
  const defaultChannel = options.defaultChannel ?? inherited ?? channels[0]!;
  if (!known.includes(defaultChannel)) {
    throw new OpsynthError(
      atOption('outputs', 'olm', 'defaultChannel'),
      `there is no channel '${defaultChannel}'`,
      `use one of ${known.join(', ')}`,
    );
  }
  return {
    package: name,
    stem: (options.operatorHub && sharedStemOf(name, history)) ?? name,
    version,
    channels,
    branches: job.channels !== undefined || !written,
    defaultChannel,
    repository: parseImageRepository(options),
  };
}

function versionsIn(packageName: string, channel: string, history: History): Version[] {
  return history.entries(packageName, channel).flatMap(({ name }) => history.bundle(packageName, name)?.version ?? []);
}

const isPrerelease = ({ prerelease }: Version): boolean => prerelease.length > 0;

function isForCandidates(packageName: string, channel: string, history: History): boolean {
  return channel === CANDIDATE && versionsIn(packageName, channel, history).some(isPrerelease);
}

/** A final release also joins the channel of prereleases, whose users would otherwise stay behind. */
function usualChannels(name: string, version: Version, { operatorHub }: OlmOptions, history: History): string[] {
  const followed = stringAt(history.package(name), 'defaultChannel') ?? STABLE;
  const usual =
    history.entries(name, STABLE).length > 0 || isForCandidates(name, followed, history) ? STABLE : followed;
  const joined = history
    .channels(name)
    .map((channel) => String(channel.name))
    .filter((channel) => versionsIn(name, channel, history).some(({ text }) => text === version.text));
  if (joined.length > 0) return joined.includes(usual) ? [usual, ...joined] : joined;
  if (isPrerelease(version)) {
    const others = versionsIn(name, usual, history);
    return [others.length > 0 && others.every(isPrerelease) ? usual : CANDIDATE];
  }
  // OperatorHub takes one release to replace for all of a bundle's channels.
  return !operatorHub && isForCandidates(name, CANDIDATE, history) ? [usual, CANDIDATE] : [usual];
}

/** The project's channels are written for every release, and a git tag does not change them. */
function checkPrerelease(
  name: string,
  version: Version,
  channels: readonly string[],
  history: History,
  warn: Warn,
): void {
  const isForFinals = (channel: string): boolean => {
    const versions = versionsIn(name, channel, history);
    if (versions.some(({ text }) => text === version.text)) return false;
    const hasOnly = (test: (one: Version) => boolean): boolean => versions.length > 0 && versions.every(test);
    return channel.startsWith(STABLE) ? !hasOnly(isPrerelease) : hasOnly((one) => !isPrerelease(one));
  };
  const finals = isPrerelease(version) ? channels.filter(isForFinals) : [];
  if (finals.length === 0) return;
  warn({
    id: 'olm-prerelease-in-final-channel',
    ...atOption('outputs', 'olm', 'channels'),
    cause: `${version.text} is a prerelease, and every cluster that follows the channel ${listed(finals)} would upgrade to it`,
    remedy: `choose its channel with --channel, as in --channel ${CANDIDATE}`,
    stops: true,
  });
}

/** OperatorHub refuses a name that starts otherwise than those of all earlier releases. */
function sharedStemOf(packageName: string, history: History): string | undefined {
  const stems = unique(history.bundlesOf(packageName).map(({ name }) => name.split('.')[0]!));
  return stems.length === 1 ? stems[0] : undefined;
}

function parseReleaseVersion({ version: text }: Rendering, warn: Warn): Version {
  if (text === undefined || text === '0.0.0') {
    const cause = `${text ? "OLM's validators refuse the version 0.0.0" : 'the source gives no version'}, so the bundle has the version ${FIRST_VERSION}`;
    warn({ id: 'olm-version-unknown', ...atOption('version'), cause, remedy: "set 'version' before you publish it" });
    return parseVersion(FIRST_VERSION)!;
  }
  const version = parseVersion(text.replace(/^v/, ''));
  if (!version) {
    throw new OpsynthError(
      atOption('version'),
      `OLM needs a semantic version, and '${text}' is not one`,
      'write three numbers, as in 1.4.0',
    );
  }
  if (text.length > 48) {
    throw new OpsynthError(atOption('version'), "it is too long for a bundle's name", 'keep it to 48 characters');
  }
  return version;
}

export function parseImageRepository({ imageRepository }: OlmOptions): string {
  const place = atOption('outputs', 'olm', 'imageRepository');
  const repository = (imageRepository ?? PLACEHOLDER_REPOSITORY).replace(/\/$/, '');
  if (!parseImage(`${repository}/bundle:v1`)) {
    throw new OpsynthError(
      place,
      `'${repository}' is not a repository`,
      'give a host and a path with no tag, as in example.com/bundles',
    );
  }
  return repository;
}

export function parseCatalogBase({ catalogBaseImage = OPM_IMAGE }: OlmOptions): string {
  const image = catalogBaseImage.replace(/^oci:\/\//, '');
  if (parseImage(image) && image !== 'scratch') return image;
  const cause = `'${catalogBaseImage}' is not an image that can serve a catalog`;
  throw new OpsynthError(
    atOption('outputs', 'olm', 'catalogBaseImage'),
    cause,
    `name one that has /bin/opm, such as ${OPM_IMAGE}`,
  );
}

/** The catalog's image, without a tag. `folder` is the catalog's, in the output. */
export function catalogRepository(
  { repository, package: name }: Pick<Release, 'repository' | 'package'>,
  folder: string,
): string {
  return `${repository}/${name}-${folder}`;
}

/** A version as names and tags can hold it. */
export function versionTag(version: Version): string {
  return `v${version.text
    .toLowerCase()
    .replace('+', '-')
    .replace(/-*\.-*/g, '.')
    .replace(/-+$/, '')}`;
}

/** The name of a ClusterServiceVersion, which must fit a label. */
export function bundleName(release: Release, packageName: string, version = release.version): string {
  const stem = packageName === release.package ? release.stem : packageName;
  return `${fitName(stem, 62 - versionTag(version).length)}.${versionTag(version)}`;
}

export function bundleImage(
  packageName: string,
  { repository, version }: Pick<Release, 'repository' | 'version'>,
): string {
  return `${repository}/${packageName}-bundle:${versionTag(version)}`;
}

export function shardName(packageName: string, number: number): string {
  return `${fitName(packageName, 54)}-crds-${number}`;
}
