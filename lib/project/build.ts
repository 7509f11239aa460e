import { join } from 'node:path';
import { findDrift } from '../outputs/drift';
import type { Reporter } from '../outputs/output';
import { writeFolder } from '../outputs/writer';
import { outputFiles } from './outputs';
import { loadProject } from './project';

export interface BuildOptions {
  readonly configFile: string;
  /** @default - `dist` beside the file */
  readonly outdir?: string;
  /** Compare, and write nothing. */
  readonly check?: boolean;
}

export interface BuildResult {
  readonly outdir: string;
  readonly files: readonly string[];
  /** What differs from the build, a line each. Empty unless `check` is set. */
  readonly drift: readonly string[];
}

export function build({ configFile, outdir: given, check }: BuildOptions, reporter: Reporter): BuildResult {
  const { config, baseDir, operator } = loadProject(configFile);
  const outdir = given ?? join(baseDir, 'dist');
  const files = outputFiles(operator, config.outputs ?? {}, reporter, { outdir, baseDir });
  if (!check) writeFolder(outdir, files);
  return { outdir, files: [...files.keys()], drift: check ? findDrift(outdir, files) : [] };
}
