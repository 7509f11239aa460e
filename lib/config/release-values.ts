/** What a release job gives `opsynth build`. The output folder records it, so that `opsynth push` can make the same build again. */
import { join } from 'node:path';
import { OpsynthError } from '../base/errors';
import { statIfThere } from '../base/files';
import { at, clone, objectAt, stringAt, stringsAt } from '../base/json';
import { parseVersion } from '../base/semver/version';
import { readText } from '../base/text';
import { parseYaml } from '../base/yaml/read';
import { toYaml } from '../base/yaml/write';
import { HEADER } from '../folder/layout';
import { parseImage } from '../kube/images/image-reference';

/** With no extension, so that nothing that applies the folder takes it for a manifest. */
const RELEASE_FILE = '.opsynth-release';
const FORMAT = 1;

export interface ReleaseValues {
  readonly version?: string;
  /** By container. */
  readonly images?: Readonly<Record<string, string>>;
  readonly channels?: readonly string[];
  readonly chartVersion?: string;
  readonly sourceDateEpoch?: string;
}

/** A git tag's `v` is no part of the version. */
function parseVersionFlag(flag: string, text: string | undefined): string | undefined {
  const version = text?.replace(/^v/, '');
  if (version === undefined || parseVersion(version)) return version;
  throw new OpsynthError(
    flag,
    `'${text}' is not a semantic version`,
    'write three numbers, as in 1.4.0, v1.4.0 or 1.4.0-rc.1',
  );
}

/** Undefined where none of the flags is given. */
export function releaseFromFlags(
  release: string | undefined,
  pairs: readonly string[] = [],
  { channels, chartVersion }: Pick<ReleaseValues, 'channels' | 'chartVersion'> = {},
): ReleaseValues | undefined {
  if ((release ?? pairs[0] ?? channels ?? chartVersion) === undefined) return undefined;
  const images = new Map<string, string>();
  for (const pair of pairs) {
    const [, container, image] = /^([^=]+)=(.*)$/.exec(pair) ?? [];
    if (container === undefined || image === undefined || !parseImage(image)) {
      const cause = container === undefined ? `'${pair}' names no container` : `'${image}' is not an image reference`;
      throw new OpsynthError('--image', cause, 'write CONTAINER=IMAGE, as in manager=example.com/widget:1.4.0');
    }
    if ((images.get(container) ?? image) !== image) {
      throw new OpsynthError('--image', `'${container}' is given two images`, 'keep one');
    }
    images.set(container, image);
  }
  return {
    version: parseVersionFlag('--release', release),
    channels,
    chartVersion: parseVersionFlag('--chart-version', chartVersion),
    images: images.size > 0 ? Object.fromEntries([...images].sort()) : undefined,
    sourceDateEpoch: process.env.SOURCE_DATE_EPOCH || undefined,
  };
}

export function releaseFiles(release: ReleaseValues | undefined): [string, string][] {
  return release ? [[RELEASE_FILE, HEADER + toYaml(clone({ format: FORMAT, ...release }))]] : [];
}

/** Undefined for an output folder that was built from the project file alone. */
export function recordedRelease(folder: string): ReleaseValues | undefined {
  const file = join(folder, RELEASE_FILE);
  if (!statIfThere(file)) return undefined;
  const [document] = parseYaml(readText(file), file);
  const record = document?.value;
  if (at(record, 'format') !== FORMAT) {
    throw new OpsynthError(file, 'it is damaged, or another version of opsynth wrote it', "run 'opsynth build' again");
  }
  const pairs = Object.entries(objectAt(record, 'images') ?? {}).map(([name, image]) => `${name}=${String(image)}`);
  return {
    ...releaseFromFlags(stringAt(record, 'version'), pairs, {
      channels: at(record, 'channels') ? stringsAt(record, 'channels') : undefined,
      chartVersion: stringAt(record, 'chartVersion'),
    }),
    sourceDateEpoch: stringAt(record, 'sourceDateEpoch'),
  };
}
