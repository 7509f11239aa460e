/** Reads a project file of either form, and chooses among its operators and environments. */
import { dirname } from 'node:path';
import { OpsynthError } from '../base/errors';
import { isObject } from '../base/json';
import { didYouMean, listed } from '../base/words';
import { PLATFORM_KEYS } from '../operator/options/validate';
import { checkConfig, readDocument } from './file';
import { readPlatform } from './platform';
import type { Environment, ProjectFile } from './project';

export function readProject(file: string): ProjectFile {
  const { value, document } = readDocument(file);
  if (isObject(value) && 'operators' in value) return readPlatform(value, file, document);
  const stray = PLATFORM_KEYS.find((key) => isObject(value) && key in value);
  if (stray) {
    const remedy = "write 'operators: {NAME: {source: ...}}' in place of 'source', or remove the key";
    throw new OpsynthError(document.placeOf([stray]), `'${stray}' needs 'operators'`, remedy);
  }
  const operator = { settings: checkConfig(value, document), dependsOn: [], placeOf: document.placeOf };
  return {
    file,
    baseDir: dirname(file),
    environments: [{ operators: [operator], disabled: [], gitops: {} }],
    operatorNames: [],
  };
}

function requireAmong(name: string, names: readonly string[], what: string, { file }: ProjectFile): void {
  if (names.includes(name)) return;
  const others = names.length > 0 ? `name one of ${listed(names, 20)}` : `name none, since the file has no '${what}s'`;
  throw new OpsynthError(file, `there is no ${what} '${name}'`, didYouMean(name, names) ?? others);
}

/** The environment of that name, or else all. */
export function chooseEnvironments(project: ProjectFile, environment?: string): readonly Environment[] {
  if (environment === undefined) return project.environments;
  requireAmong(
    environment,
    project.environments.flatMap(({ name }) => name ?? []),
    'environment',
    project,
  );
  return project.environments.filter(({ name }) => name === environment);
}

export function requireOperators(project: ProjectFile, names: readonly string[]): void {
  for (const name of names) requireAmong(name, project.operatorNames, 'operator', project);
}
