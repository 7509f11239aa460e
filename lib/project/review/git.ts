/** Gives a side of a review that is named as `REV:path` a place on disk. */
import { spawnSync } from 'node:child_process';
import { existsSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { isAbsolute, join, posix, relative, sep } from 'node:path';
import { codeOf, onFile, OpsynthError } from '../../base/errors';
import { parseImage } from '../../kube/image-reference';

/** Whether a side names a revision: it has a colon, and is neither a URL nor a path that exists. */
export function namesRevision(side: string): boolean {
  return /^[^:]+:(?!\/\/)/.test(side) && !isAbsolute(side) && !existsSync(side);
}

/** The files of a revision, copied on demand to a temporary folder. The repository's own index and files stay untouched. */
export class Revision {
  public readonly name: string;
  /** From the top of the repository. */
  public readonly path: string;
  /** The top of the working tree. */
  public readonly top: string;
  private readonly tree: string;
  private scratch: string | undefined;

  constructor(private readonly side: string) {
    // A colon may also stand inside braces, as in main@{10:30}.
    const [, name = side, given = ''] = /^((?:\{[^{}]*\}|[^:{])+):(.*)$/s.exec(side) ?? [];
    const asImage = parseImage(side)?.host ? `; for a bundle image, write oci://${side}` : '';
    const where = this.git(['rev-parse', '--show-toplevel', '--show-prefix'], '.');
    if (where.status !== 0) {
      throw new OpsynthError(
        side,
        `there is no such file, and git says: ${where.stderr.trim()}`,
        `check the path, or run this in a git repository${asImage}`,
      );
    }
    const [top = '.', prefix = ''] = where.stdout.split('\n');
    [this.name, this.top] = [name, top];
    this.tree = this.git(['rev-parse', '--verify', '--quiet', '--end-of-options', `${name}^{tree}`]).stdout.trim();
    if (!/^[0-9a-f]+$/.test(this.tree)) {
      throw new OpsynthError(
        side,
        `there is no such file, and git knows no revision '${name}'`,
        `check the spelling, or run 'git fetch' if the clone is shallow${asImage}`,
      );
    }
    const from = (base: string): string => posix.join(base, given.replaceAll(sep, '/'), '.');
    if (isAbsolute(given) || /^\.\.(\/|$)/.test(from(prefix))) {
      throw new OpsynthError(side, 'the path is not inside the repository', 'give a relative path');
    }
    // As in git, a path starts from the top unless it starts with a dot. One that is not there may be meant from here.
    const candidates = /^\.\.?([/\\]|$)/.test(given) ? [from(prefix)] : [from('.'), from(prefix)];
    this.path =
      candidates.find((path) => this.has(path)) ??
      candidates.find((path) => existsSync(join(top, path))) ??
      candidates[0]!;
  }

  public get exists(): boolean {
    return this.has(this.path);
  }

  /** Copies the side's path, or the whole revision, and returns where the path now is. */
  public checkOut(whole: boolean): string {
    this.scratch ??= onFile(tmpdir(), () => mkdtempSync(join(tmpdir(), 'opsynth-review-')));
    const env = { GIT_INDEX_FILE: join(this.scratch, 'index'), GIT_LITERAL_PATHSPECS: '1' };
    const run = (args: readonly string[], input?: string): string => {
      const { status, stdout, stderr } = this.git(
        ['-c', 'core.sparseCheckout=false', '-c', 'core.splitIndex=false', ...args],
        this.top,
        env,
        input,
      );
      if (status !== 0) {
        throw new OpsynthError(
          this.side,
          `git cannot read it: ${stderr.trim()}`,
          "run 'git fetch', or check the repository",
        );
      }
      return stdout;
    };
    run(['read-tree', this.tree]);
    const checkOut = ['checkout-index', '--force', `--prefix=${this.files}/`];
    const entries = whole ? [] : run(['ls-files', '--stage', '-z', '--', this.path]).split('\0').filter(Boolean);
    // A link may lead anywhere in the revision.
    if (whole || entries.some((entry) => entry.startsWith('120000'))) run([...checkOut, '--all']);
    else {
      run([...checkOut, '-z', '--stdin'], entries.map((entry) => `${entry.slice(entry.indexOf('\t') + 1)}\0`).join(''));
    }
    return join(this.files, this.path);
  }

  /** A message with `REV:path` for each path of the copy. */
  public inWords(text: string): string {
    return this.scratch
      ? text.replaceAll(this.files + sep, () => `${this.name}:`).replaceAll(this.files, () => `${this.name}:.`)
      : text;
  }

  /** Where a file of the copy is, or was, in the working tree. Any other file stays as it is. */
  public inWorkingTree(file: string): string {
    return this.scratch && file.startsWith(this.files + sep)
      ? relative('.', join(this.top, relative(this.files, file)))
      : file;
  }

  public remove(): void {
    if (this.scratch) rmSync(this.scratch, { recursive: true, force: true });
  }

  private get files(): string {
    return join(this.scratch!, 'files');
  }

  private has(path: string): boolean {
    return path === '.' || this.git(['rev-parse', '--verify', '--quiet', `${this.tree}:${path}`]).status === 0;
  }

  private git(
    args: readonly string[],
    cwd = this.top,
    env = {},
    input?: string,
  ): { status: number | null; stdout: string; stderr: string } {
    const result = spawnSync('git', args, {
      cwd,
      input,
      env: { ...process.env, ...env },
      encoding: 'utf8',
      maxBuffer: 1 << 30,
    });
    if (codeOf(result.error) === 'ENOENT') {
      throw new OpsynthError(
        this.side,
        'there is no such file, and reading a revision needs git',
        'check the path, or install git',
      );
    }
    return result;
  }
}
