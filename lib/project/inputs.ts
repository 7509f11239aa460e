/** Finds the files and folders on this machine that a definition reads. */
import { dirname, isAbsolute, join } from 'node:path';
import { followLinks, statIfThere } from '../base/files';
import { isObject, unique, visitStrings } from '../base/json';
import { parseYaml } from '../base/read-yaml';
import { schemasAt } from '../base/schema';
import { readText } from '../base/text';
import { isKustomizationFile, kustomizationIn } from '../sources/kustomize';
import type { ProjectConfig } from './config';
import { membersOf, type ProjectFile } from './project-file';

/** The keys of a kustomization and its entries whose values may be paths. */
const KUSTOMIZE_KEYS = [
  ...['resources', 'bases', 'components', 'crds', 'configurations', 'generators', 'transformers', 'replacements'],
  ...['patches', 'patchesStrategicMerge', 'patchesJson6902', 'configMapGenerator', 'secretGenerator'],
  ...['path', 'files', 'envs'],
];

function pathsIn(value: unknown, keys: readonly string[], baseDir: string): string[] {
  if (Array.isArray(value)) return value.flatMap((item) => pathsIn(item, keys, baseDir));
  if (isObject(value)) return keys.flatMap((key) => pathsIn(value[key], keys, baseDir));
  if (typeof value !== 'string' || /^-?$|:\/\/|[\n{]/.test(value)) return [];
  return [isAbsolute(value) ? value : join(baseDir, value)];
}

/** The paths that a project file names, and those that its kustomizations name. They need not exist. */
export function inputsOfProject(project: ProjectFile): string[] {
  return unique(membersOf(project).flatMap(({ config }) => inputsOf(config, project.baseDir)));
}

function inputsOf(config: ProjectConfig, baseDir: string): string[] {
  const named: string[] = [];
  visitStrings({ ...config }, (text, path) => {
    if (schemasAt('ProjectSchema', path).some((schema) => schema.path)) named.push(text);
  });
  return withBases(pathsIn(named, [], baseDir));
}

/** Adds what the kustomizations among the paths name, to any depth. A kustomization's file stands for its folder. */
export function withBases(paths: readonly string[], seen = new Set<string>()): string[] {
  return paths.flatMap((path) => {
    const file = isKustomizationFile(path) ? path : kustomizationIn(path);
    if (!file || !statIfThere(followLinks(file))) return [path];
    if (seen.has(followLinks(file))) return [];
    seen.add(followLinks(file));
    const [document] = parseYaml(readText(file), file);
    return [file, ...withBases(pathsIn(document?.value, KUSTOMIZE_KEYS, dirname(file)), seen)];
  });
}
