import { dirname, join, resolve } from 'node:path';
import { OpsynthError } from '../base/errors';
import type { Report } from '../diagnostics/report';
import { findDrift } from '../outputs/drift';
import { writeFolder } from '../outputs/writer';
import { LockMismatch } from './config';
import { outputFiles } from './outputs';
import { loadProject } from './project';

export interface BuildOptions {
  readonly configFile: string;
  /** @default - `dist` beside the file */
  readonly outdir?: string;
  /** Compare, and write nothing. */
  readonly check?: boolean;
  /** Write nothing if there is a warning that is not accepted. */
  readonly strict?: boolean;
}

export interface BuildResult {
  readonly outdir: string;
  readonly files: readonly string[];
  /** What differs from the build, a line each. Empty unless `check` is set. */
  readonly drift: readonly string[];
}

export function build(options: BuildOptions, report: Report): BuildResult {
  const { configFile, outdir = join(dirname(configFile), 'dist'), check, strict } = options;
  try {
    const { config, baseDir, operator, lockChange } = loadProject(configFile);
    if ([config.source].flat().some((one) => typeof one === 'string' && resolve(baseDir, one) === resolve(outdir))) {
      throw new OpsynthError(
        outdir,
        'the output folder is also the source, so the next build would read this one',
        'choose another with -o',
      );
    }
    const files = outputFiles(operator, config.outputs ?? {}, report, { outdir, baseDir, pull: config.pull });
    if (check) {
      return {
        outdir,
        files: [...files.keys()],
        drift: [...(lockChange ? [lockChange.drift] : []), ...findDrift(outdir, files)],
      };
    }
    if (strict && report.warnings.length > 0) return { outdir, files: [], drift: [] };
    // The lock goes first: an output without one could change version at the next build.
    lockChange?.write();
    if (lockChange) report.note(lockChange.note);
    writeFolder(outdir, files);
    return { outdir, files: [...files.keys()], drift: [] };
  } catch (error) {
    if (check && error instanceof LockMismatch) return { outdir, files: [], drift: [error.message] };
    throw error;
  }
}
