/** Finds the git repository that the command runs in, and asks git about it. */
import { join } from 'node:path';
import { OpsynthError } from '../../base/errors';
import { namesIn, statIfThere } from '../../base/files';
import { runSync } from '../../base/run';
import { parseImage } from '../../kube/images/image-reference';

/** A file, a link or a submodule, as git's index lists it. */
export interface Entry {
  readonly kind: 'file' | 'link' | 'submodule';
  readonly id: string;
  readonly path: string;
  /** Left out of a sparse checkout. */
  readonly skipped: boolean;
}

/** A place whose content is in git's records, or should be, and is not on the disk. */
export interface Gap {
  readonly path: string;
  readonly cause: string;
  readonly remedy: string;
}

export type Env = Readonly<Record<string, string | undefined>>;

interface Answer {
  readonly ok: boolean;
  readonly stdout: string;
  readonly stderr: string;
}

export const UPDATE_SUBMODULES = "run 'git submodule update --init --recursive'";

/** git sets these for a hook, to describe the repository and the folder that it ran the hook in. */
const HOOK_ENV: Env = { GIT_DIR: undefined, GIT_INDEX_FILE: undefined, GIT_PREFIX: undefined };

export class Repository {
  public readonly gitDir: string;
  /** The top of the working tree. A bare repository has none. */
  public readonly top: string | undefined;
  /** The way from the top to the working directory. */
  public readonly prefix: string;

  /** `side` is what the user typed, for messages. */
  constructor(
    private readonly side: string,
    folder = '.',
  ) {
    const ask = (env: Env): Answer => this.run(['rev-parse', '--absolute-git-dir', '--show-prefix'], folder, env);
    // With GIT_DIR alone, git takes any working directory for the top. So it counts only where git finds nothing without it.
    const found = process.env.GIT_WORK_TREE ? undefined : ask(HOOK_ENV);
    const env = found?.ok ? HOOK_ENV : {};
    const where = found?.ok ? found : ask(env);
    if (!where.ok) {
      const cause = `there is no such file, and git says: ${where.stderr.trim()}`;
      throw new OpsynthError(side, cause, `check the path, or run this in a git repository${this.asImage}`);
    }
    [this.gitDir = '', this.prefix = ''] = where.stdout.split('\n');
    this.top = this.run(['rev-parse', '--show-toplevel'], folder, env).stdout.replace(/\n$/, '') || undefined;
  }

  /** The id of a revision's tree. */
  public treeOf(name: string): string {
    const find = (one: string): string | undefined =>
      /^[0-9a-f]+$/.exec(
        this.ask(['rev-parse', '--verify', '--quiet', '--end-of-options', `${one}^{tree}`]).stdout.trim(),
      )?.[0];
    const tree = find(name);
    if (tree) return tree;
    const remedy = find(`origin/${name}`)
      ? `did you mean 'origin/${name}'?`
      : this.ask(['rev-parse', '--is-shallow-repository']).stdout.startsWith('true')
        ? `this clone is shallow: run "git fetch --unshallow origin '+refs/heads/*:refs/remotes/origin/*'", or give actions/checkout 'fetch-depth: 0'`
        : "check the spelling, or run 'git fetch'";
    throw new OpsynthError(
      this.side,
      `there is no such file, and git knows no revision '${name}'`,
      remedy + this.asImage,
    );
  }

  public ignores(path: string): boolean {
    return this.ask(['check-ignore', '--quiet', '--', `./${path}`]).ok;
  }

  /** What the working tree lacks, though git tracks it. */
  public gaps(): Gap[] {
    const { top } = this;
    if (top === undefined) return [];
    return this.entries(top, this.env).flatMap(({ kind, path, skipped }) => {
      const place = join(top, path);
      if (kind === 'submodule' && statIfThere(place) && namesIn(place).length === 0) {
        return [{ path: place, cause: `the submodule '${path}' is not checked out`, remedy: UPDATE_SUBMODULES }];
      }
      const remedy = "add it with 'git sparse-checkout add', or name both versions as REV:path";
      return skipped && !statIfThere(place)
        ? [{ path: place, cause: `the sparse checkout leaves out '${path}'`, remedy }]
        : [];
    });
  }

  /** Lists the index that `env` names. */
  public entries(cwd: string, env: Env): Entry[] {
    const lines = this.read(['ls-files', '--stage', '-t', '-z'], cwd, env).split('\0').filter(Boolean);
    return lines.map((line) => {
      const [tag, mode, id = ''] = line.split(' ', 3);
      const kind = mode === '160000' ? 'submodule' : mode === '120000' ? 'link' : 'file';
      return { kind, id, path: line.slice(line.indexOf('\t') + 1), skipped: tag === 'S' };
    });
  }

  /** Runs a command that must succeed. */
  public read(args: readonly string[], cwd: string, env: Env, input?: string): string {
    const { ok, stdout, stderr } = this.run(args, cwd, env, input);
    if (ok) return stdout;
    throw new OpsynthError(
      this.side,
      `git cannot read it: ${stderr.trim()}`,
      "run 'git fetch', or check the repository",
    );
  }

  public ask(args: readonly string[], env: Env = this.env): Answer {
    return this.run(args, this.top ?? this.gitDir, env);
  }

  private get env(): Env {
    return { ...HOOK_ENV, GIT_DIR: this.gitDir, GIT_WORK_TREE: this.top };
  }

  private get asImage(): string {
    return parseImage(this.side)?.host ? `; for a bundle image, write oci://${this.side}` : '';
  }

  private run(args: readonly string[], cwd: string, env: Env, input?: string): Answer {
    const { end, stdout, stderr } = runSync('git', args, {
      cwd,
      input,
      env: { ...process.env, ...env },
      maxBuffer: 1 << 30,
    });
    if (end === 'missing') {
      const cause = 'there is no such file, and reading a revision needs git';
      throw new OpsynthError(this.side, cause, 'check the path, or install git');
    }
    return { ok: end === 'done', stdout: String(stdout), stderr };
  }
}
