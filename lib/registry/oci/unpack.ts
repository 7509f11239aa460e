/**
 * Layers are applied to a file system in memory, where links are followed as a container would follow them. Only then are
 * the wanted files written, as plain files: no link is ever made on disk, so nothing in a layer can lead out of the folder.
 */
import { closeSync, copyFileSync, mkdirSync, openSync, writeFileSync } from 'node:fs';
import { dirname, join, posix } from 'node:path';
import type { ReadEntry } from 'tar';
import { onFile, OpsynthError } from '../../base/errors';
import { excerpt } from '../http/failures';
import type { PullRequest } from '../options';
import { readLayer, tooMuch, type Layer, type Sink } from './layer';

const MOST_ENTRIES = 1_000_000;
const MOST_LINKS = 40;
const MOST_DEPTH = 100;
const WHITEOUT = '.wh.';
const OPAQUE = '.wh..wh..opq';

interface FileNode {
  readonly type: 'file';
  readonly layer: number;
  readonly position: number;
  readonly size: number;
}

interface FolderNode {
  readonly type: 'folder';
  readonly children: Map<string, TreeNode>;
}

type TreeNode = FileNode | FolderNode | { readonly type: 'link'; readonly target: string };

interface Header {
  readonly parts: readonly string[];
  readonly type: ReadEntry['type'];
  readonly target: string;
  readonly file: FileNode;
}

/** Writes a bundle's two folders, or what is below a catalog's root, into `folder`. */
export async function unpack(
  request: PullRequest,
  layers: readonly Layer[],
  catalogRoot: string | undefined,
  folder: string,
): Promise<void> {
  const tree = new ImageTree(request);
  let bytesLeft = request.maxUnpackedBytes;
  for (const [index, layer] of layers.entries()) {
    const headers: Header[] = [];
    bytesLeft -= await readLayer(
      request,
      layer,
      bytesLeft,
      (entry, position) => void headers.push(tree.headerOf(entry, index, position)),
    );
    tree.apply(headers);
  }
  const wanted = wantedFiles(request, tree, catalogRoot);
  for (const [index, layer] of layers.entries()) {
    const here = new Map(
      [...wanted].filter(([file]) => file.layer === index).map(([file, paths]) => [file.position, paths]),
    );
    if (here.size === 0) continue;
    await readLayer(request, layer, request.maxUnpackedBytes, (_entry, position) => {
      const paths = here.get(position);
      return paths && fileSink(paths.map((path) => join(folder, path)));
    });
  }
}

function wantedFiles(request: PullRequest, tree: ImageTree, catalogRoot?: string): Map<FileNode, string[]> {
  if (request.kind === 'catalog') {
    const root = catalogRoot ?? '/configs';
    if (tree.find(root)?.type === 'folder') return tree.filesBelow({ '': root });
    const remedy = "name a file-based catalog: not a bundle, and not a SQLite index, which 'opm migrate' converts";
    throw new OpsynthError(request.image, `the image is not a catalog: it has no folder ${excerpt(root)}`, remedy);
  }
  const wanted = tree.filesBelow({ manifests: 'manifests', metadata: 'metadata' });
  if (tree.find('manifests')?.type === 'folder' && wanted.size > 0) return wanted;
  const remedy = "name an operator's OLM bundle image, not the image that it runs";
  throw new OpsynthError(request.image, 'the image is not a bundle: it has no files in /manifests', remedy);
}

function fileSink([first, ...copies]: readonly string[]): Sink {
  const path = first!;
  const create = (target: string): number =>
    onFile(target, () => {
      mkdirSync(dirname(target), { recursive: true });
      return openSync(target, 'wx');
    });
  const descriptor = create(path);
  return {
    write: (chunk) => onFile(path, () => writeFileSync(descriptor, chunk)),
    end: () => {
      closeSync(descriptor);
      for (const copy of copies) {
        closeSync(create(copy));
        onFile(copy, () => copyFileSync(path, copy));
      }
    },
  };
}

class ImageTree {
  private readonly root: FolderNode = { type: 'folder', children: new Map() };
  private entries = 0;

  constructor(private readonly request: PullRequest) {}

  public headerOf(entry: ReadEntry, layer: number, position: number): Header {
    this.count();
    for (const path of entry.type === 'Link' ? [entry.path, entry.linkpath ?? ''] : [entry.path]) {
      const [first] = posix.normalize(path.replace(/^\/+/, '')).split('/');
      if (first === '..') throw this.refuse(`the path '${excerpt(path)}' points outside the image`);
    }
    const parts = posix.normalize(`/${entry.path}`).split('/').filter(Boolean);
    if (parts.length > MOST_DEPTH) throw this.refuse(`a path is more than ${MOST_DEPTH} folders deep`);
    return {
      parts,
      type: entry.type,
      target: entry.linkpath ?? '',
      file: { type: 'file', layer, position, size: entry.size },
    };
  }

