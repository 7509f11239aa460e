import { OpsynthError } from '../base/errors';
import type { Renderable } from '../operator/rendering';
import type { ProjectConfig } from './config';
import { Loader } from './load';
import { lockChangesOf, type LockChanges } from './lock-changes';
import { membersOf, type ProjectFile } from './project-file';
import { readProject } from './read-project';

/** An opsynth.yaml that has one operator, with its source loaded. */
export interface Project extends LockChanges {
  readonly config: ProjectConfig;
  /** The folder that the file's paths start from. */
  readonly baseDir: string;
  readonly operator: Renderable;
}

/** Follows opsynth.lock, and writes nothing. */
export function loadProject(file: string, project: ProjectFile = readProject(file)): Project {
  if (project.operators) {
    throw new OpsynthError(
      file,
      "it has 'operators', and this command works on one operator",
      "name a file that has 'source' with -c",
    );
  }
  const loader = new Loader(project);
  const loaded = loader.load(membersOf(project));
  const { member, operator } = loaded[0]!;
  return { config: member.config, baseDir: project.baseDir, operator, ...lockChangesOf(loader.pins, loaded) };
}
