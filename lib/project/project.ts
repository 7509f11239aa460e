import { dirname } from 'node:path';
import type { Operator } from '../operator/operator';
import { loadSource } from '../sources/load';
import { readConfig, type ProjectConfig } from './config';
import { operatorOf } from './operator';

/** An opsynth.yaml, with its source loaded. */
export interface Project {
  readonly config: ProjectConfig;
  /** The folder that the file's paths start from. */
  readonly baseDir: string;
  readonly operator: Operator;
}

export function loadProject(file: string): Project {
  const config = readConfig(file);
  const { apiVersion: _format, source, outputs: _outputs, ...options } = config;
  const baseDir = dirname(file);
  return { config, baseDir, operator: operatorOf(loadSource(source, { baseDir }), options) };
}
