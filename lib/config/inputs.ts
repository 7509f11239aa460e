/** Finds the files and folders on this machine that a project file reads. */
import { unique, visitStrings } from '../base/json';
import { schemasAt } from '../base/schema';
import { inputsOfPath, pathsIn } from '../sources/kustomize/kustomize';
import { operatorsIn, type ProjectFile } from './project';

/** The paths that a project file names, and those that its kustomizations name. They need not exist. */
export function inputsOfProject(project: ProjectFile): string[] {
  const named: string[] = [];
  for (const { settings } of operatorsIn(project.environments)) {
    visitStrings({ ...settings }, (text, path) => {
      if (schemasAt('ProjectSchema', path).some((schema) => schema.path)) named.push(text);
    });
  }
  return unique(pathsIn(unique(named), project.baseDir).flatMap(inputsOfPath));
}
