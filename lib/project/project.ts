import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Operator } from '../operator/operator';
import { loadWith, remotesOf } from '../sources/load';
import type { LoadedSource } from '../sources/source';
import { LOCK_FILE, readConfig, type ProjectConfig } from './config';
import type * as Locking from './lock';
import { operatorOf } from './operator';

/** An opsynth.yaml, with its source loaded. */
export interface Project {
  readonly config: ProjectConfig;
  /** The folder that the file's paths start from. */
  readonly baseDir: string;
  readonly operator: Operator;
  /** Present when a source was added or removed since opsynth.lock was written. */
  readonly lockChange?: { readonly drift: string; readonly note: string; write(): void };
}

/** Follows opsynth.lock, and writes nothing. */
export function loadProject(file: string): Project {
  const config = readConfig(file);
  const baseDir = dirname(file);
  if (remotesOf(config.source).length === 0 && !existsSync(join(baseDir, LOCK_FILE))) {
    return { config, baseDir, operator: operatorOfProject(config, baseDir, []) };
  }
  // eslint-disable-next-line @typescript-eslint/no-require-imports
  const lock = new (require('./lock') as typeof Locking).Lock(file, config, baseDir);
  const loaded = lock.slots.map((slot) => lock.load(slot));
  const pins = loaded.map(({ pin }) => pin);
  const drift = `${lock.file.path}: ${existsSync(lock.file.path) ? `does not list the sources of ${file}` : 'missing'}`;
  const note = `${lock.file.path} now holds ${pins.map((pin) => `${pin.package} ${pin.version}`).join(', ') || 'nothing'}. Commit it.`;
  const lockChange = lock.file.holds(pins) ? undefined : { drift, note, write: (): void => lock.file.write(pins) };
  return {
    config,
    baseDir,
    lockChange,
    operator: operatorOfProject(
      config,
      baseDir,
      loaded.map(({ source }) => source),
    ),
  };
}

/** `remotes` are the project's images and packages, loaded. */
export function operatorOfProject(config: ProjectConfig, baseDir: string, remotes: readonly LoadedSource[]): Operator {
  const { apiVersion: _format, source, pull: _pull, outputs: _outputs, ...options } = config;
  return operatorOf(loadWith(source, { baseDir }, remotes), options);
}
