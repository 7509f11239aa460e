/** What a project file defines: one operator, or several in each of its environments. */
import type { Path } from '../base/json';
import type { GitOpsOptions } from '../outputs/gitops/options';
import type { ProjectConfig } from './config';
import type { Owner } from './failures';
import type { ReleaseValues } from './release-values';

/** One operator in one environment, with the settings that a file of its own would have. */
export interface Member extends Owner {
  readonly config: ProjectConfig;
  readonly dependsOn: readonly string[];
  /** What a release job has set in `config`. */
  readonly release?: ReleaseValues;
  /** The file and line of a path of its settings. */
  readonly placeOf: (path: Path) => string;
}

/** The operators of one environment. A file that names no environment has one without a name. */
export interface Cluster {
  readonly environment?: string;
  /** Those that are enabled. */
  readonly members: readonly Member[];
  readonly gitops: GitOpsOptions;
}

export interface ProjectFile {
  readonly file: string;
  /** The folder that the file's paths start from. */
  readonly baseDir: string;
  readonly clusters: readonly Cluster[];
  /** The keys of `operators`. Absent for a file with `source`. */
  readonly operators?: readonly string[];
}

export function membersOf({ clusters }: Pick<ProjectFile, 'clusters'>): Member[] {
  return clusters.flatMap(({ members }) => members);
}
