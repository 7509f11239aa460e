import { withoutPasswords } from './redact';

/** Something wrong or surprising, told so that the user can act on it. */
export interface Problem {
  /** `file:line`, or `Kind/namespace/name` and a field, or the option at fault. */
  readonly place: string;
  /** What is wrong there. Never holds a Secret's value. */
  readonly cause: string;
  /** What the user can do about it. */
  readonly remedy: string;
  /**
   * The kind of warning, which `accept` and `explain` take. Each of opsynth's own warnings has one.
   * @default - the warning cannot be accepted
   */
  readonly id?: string;
}

export function formatProblem({ place, cause, remedy }: Problem): string {
  return `${place}: ${cause}; ${remedy}`;
}

/** The problem with no password in it, wherever its words came from. */
export function redacted<T extends Problem>(problem: T): T {
  const [place, cause, remedy] = [problem.place, problem.cause, problem.remedy].map(withoutPasswords);
  return { ...problem, place, cause, remedy };
}

/** Bad input, or a machine that cannot do what was asked. Any other error is a fault in opsynth. */
export class OpsynthError extends Error {
  public readonly problem: Problem;

  constructor(place: string, cause: string, remedy: string) {
    const problem = redacted({ place, cause, remedy });
    super(formatProblem(problem));
    this.name = 'OpsynthError';
    this.problem = problem;
  }
}

const SYSTEM_ERRORS: Readonly<Record<string, readonly [cause: string, remedy: string]>> = {
  ENOENT: ['no such file or folder', 'check the path'],
  EACCES: ['permission denied', 'check its owner and mode'],
  EPERM: ['permission denied', 'check its owner and mode'],
  EISDIR: ['it is a folder', 'name a file'],
  ENOTDIR: ['a part of the path is a file, not a folder', 'check the path'],
  EEXIST: ['a file of that name is in the way', 'move it, or choose another path'],
  ELOOP: ['its symbolic links form a loop', 'remove one of the links'],
  ENAMETOOLONG: ['the name is too long for the file system', 'choose a shorter one'],
  ENOSPC: ['the disk is full', 'free some space and run again'],
  EDQUOT: ['the disk quota is used up', 'free some space and run again'],
  EFBIG: ['the file is larger than this process may write', 'raise the limit and run again'],
  EROFS: ['the file system is read-only', 'choose another folder'],
};

/** The `code` of an error from Node, such as `ENOENT`. */
export function codeOf(error: unknown): string | undefined {
  const code = (error as { code?: unknown } | undefined)?.code;
  return typeof code === 'string' ? code : undefined;
}

/** Runs file operations on `path`, and turns the system's errors into ours. */
export function onFile<T>(path: string, action: () => T): T {
  try {
    return action();
  } catch (error) {
    const known = SYSTEM_ERRORS[codeOf(error) ?? ''];
    throw known ? new OpsynthError(path, ...known) : error;
  }
}
