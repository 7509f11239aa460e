import { isAbsolute, join } from 'node:path';
import { OpsynthError } from '../manifest/errors';
import { combineSources } from './combine';
import { loadLocal } from './local';
import type { Source } from './source';

/** A file, a folder, a kustomization or a bundle folder; or a list of them. */
export type SourceSpec = string | readonly string[];

export interface LoadOptions {
  /**
   * The folder that relative paths start from.
   * @default - the working directory
   */
  readonly baseDir?: string;
}

/** Reads an operator from wherever it is published. Spread the result into the props of an `Operator`. */
export function loadSource(spec: SourceSpec, options: LoadOptions = {}): Source {
  const all = typeof spec === 'string' ? [spec] : spec;
  if (all.length === 0) throw new OpsynthError('source', 'the list is empty', 'name a file, a folder or a bundle');
  return combineSources(all.map((one) => loadOne(one, options)));
}

function loadOne(spec: string, { baseDir = '.' }: LoadOptions): Source {
  if (spec === '') throw new OpsynthError('source', 'the path is empty', 'name a file, a folder or a bundle');
  if (/^https?:\/\//.test(spec)) throw new OpsynthError(spec, 'a URL can change, and the output must not', 'download the file, commit it, and name that');
  return loadLocal(spec === '-' || isAbsolute(spec) ? spec : join(baseDir, spec));
}
