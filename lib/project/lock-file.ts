/** Reads and writes opsynth.lock. The project files of one folder share it, each with entries of its own. */
import { existsSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { onFile, OpsynthError } from '../base/errors';
import { at, compareText, isObject } from '../base/json';
import { locate, parseYaml } from '../base/read-yaml';
import { refuseRepeatedKeys } from '../base/repeated-keys';
import { readText } from '../base/text';
import { parseVersion } from '../base/version';
import { toYaml } from '../base/write-yaml';
import { parseImage } from '../kube/image-reference';
import { withFolderLock } from '../outputs/folder-lock';
import { isDigest } from '../registry/cache';
import type { Pin } from '../sources/remote';
import { CONFIG_FILE, LOCK_FILE } from './config';

const FORMAT = 'opsynth/v1';
const HEADER = "# Written by opsynth. Commit it, and change it with 'opsynth update'.\n";
const REPAIR = "restore the file from git, or delete it and run 'opsynth build' to choose versions anew";

interface LockEntry extends Pin {
  /** The project file that it belongs to, where that is not opsynth.yaml. */
  readonly config?: string;
}

const isText = (value: unknown): value is string => typeof value === 'string' && value !== '';

const FIELDS: Readonly<Record<keyof LockEntry, (value: unknown) => boolean>> = {
  config: isText,
  package: isText,
  name: isText,
  version: isText,
  catalog: isText,
  channel: (value) => [value].flat().every((channel) => typeof channel === 'string'),
  image: (value) => isText(value) && parseImage(value) !== undefined,
  digest: isDigest,
  contentDigest: isDigest,
  catalogDigest: isDigest,
};

export function parseLock(text: string, file: string): LockEntry[] {
  const conflict = /^(?:<{7}|>{7})/m.test(text);
  if (conflict) {
    throw new OpsynthError(file, 'it has a merge conflict', "keep one side, then run 'opsynth update' if you need to");
  }
  const [first, second] = parseYaml(text, file);
  if (first) refuseRepeatedKeys(first, file);
  const [format, entries] = [at(first?.value, 'apiVersion'), at(first?.value, 'bundles')];
  if (isText(format) && format !== FORMAT) {
    throw new OpsynthError(file, `this opsynth does not read the format '${format}'`, 'upgrade opsynth');
  }
  if (second || format !== FORMAT || !Array.isArray(entries)) {
    throw new OpsynthError(file, "it is not one document with 'apiVersion' and 'bundles'", REPAIR);
  }
  return entries.map((entry: unknown, index) => {
    const fail = (key: string, fact: string): OpsynthError =>
      new OpsynthError(`${file}:${locate(text, ['bundles', index, key]).line}`, `'${key}' ${fact}`, REPAIR);
    const fields = isObject(entry) ? entry : {};
    for (const [key, value] of Object.entries(fields)) {
      if (!Object.hasOwn(FIELDS, key)) throw fail(key, 'is an unknown key');
      if (!FIELDS[key as keyof LockEntry](value)) throw fail(key, 'is not valid');
    }
    const required = ['package', 'name', 'version', ...('contentDigest' in fields ? ['catalog'] : ['image', 'digest'])];
    const missing = required.find((key) => !(key in fields));
    if (missing) throw fail(missing, 'is missing');
    if ('catalog' in fields && !parseVersion(fields.version as string)) throw fail('version', 'is not valid');
    return fields as unknown as LockEntry;
  });
}

export function formatLock(entries: readonly LockEntry[]): string {
  return (
    HEADER +
    toYaml({ apiVersion: FORMAT, bundles: entries.toSorted((a, b) => compareText(a.config ?? '', b.config ?? '')) })
  );
}

/** The part of a folder's lock that belongs to one project file. */
export class LockFile {
  public readonly path: string;
  private readonly config?: string;

  /** `wants` tells the pins that this project would use, so that renaming the project file keeps its versions. */
  constructor(
    configFile: string,
    private readonly wants: (pin: Pin) => boolean,
  ) {
    this.path = join(dirname(configFile), LOCK_FILE);
    this.config = basename(configFile) === CONFIG_FILE ? undefined : basename(configFile);
  }

  public read(): Pin[] {
    return this.split().own.map(({ config: _config, ...pin }) => pin);
  }

  /** Whether writing these pins would change nothing. */
  public holds(pins: readonly Pin[]): boolean {
    return formatLock(this.split().own) === formatLock(this.entriesOf(pins));
  }

  public write(pins: readonly Pin[]): void {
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

  private entriesOf(pins: readonly Pin[]): LockEntry[] {
    return pins.map((pin) => ({ ...pin, config: this.config }));
  }

  private split(): { own: LockEntry[]; others: LockEntry[] } {
    const all = existsSync(this.path) ? parseLock(readText(this.path), this.path) : [];
    const named = all.filter((entry) => entry.config === this.config);
    const isOrphan = (entry: LockEntry): boolean => !existsSync(join(dirname(this.path), entry.config ?? CONFIG_FILE));
    const own = named.length > 0 ? named : all.filter((entry) => isOrphan(entry) && this.wants(entry));
    return { own, others: all.filter((entry) => !own.includes(entry)) };
  }
}
