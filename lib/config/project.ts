/** What a project file defines: its operators in each of its environments. A file with `source` has one of each, with no name. */
import type { Path } from '../base/json';
import type { GitOpsOptions, OperatorGitOps } from '../outputs/gitops/options';
import type { Owner } from './failures';
import type { ProjectConfig } from './file';
import type { OperatorSettings } from './platform-options';
import type { ReleaseValues } from './release-values';

/** One operator in one environment. */
export interface OperatorConfig extends Owner {
  /** What a file of its own would hold. */
  readonly settings: ProjectConfig;
  readonly dependsOn: readonly string[];
  readonly gitops?: OperatorGitOps;
  /** What a release job has set in `settings`. */
  readonly release?: ReleaseValues;
  /** The file and line of a path of its settings. */
  readonly placeOf: (path: Path) => string;
}

/** An operator with `enabled: false`, whose settings may be incomplete. */
export interface DisabledOperator extends Owner {
  readonly settings: OperatorSettings;
}

export interface Environment {
  readonly name?: string;
  /** Those that are enabled. */
  readonly operators: readonly OperatorConfig[];
  readonly disabled: readonly DisabledOperator[];
  readonly gitops: GitOpsOptions;
}

export interface ProjectFile {
  readonly file: string;
  /** The folder that the file's paths start from. */
  readonly baseDir: string;
  readonly environments: readonly Environment[];
  /** The keys of `operators`. */
  readonly operatorNames: readonly string[];
}

/** A part of a project, as the command line names it. */
export interface Choice {
  /** @default - all */
  readonly environment?: string;
  /** @default - all */
  readonly operators?: readonly string[];
}

export function operatorsIn(environments: readonly Environment[]): OperatorConfig[] {
  return environments.flatMap(({ operators }) => operators);
}
