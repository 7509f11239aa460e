import { accessSync, constants, existsSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { formatPath, type Path } from './json';
import { withoutSecrets } from './redact';

/** The kind, namespace and name of an object. */
export interface ObjectName {
  readonly kind: string;
  readonly namespace?: string;
  readonly name: string;
}

/** Where a problem is. `place` is for people, and is never parsed: code reads the other fields. */
export interface Place {
  /** `file:line`, or `Kind/namespace/name` and a field, or the option at fault. */
  readonly place: string;
  /** The object that the problem is about. */
  readonly object?: ObjectName;
  /** The field of that object. */
  readonly path?: Path;
  /** The option at fault, such as `['patches', 1, 'patch']`. */
  readonly option?: Path;
  /** The file, where the place is `file:line`. */
  readonly file?: string;
  /** The line of that file, from 1. */
  readonly line?: number;
}

/** The place of an option: `atOption('patches', 1, 'patch')` reads `patches[1].patch`. */
export function atOption(...option: Path): Place {
  const steps = option.map((step, index) => (typeof step === 'number' ? `[${step}]` : index === 0 ? step : `.${step}`));
  return { place: steps.join(''), option };
}

/** The place of a field in an option's value, or in a patch. */
export function within(outer: string | Place, ...path: Path): Place {
  const given: Place = typeof outer === 'string' ? { place: outer } : outer;
  const place = [given.place, formatPath(path)].filter(Boolean).join('.');
  return { ...given, place, ...(given.option && { option: [...given.option, ...path] }) };
}

/** The place `file:line`. */
export function atLine(file: string, line: number): Place {
  return { place: `${file}:${line}`, file, line };
}

/** `Kind/namespace/name`, or `Kind/name` with no namespace. */
export function formatObjectName({ kind, namespace, name }: ObjectName): string {
  return namespace ? `${kind}/${namespace}/${name}` : `${kind}/${name}`;
}

/** Something wrong or surprising, told so that the user can act on it. */
export interface Problem extends Place {
  /** What is wrong there. Never holds a Secret's value. */
  readonly cause: string;
  /** What the user can do about it. */
  readonly remedy: string;
  /**
   * The kind of warning, which `accept` and `explain` take. Each of opsynth's own warnings has one.
   * @default - the warning cannot be accepted
   */
  readonly id?: string;
  /**
   * Whether this warning blocks a build until it is accepted, since the output is known to be refused, not to run or to leak.
   * @default false
   */
  readonly stops?: boolean;
  /** The kind of error, such as `no-such-image`. Only errors that a caller must tell from others have one. */
  readonly code?: string;
}

export function formatProblem({ place, cause, remedy }: Problem): string {
  return `${place}: ${cause}; ${remedy}`;
}

/** The problem with no password in it, wherever its words came from. */
export function redacted<T extends Problem>(problem: T): T {
  const [place, cause, remedy] = [problem.place, problem.cause, problem.remedy].map(withoutSecrets);
  return { ...problem, place, cause, remedy, ...(problem.file && { file: withoutSecrets(problem.file) }) };
}

/** Bad input, or a machine that cannot do what was asked. Any other error is a fault in opsynth. */
export class OpsynthError extends Error {
  public readonly problem: Problem;

  /** @param place may be another error's `problem`, whose place and code this error then keeps */
  constructor(place: string | Place, cause: string, remedy: string, code?: string) {
    const fields = typeof place === 'string' ? { place } : place;
    const problem = redacted({ ...fields, cause, remedy, ...(code && { code }) });
    super(formatProblem(problem));
    this.name = 'OpsynthError';
    this.problem = problem;
  }

  public get code(): string | undefined {
    return this.problem.code;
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

/** The `code` of an error: one of ours, or one of Node's such as `ENOENT`. */
export function codeOf(error: unknown): string | undefined {
  const code = (error as { code?: unknown } | undefined)?.code;
  return typeof code === 'string' ? code : undefined;
}

/** Where Node cannot make a folder with its parents, it says ENOENT, whatever the reason was. */
function reasonOf(error: unknown): string | undefined {
  const { syscall, path } = (error ?? {}) as NodeJS.ErrnoException;
  if (codeOf(error) !== 'ENOENT' || syscall !== 'mkdir' || !path) return codeOf(error);
  let parent = resolve(path);
  while (!existsSync(parent) && parent !== dirname(parent)) parent = dirname(parent);
  try {
    accessSync(parent, constants.W_OK);
    return 'ENOENT';
  } catch (reason) {
    return codeOf(reason);
  }
}

/** Runs file operations on `path`, and turns the system's errors into ours. */
export function onFile<T>(path: string, action: () => T): T {
  try {
    return action();
  } catch (error) {
    const known = SYSTEM_ERRORS[reasonOf(error) ?? ''];
    throw known ? new OpsynthError(path, ...known) : error;
  }
}
