/** Reads and writes opsynth.lock. The project files of one folder share it, each with entries of its own. */
import { existsSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { onFile, OpsynthError } from '../base/errors';
import { compareText, isObject, listAt, type JsonObject } from '../base/json';
import { locate, parseYaml } from '../base/read-yaml';
import { refuseRepeatedKeys } from '../base/repeated-keys';
import { readText } from '../base/text';
import { parseVersion } from '../base/version';
import { toYaml } from '../base/write-yaml';
import { parseImage } from '../kube/image-reference';
import { withFolderLock } from '../outputs/folder-lock';
import { isDigest } from '../registry/cache';
import type { Pin } from '../sources/pin';
import { CONFIG_FILE, LOCK_FILE } from './config';
import type { Owner } from './failures';

const [FIRST_FORMAT, FORMAT] = ['opsynth/v1', 'opsynth/v2'];
const HEADER = "# Written by opsynth. Commit it, and change it with 'opsynth update'.\n";
const REPAIR = "restore the file from git, or delete it and run 'opsynth build' to choose versions anew";

/** The digest that an image's tag had when it was looked up. */
export interface ImagePin {
  readonly kind: 'image';
  readonly image: string;
  readonly digest: string;
}

/** Each operator has pins of its own in each environment. */
export type LockEntry = (Pin | ImagePin) & Owner;

type FileEntry = LockEntry & {
  /** The project file that it belongs to, where that is not opsynth.yaml. */
  readonly config?: string;
};

type Fields = Readonly<Record<string, (value: unknown) => boolean>>;

/** One list of the file, which holds the pins of one kind. */
interface Section {
  readonly kind: LockEntry['kind'];
  readonly fields: Fields;
  required(entry: JsonObject): readonly string[];
}

const isText = (value: unknown): value is string => typeof value === 'string' && value !== '';

const OWNER: Fields = { config: isText, environment: isText, operator: isText };
const RELEASE: Fields = { chart: isText, repo: isText, version: isText, digest: isDigest, contentDigest: isDigest };
const RELEASE_KEYS = ['chart', 'version', 'digest'];

const SECTIONS: Readonly<Record<string, Section>> = {
  bundles: {
    kind: undefined,
    fields: {
      package: isText,
      name: isText,
      version: isText,
      catalog: isText,
      channel: (value) => [value].flat().every((channel) => typeof channel === 'string'),
      image: (value) => isText(value) && parseImage(value) !== undefined,
      digest: isDigest,
      contentDigest: isDigest,
      catalogDigest: isDigest,
    },
    required: (entry) => [
      'package',
      'name',
      'version',
      ...('contentDigest' in entry ? ['catalog'] : ['image', 'digest']),
    ],
  },
  charts: {
    kind: 'chart',
    fields: {
      ...RELEASE,
      helm: isText,
      dependencies: (value) => Array.isArray(value) && value.every((one) => !faultOf(one, RELEASE, () => RELEASE_KEYS)),
    },
    required: (entry) => ('repo' in entry || String(entry.chart).includes('://') ? RELEASE_KEYS : ['chart']),
  },
  urls: { kind: 'url', fields: { url: isText, digest: isDigest }, required: () => ['url', 'digest'] },
  images: { kind: 'image', fields: { image: isText, digest: isDigest }, required: () => ['image', 'digest'] },
};

/** The first key that is wrong, and how. */
function faultOf(
  value: unknown,
  fields: Fields,
  required: Section['required'],
): [key: string, fact: string] | undefined {
  const entry = isObject(value) ? value : {};
  for (const [key, item] of Object.entries(entry)) {
    if (!Object.hasOwn(fields, key)) return [key, 'is an unknown key'];
    if (!fields[key]!(item)) return [key, 'is not valid'];
  }
  const missing = required(entry).find((key) => !(key in entry));
  if (missing) return [missing, 'is missing'];
  return 'catalog' in entry && !parseVersion(entry.version as string) ? ['version', 'is not valid'] : undefined;
}

export function parseLock(text: string, file: string): FileEntry[] {
  const conflict = /^(?:<{7}|>{7})/m.test(text);
  if (conflict) {
    throw new OpsynthError(file, 'it has a merge conflict', "keep one side, then run 'opsynth update' if you need to");
  }
  const [first, second] = parseYaml(text, file);
  if (first) refuseRepeatedKeys(first, file);
  const { apiVersion: format, ...lists } = isObject(first?.value) ? first.value : {};
  if (isText(format) && format !== FIRST_FORMAT && format !== FORMAT) {
    throw new OpsynthError(file, `this opsynth does not read the format '${format}'`, 'upgrade opsynth');
  }
  const names = format === FORMAT ? Object.keys(lists) : ['bundles'];
  if (second || !isText(format) || names.length === 0 || !names.every((name) => Array.isArray(lists[name]))) {
    throw new OpsynthError(file, "it is not one document with 'apiVersion' and lists of entries", REPAIR);
  }
  return names.flatMap((name) => {
    if (!Object.hasOwn(SECTIONS, name)) {
      throw new OpsynthError(file, `this opsynth does not read the list '${name}'`, 'upgrade opsynth');
    }
    const { kind, fields, required } = SECTIONS[name]!;
    return listAt(lists, name).map((entry, index) => {
      const [key, fact] = faultOf(entry, { ...OWNER, ...fields }, required) ?? [];
      if (key !== undefined) {
        throw new OpsynthError(`${file}:${locate(text, [name, index, key]).line}`, `'${key}' ${fact}`, REPAIR);
      }
      return { ...(entry as object), ...(kind && { kind }) } as FileEntry;
    });
  });
}

/** A lock that needs nothing of the second format keeps the first, which earlier releases read. */
export function formatLock(entries: readonly FileEntry[]): string {
  const ownerOf = ({ config, environment, operator }: FileEntry): string => [config, environment, operator].join('\0');
  const sorted = entries.toSorted((a, b) => compareText(ownerOf(a), ownerOf(b)));
  const lists = Object.entries(SECTIONS).flatMap(([name, section]) => {
    const own = sorted.filter(({ kind }) => kind === section.kind).map(({ kind: _kind, ...entry }) => entry);
    return own.length > 0 ? [[name, own] as const] : [];
  });
  const needsSecond = entries.some(({ kind, environment, operator }) => kind ?? environment ?? operator);
  return HEADER + toYaml({ apiVersion: needsSecond ? FORMAT : FIRST_FORMAT, ...Object.fromEntries(lists) });
}

/** The part of a folder's lock that belongs to one project file. */
export class LockFile {
  public readonly path: string;
  private readonly config?: string;

  /** `wants` tells the pins that this project would use, so that renaming the project file keeps its versions. */
  constructor(
    public readonly configFile: string,
    private readonly wants: (pin: LockEntry) => boolean,
  ) {
    this.path = join(dirname(configFile), LOCK_FILE);
    this.config = basename(configFile) === CONFIG_FILE ? undefined : basename(configFile);
  }

  public read(): LockEntry[] {
    return this.split().own.map(({ config: _config, ...pin }) => pin);
  }

  /** Whether writing these pins would change nothing. */
  public holds(pins: readonly LockEntry[]): boolean {
    return formatLock(this.split().own) === formatLock(this.entriesOf(pins));
  }

  public write(pins: readonly LockEntry[]): void {
    if (this.holds(pins)) return;
    onFile(this.path, () =>
      withFolderLock(dirname(this.path), (staging) => {
        const entries = [...this.split().others, ...this.entriesOf(pins)];
        if (entries.length === 0) return rmSync(this.path, { force: true });
        writeFileSync(join(staging, LOCK_FILE), formatLock(entries), { flush: true });
        renameSync(join(staging, LOCK_FILE), this.path);
      }),
    );
  }

  private entriesOf(pins: readonly LockEntry[]): FileEntry[] {
    return pins.map((pin) => ({ ...pin, config: this.config }));
  }

  private split(): { own: FileEntry[]; others: FileEntry[] } {
    const all = existsSync(this.path) ? parseLock(readText(this.path), this.path) : [];
    const named = all.filter((entry) => entry.config === this.config);
    const isOrphan = (entry: FileEntry): boolean => !existsSync(join(dirname(this.path), entry.config ?? CONFIG_FILE));
    const own = named.length > 0 ? named : all.filter((entry) => isOrphan(entry) && this.wants(entry));
    return { own, others: all.filter((entry) => !own.includes(entry)) };
  }
}
