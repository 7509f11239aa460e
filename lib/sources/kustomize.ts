/** Builds a kustomization with the real program, since only that gives the result that its authors see. */
import { existsSync } from 'node:fs';
import { basename, join, resolve } from 'node:path';
import { codeOf, OpsynthError } from '../base/errors';
import { LIMITS, tooLarge } from '../base/limits';
import { withOrigin, type Manifest } from '../kube/manifest';
import type { Reader } from './files';

const FILE_NAMES = ['kustomization.yaml', 'kustomization.yml', 'Kustomization'];
const BUILDERS = [
  ['kustomize', 'build'],
  ['kubectl', 'kustomize'],
] as const;
const TIMEOUT_MINUTES = 10;

export function isKustomizationFile(path: string): boolean {
  return FILE_NAMES.includes(basename(path));
}

export function kustomizationIn(folder: string): string | undefined {
  return FILE_NAMES.map((name) => join(folder, name)).find((path) => existsSync(path));
}

export function buildKustomization(file: string, reader: Reader): Manifest[] {
  const { spawnSync } = process.getBuiltinModule('node:child_process');
  for (const [program, verb] of BUILDERS) {
    const options = { maxBuffer: LIMITS.sourceBytes, timeout: TIMEOUT_MINUTES * 60_000 };
    const { error, status, stdout, stderr } = spawnSync(program, [verb, resolve(file, '..')], options);
    if (codeOf(error) === 'ENOENT') continue;
    if (codeOf(error) === 'ENOBUFS') throw tooLarge(file);
    if (error || status !== 0) {
      const said =
        error?.message ??
        stderr
          .toString()
          .split('\n')
          .filter((line) => line && !line.startsWith('# Warning'))
          .join(' ');
      throw new OpsynthError(file, `'${program} ${verb}' failed: ${said}`, 'correct the kustomization');
    }
    const built = `${file} (as built)`;
    return reader
      .manifests(reader.parse(stdout, built), built, false)
      .map((manifest) => withOrigin(manifest, { file, line: 1 }));
  }
  throw new OpsynthError(
    file,
    'building a kustomization needs kustomize or kubectl, and neither is on PATH',
    'install one of them',
  );
}