  /** Whiteouts go first, since they hide only what lower layers hold. */
  public apply(headers: readonly Header[]): void {
    const isWhiteout = ({ parts }: Header): boolean => parts.some((part) => part.startsWith(WHITEOUT));
    // A link that this layer replaces with a folder goes first, or the folder's whiteouts would reach the link's target.
    for (const { parts } of headers.filter(({ type }) => type === 'Directory')) {
      const parent = this.find(parts.slice(0, -1).join('/'));
      if (parent?.type === 'folder' && parent.children.get(parts.at(-1)!)?.type === 'link') {
        parent.children.delete(parts.at(-1)!);
      }
    }
    for (const { parts } of headers.filter(isWhiteout)) {
      const [parent, name] = [this.find(parts.slice(0, -1).join('/')), parts.at(-1)!];
      if (parent?.type !== 'folder') continue;
      if (name === OPAQUE) parent.children.clear();
      else parent.children.delete(name.slice(WHITEOUT.length));
    }
    for (const header of headers) if (header.parts.length > 0 && !isWhiteout(header)) this.add(header);
  }

  private add({ parts, type, target, file }: Header): void {
    const [parent, name] = [this.find(parts.slice(0, -1).join('/'), true), parts.at(-1)!];
    if (parent?.type !== 'folder') {
      throw this.refuse(`the path '${excerpt(parts.join('/'))}' goes through something that is not a folder`);
    }
    if (type === 'Directory') {
      if (parent.children.get(name)?.type !== 'folder') {
        parent.children.set(name, { type: 'folder', children: new Map() });
      }
    } else if (type === 'SymbolicLink') {
      parent.children.set(name, { type: 'link', target });
    } else if (type === 'Link') {
      const linked = this.find(target);
      parent.children.set(name, linked?.type === 'file' ? linked : { type: 'link', target: `/${target}` });
    } else if (type === 'File' || type === 'OldFile' || type === 'ContiguousFile') {
      parent.children.set(name, file);
    } else {
      parent.children.delete(name);
    }
  }

  /** Follows links, for which the image's root is the top of the world. With `create`, makes the folders that are missing. */
  public find(path: string, create = false): FileNode | FolderNode | undefined {
    const trail: (FileNode | FolderNode)[] = [this.root];
    const pending = path.split('/').reverse();
    for (let links = 0; pending.length > 0;) {
      const [name, current] = [pending.pop()!, trail.at(-1)!];
      if (name === '' || name === '.') continue;
      if (current.type !== 'folder') return undefined;
      if (name === '..') {
        if (trail.length > 1) trail.pop();
        continue;
      }
      if (create && !current.children.has(name)) {
        this.count();
        current.children.set(name, { type: 'folder', children: new Map() });
      }
      const node = current.children.get(name);
      if (!node || (node.type === 'link' && (++links > MOST_LINKS || node.target.length > 4096))) return undefined;
      if (node.type !== 'link') {
        trail.push(node);
      } else {
        if (node.target.startsWith('/')) trail.length = 1;
        pending.push(...node.target.split('/').reverse());
      }
    }
    return trail.at(-1);
  }

  /** For each file, the paths to write it to. `roots` gives, for a folder to write, the folder of the image that it comes from. */
  public filesBelow(roots: Readonly<Record<string, string>>): Map<FileNode, string[]> {
    const files = new Map<FileNode, string[]>();
    let bytes = 0;
    const walk = (from: string, to: string, depth: number): void => {
      this.count();
      const node = this.find(from);
      if (!node || depth > MOST_DEPTH) {
        throw this.refuse(`the link '${excerpt(from)}' points outside the image, to nothing or in a circle`);
      }
      if (node.type === 'file') {
        if ((bytes += node.size) > this.request.maxUnpackedBytes) throw tooMuch(this.request);
        if (!files.get(node)?.push(to)) files.set(node, [to]);
        return;
      }
      for (const name of node.children.keys()) {
        // On Windows a backslash would part the name into folders.
        if (/[\\\0]/.test(name)) throw this.refuse(`the name '${excerpt(name)}' could point outside the image`);
        walk(`${from}/${name}`, join(to, name), depth + 1);
      }
    };
    for (const [to, from] of Object.entries(roots)) {
      if (this.root.children.has(from) || this.find(from)) walk(from, to, 0);
    }
    return files;
  }

  private count(): void {
    if (++this.entries > MOST_ENTRIES) throw this.refuse(`there are more than ${MOST_ENTRIES} entries`);
  }

  private refuse(fact: string): OpsynthError {
    return new OpsynthError(
      this.request.image,
      `in a layer, ${fact}`,
      'nothing was unpacked; build the image again, or do not trust it',
    );
  }
}
