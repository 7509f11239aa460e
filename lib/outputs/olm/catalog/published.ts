/** Makes a catalog of bundles that were published as folders, such as those in OperatorHub's repository. */
import { atOption, OpsynthError } from '../../../base/errors';
import { clone, equal, groupBy, stringAt, stringsAt, unique, type JsonObject } from '../../../base/json';
import { compareBundleVersions, parseVersion, type Version } from '../../../base/semver/version';
import { BUNDLE_ANNOTATION } from '../../../kube/object/bundle';
import { identityOf, isCrd, isKind, type Manifest } from '../../../kube/object/manifest';
import type { BuiltBundle } from '../bundle/bundle';
import { commaSeparated } from '../bundle/listing-fields';
import type { Release } from '../release';
import { bundleBlob, listedOf } from './catalog';
import { checkChannel } from './channels';
import type { ChannelEntry } from './history';

/** A bundle's folder, read. */
interface PublishedFolder {
  readonly place: string;
  readonly objects: readonly Manifest[];
  readonly annotations?: JsonObject;
  readonly dependencies?: readonly JsonObject[];
  readonly properties?: readonly JsonObject[];
}

export interface Published extends Omit<BuiltBundle, 'files' | 'packed'> {
  readonly place: string;
  readonly version: Version;
  readonly channels: readonly string[];
  readonly defaultChannel?: string;
  readonly annotations?: JsonObject;
}

export function publishedOf({
  place,
  objects,
  annotations,
  dependencies = [],
  properties = [],
}: PublishedFolder): Published {
  const annotated = (key: string): string | undefined => stringAt(annotations, BUNDLE_ANNOTATION + key) || undefined;
  const csv = objects.find((object) => isKind(object, 'ClusterServiceVersion'));
  const version = parseVersion(stringAt(csv, 'spec', 'version') ?? '');
  const [name, channels] = [annotated('package.v1'), commaSeparated(annotated('channels.v1'))];
  if (!csv || !version || !name || channels.length === 0) {
    const cause =
      'a published bundle needs a ClusterServiceVersion with a version, and a package and channels in its annotations';
    throw new OpsynthError(place, cause, "correct it, or move it out of 'outputs.olm.previous'");
  }
  const others = objects.filter((object) => object !== csv);
  const defaultChannel = annotated('channel.default.v1');
  return {
    place,
    package: name,
    csv,
    version,
    channels,
    defaultChannel,
    annotations,
    objects: others,
    crds: others.filter(isCrd),
    dependencies,
    properties,
  };
}

/** A folder does not say where its image is, so each is taken to be where this definition would push it. */
export function blobsOf(all: readonly Published[], repository: string): JsonObject[] {
  const sorted = all.toSorted((a, b) => compareBundleVersions(a.version, b.version));
  return [...groupBy(sorted, (one) => one.package)].flatMap(([name, bundles]) => {
    const channels = unique(bundles.flatMap((one) => one.channels));
    const stated = bundles.findLast((one) => channels.includes(one.defaultChannel ?? ''))?.defaultChannel;
    return [
      { schema: 'olm.package', name, defaultChannel: stated ?? bundles.at(-1)!.channels[0] },
      ...channels.map((channel) => ({
        schema: 'olm.channel',
        package: name,
        name: channel,
        entries: inferEntries(bundles.filter((one) => one.channels.includes(channel))),
      })),
      ...bundles.map((one) =>
        bundleBlob(listedOf({ ...one, files: [], packed: 0 }, { repository, version: one.version }, true)),
      ),
    ];
  });
}

/** The edges that the bundles declare, where those make a channel. Otherwise each replaces the version before it, as in OperatorHub's semver mode. */
function inferEntries(bundles: readonly Published[]): ChannelEntry[] {
  const declared = bundles.map(({ csv }): ChannelEntry => {
    const skips = stringsAt(csv, 'spec', 'skips');
    return clone({
      name: csv.metadata.name,
      replaces: stringAt(csv, 'spec', 'replaces') || undefined,
      skips: skips.length > 0 ? skips : undefined,
      skipRange: csv.metadata.annotations?.['olm.skipRange'] || undefined,
    });
  });
  try {
    if (checkChannel('', declared)[0] === declared.at(-1)) return declared;
  } catch (error) {
    if (!(error instanceof OpsynthError)) throw error;
  }
  return declared.map(({ name, skipRange }, index) => clone({ name, replaces: declared[index - 1]?.name, skipRange }));
}

export function isOfRelease({ version }: Release, published: Published): boolean {
  return published.version.text === version.text;
}

/** Building a published version again must give what was published. */
export function checkUnchanged(published: readonly Published[], bundles: readonly BuiltBundle[]): void {
  const contentOf = ({ csv, objects }: Pick<BuiltBundle, 'csv' | 'objects'>): JsonObject =>
    clone(Object.fromEntries([csv, ...objects].map((object) => [identityOf(object), object])));
  for (const one of published) {
    const ours = bundles.find((bundle) => bundle.package === one.package);
    if (ours && !equal(contentOf(ours), contentOf(one))) {
      const cause = `${one.place} has ${one.csv.metadata.name} already, with other content`;
      throw new OpsynthError(atOption('version'), cause, "a release is never rewritten: raise 'version'");
    }
  }
}
