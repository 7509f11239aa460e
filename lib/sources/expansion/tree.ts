/** The files of the git repository that holds a Flux or Argo CD object. No path leads out of them. */
import { existsSync } from 'node:fs';
import { dirname, join, relative, resolve, sep } from 'node:path';
import { OpsynthError } from '../../base/errors';
import { followLinks, holds, namesIn, statIfThere } from '../../base/files';
import { sha256 } from '../../base/hash';
import { compareText } from '../../base/json';
import { Memo } from '../../base/remember';
import { readBytes } from '../../base/text';
import { inputsOfPath, isKustomizationFile } from '../kustomize/kustomize';
import { isFolder } from '../local/files';

export interface Checkout {
  /** With its links followed. */
  readonly top: string;
  /** Whether it is a copy of a revision, whose files are named by their whole paths. */
  readonly isCopy: boolean;
  /** What git tracks and the disk lacks, such as a submodule. */
  readonly gaps: readonly { readonly path: string; readonly cause: string; readonly remedy: string }[];
}

export class Tree {
  private readonly known = new Memo();

  /**
   * @param root where a controller's paths start
   * @param omits whether the controller never gets a file
   */
  constructor(
    public readonly checkout: Checkout,
    public readonly root = checkout.top,
    public readonly omits: (file: string) => boolean = () => false,
  ) {}

  /** The path from the top, as git writes it. */
  public nameOf(path: string): string {
    return relative(this.checkout.top, path).replaceAll(sep, '/') || '.';
  }

  /** The path as findings and messages give it. */
  public shown(path: string): string {
    return this.checkout.isCopy ? path : relative('.', path) || '.';
  }

  public has(path: string): boolean {
    return this.known.once(
      path,
      () => this.isInside(path) && existsSync(path) && (isFolder(path) || !this.omits(path)),
    );
  }

  /** Gives the path back if there is something at it. */
  public require(path: string): string {
    const gap = this.checkout.gaps.find((one) => holds(one.path, path));
    if (gap) throw new OpsynthError(this.shown(path), gap.cause, gap.remedy);
    if (this.has(path)) return path;
    if (!this.isInside(path)) {
      throw new OpsynthError(this.shown(path), 'this path leads out of the repository', 'name a path inside it');
    }
    const cause = existsSync(path) ? "Flux's source leaves this file out" : 'the repository has no such file or folder';
    throw new OpsynthError(this.shown(path), cause, 'check the path');
  }

  /** What is in a folder. */
  public list(folder: string): string[] {
    const gap = this.checkout.gaps.find(({ path }) => holds(folder, path));
    if (gap && (dirname(gap.path) === folder || !existsSync(dirname(gap.path)))) this.require(gap.path);
    return namesIn(folder)
      .filter((name) => name !== '.git')
      .map((name) => join(folder, name));
  }

  /** The files and links at any depth. A link to a folder is not followed. */
  public filesBelow(folder: string): string[] {
    return this.list(folder).flatMap((path) => (statIfThere(path)!.isDirectory() ? this.filesBelow(path) : path));
  }

  public read(file: string): Buffer {
    return readBytes(this.require(file));
  }

  /** Changes when anything does at these paths, or in what the kustomizations and charts there refer to. */
  public digestOf(paths: Iterable<string>): string {
    const digests = new Map<string, string>();
    const visit = (path: string): void => {
      const name = this.nameOf(path);
      if (digests.has(name)) return;
      const gaps = this.checkout.gaps.filter((gap) => holds(path, gap.path) || holds(gap.path, path));
      digests.set(name, gaps.map(({ cause }) => cause).join());
      if (!this.isInside(path) || !existsSync(path)) return;
      if (followLinks(path) !== path) {
        digests.set(name, this.nameOf(followLinks(path)));
        return visit(followLinks(path));
      }
      if (isFolder(path)) {
        // git does not hold an empty folder.
        if (gaps.length === 0) digests.delete(name);
        return namesIn(path).forEach((one) => one === 'node_modules' || visit(join(path, one)));
      }
      const content = readBytes(path);
      digests.set(name, sha256(content));
      referredToBy(path, String(content), this.checkout.top).forEach(visit);
    };
    for (const path of paths) visit(path);
    return sha256(JSON.stringify([...digests].filter(([, digest]) => digest).sort(([a], [b]) => compareText(a, b))));
  }

  private isInside(path: string): boolean {
    return [path, followLinks(path)].every(
      (one) => holds(this.checkout.top, one) && !this.nameOf(one).toLowerCase().split('/').includes('.git'),
    );
  }
}

/** Any word that starts with '../' counts, so that the imports of Jsonnet and the inputs of plugins do too. So do the paths of Flux and Argo CD objects. */
function referredToBy(file: string, text: string, top: string): string[] {
  if (!/(?:\.(?:ya?ml|jsonnet|libsonnet)|Kustomization)$/.test(file)) return [];
  const words = text.match(/(?<![\w.$}])(?:\.\.\/)+[\w.@/-]*/g) ?? [];
  const fromTop = /fluxcd\.io|argoproj\.io/.test(text)
    ? text.matchAll(/(?:\b(?:path|chart): *["']?|\$\w+\/)([^\s"',]+)/g)
    : [];
  const named = [
    ...words.map((word) => join(dirname(file), word)),
    ...[...fromTop].map(([, path]) => resolve(join(top, fixedPartOf(path!)))).filter((path) => path !== top),
  ];
  try {
    return isKustomizationFile(file) ? [...named, ...inputsOfPath(file)] : named;
  } catch (error) {
    if (error instanceof OpsynthError) return named;
    throw error;
  }
}

/** `*` and `?` stop at a '/' only with `byName`. */
export function globOf(pattern: string, byName: boolean): RegExp {
  const any = byName ? '[^/]' : '.';
  const source = pattern.replace(/\{[^{}]*\}|\[[!^]?[\w.-]+\]|\*+|\W/g, (part) => {
    if (part.startsWith('*') || part === '?') return part === '?' ? any : `${any}*`;
    if (part.length === 1) return `\\${part}`;
    if (part.startsWith('[')) return part.replace('[!', '[^');
    const choices = part.slice(1, -1).split(',');
    return `(?:${choices.map((one) => globOf(one, byName).source.slice(1, -1)).join('|')})`;
  });
  return new RegExp(`^${source}$`);
}

/** The folder that holds all that a pattern or a template may name. */
export function fixedPartOf(path: string): string {
  const open = path.search(/[*?[{$]/);
  return open === -1 ? path : path.slice(0, path.lastIndexOf('/', open) + 1);
}
