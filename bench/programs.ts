/** The programs that the benchmark runs. */
import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { ROOT } from './inputs';
import type { Job } from './measure';

/** The tests install the Kubernetes programs here. */
process.env.PATH = [process.env.PATH, join(ROOT, '.tools/main/bin')].join(delimiter);

export function opsynth(...args: string[]): Job {
  return { command: [process.execPath, join(ROOT, 'bin/opsynth.js'), ...args] };
}

export function program(name: string): string {
  const found = process.env
    .PATH!.split(delimiter)
    .map((folder) => join(folder, name))
    .find((path) => existsSync(path));
  if (!found) throw new Error(`the benchmark needs ${name}: put it on PATH. 'npm test' installs all but helmfile`);
  return found;
}
