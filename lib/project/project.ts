import { existsSync } from 'node:fs';
import { dirname, isAbsolute, join } from 'node:path';
import type { Operator } from '../operator/operator';
import type { SourceContext } from '../sources/driver';
import { loadWith, pinnedOf } from '../sources/load';
import { nameOfPin, versionOfPin } from '../sources/pin';
import type { LoadedSource } from '../sources/source';
import { finish, Memo, together } from '../sources/task';
import { LOCK_FILE, readConfig, type ProjectConfig } from './config';
import type * as Locking from './lock';
import type { LockEntry, LockFile } from './lock-file';
import { operatorOf } from './operator';

/** An opsynth.yaml, with its source loaded. */
export interface Project {
  readonly config: ProjectConfig;
  /** The folder that the file's paths start from. */
  readonly baseDir: string;
  readonly operator: Operator;
  /** Present when a source was added or removed since opsynth.lock was written. */
  readonly lockChange?: LockChange;
  /** Present when the lock names another version of Helm than the one on PATH. That matters only if the output differs. */
  readonly helmChange?: LockChange;
}

export interface LockChange {
  /** What `build --check` says. */
  readonly drift: string;
  /** What `build` says after `write`. */
  readonly note: string;
  write(): void;
}

/** Follows opsynth.lock, and writes nothing. */
export function loadProject(file: string): Project {
  const config = readConfig(file);
  const baseDir = dirname(file);
  const context = contextOf(config, baseDir);
  if (pinnedOf(config.source, baseDir).length === 0 && !existsSync(join(baseDir, LOCK_FILE))) {
    return { config, baseDir, operator: operatorOfProject(config, context, []) };
  }
  // eslint-disable-next-line @typescript-eslint/no-require-imports
  const { Lock, lockFileOf, withLockedHelm } = require('./lock') as typeof Locking;
  const lockFile = lockFileOf(file, [config.source], baseDir);
  const lock = new Lock(lockFile, config.source, lockFile.read(), context);
  const loaded = finish(together(lock.slots.map((slot) => lock.load(slot))));
  const current = loaded.map(({ pin }) => pin);
  const pins = current.map((pin, index) => withLockedHelm(pin, lock.slots[index]!.pin));
  return {
    config,
    baseDir,
    operator: operatorOfProject(
      config,
      context,
      loaded.map(({ source }) => source),
    ),
    lockChange: lockChangeOf(lockFile, pins),
    helmChange: helmChangeOf(lockFile, pins, current),
  };
}

function lockChangeOf(file: LockFile, pins: readonly LockEntry[]): LockChange | undefined {
  if (file.holds(pins)) return undefined;
  const held = pins.map((pin) => `${nameOfPin(pin)} ${versionOfPin(pin)}`.trim());
  return {
    drift: `${file.path}: ${existsSync(file.path) ? `does not list the sources of ${file.configFile}` : 'missing'}`,
    note: `${file.path} now holds ${held.join(', ') || 'nothing'}. Commit it.`,
    write: () => file.write(pins),
  };
}

function helmChangeOf(
  file: LockFile,
  locked: readonly LockEntry[],
  current: readonly LockEntry[],
): LockChange | undefined {
  const helmOf = (pin?: LockEntry): string | undefined => (pin?.kind === 'chart' ? pin.helm : undefined);
  const index = locked.findIndex((pin, position) => helmOf(pin) !== helmOf(current[position]));
  if (index === -1) return undefined;
  const [before, now] = [helmOf(locked[index]), helmOf(current[index])];
  return {
    drift: `${file.path}: the output was rendered with Helm ${before}, and this is Helm ${now}, which may be why it differs`,
    note: `The output was rendered with Helm ${before} before. ${file.path} now names Helm ${now}. Commit it.`,
    write: () => file.write(current),
  };
}

export function contextOf({ pull, namespace }: ProjectConfig, baseDir: string, memo = new Memo()): SourceContext {
  return { baseDir, pull, namespace, memo };
}

/** `pinned` are the project's sources that have an entry in the lock, loaded. */
export function operatorOfProject(
  config: ProjectConfig,
  context: SourceContext,
  pinned: readonly LoadedSource[],
): Operator {
  const { apiVersion: _format, source, pull: _pull, outputs: _outputs, ...options } = config;
  const patches = options.patches?.map(({ path, ...patch }) => ({
    ...patch,
    path: path === undefined || isAbsolute(path) ? path : join(context.baseDir ?? '', path),
  }));
  return operatorOf(loadWith(source, context, pinned), { ...options, patches });
}
