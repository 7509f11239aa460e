/**
 * Blobs by digest, the folders unpacked from them, and what Helm printed. Everything is made under tmp/ and renamed into
 * place, so runs can share the cache without locks, and everything is checked when it is read, so damage is
 * repaired and never used.
 */
import { createCipheriv, createDecipheriv, createHash, randomBytes, randomUUID, type Hash } from 'node:crypto';
import {
  closeSync,
  existsSync,
  mkdirSync,
  openSync,
  readdirSync,
  readFileSync,
  readSync,
  renameSync,
  rmSync,
  statSync,
  utimesSync,
  writeFileSync,
} from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { codeOf, onFile, OpsynthError } from '../base/errors';
import type { ImageKind } from './options';

const FORMAT = 'v1';
const CIPHER = 'aes-256-gcm';
const [NONCE_BYTES, TAG_BYTES] = [12, 16];
const ABANDONED_AFTER_MS = 24 * 3600 * 1000;

export function cacheDir(): string {
  const { OPSYNTH_CACHE_DIR, XDG_CACHE_HOME } = process.env;
  return resolve(OPSYNTH_CACHE_DIR || join(XDG_CACHE_HOME || join(process.env.HOME || homedir(), '.cache'), 'opsynth'));
}

/** Only such a text may become part of a path or a URL. */
export function isDigest(text: unknown): text is string {
  return typeof text === 'string' && /^(?:sha256:[0-9a-f]{64}|sha512:[0-9a-f]{128})$/.test(text);
}

export function algorithmOf(digest: string): string {
  return digest.slice(0, digest.indexOf(':'));
}

export function digestOf(content: string | Uint8Array, algorithm = 'sha256'): string {
  return `${algorithm}:${createHash(algorithm).update(content).digest('hex')}`;
}

export class Cache {
  private readonly root: string;

  constructor(folder: string) {
    this.root = join(folder, FORMAT);
  }

  public blobPath(digest: string): string {
    return join(this.root, 'blobs', ...digest.split(':'));
  }

  public hasBlob(digest: string): boolean {
    const actual = ifReadable(() => hashFile(createHash(algorithmOf(digest)), this.blobPath(digest)).digest('hex'));
    return digest.endsWith(`:${actual}`) && markUsed(this.blobPath(digest));
  }

  public readBlob(digest: string): Buffer | undefined {
    const content = ifReadable(() => readFileSync(this.blobPath(digest)));
    return content && digestOf(content, algorithmOf(digest)) === digest && markUsed(this.blobPath(digest))
      ? content
      : undefined;
  }

  /** A blob that this run has just put there. */
  public requireBlob(digest: string): Buffer {
    const content = this.readBlob(digest);
    if (content) return content;
    throw this.pruned();
  }

  public pruned(): OpsynthError {
    return new OpsynthError(
      dirname(this.root),
      'the cache was emptied while this run used it',
      'run again',
      'cache-pruned',
    );
  }

  public writeBlob(digest: string, content: string | Uint8Array): void {
    this.write(this.blobPath(digest), content);
  }

  /** Moves in a file whose content the caller has checked. */
  public adoptBlob(digest: string, temporary: string): void {
    this.adopt(this.blobPath(digest), temporary);
  }

  /** @param inputs all that the result was made from */
  public readResult(inputs: string): Buffer | undefined {
    const key = keyOf(inputs);
    const sealed = ifReadable(() => readFileSync(this.resultPath(key)));
    if (!sealed) return undefined;
    try {
      const decipher = createDecipheriv(CIPHER, key, sealed.subarray(0, NONCE_BYTES), { authTagLength: TAG_BYTES });
      const content = decipher.setAuthTag(sealed.subarray(-TAG_BYTES)).update(sealed.subarray(NONCE_BYTES, -TAG_BYTES));
      decipher.final();
      return markUsed(this.resultPath(key)) && content;
    } catch {
      return undefined;
    }
  }

  /**
   * A result may hold Secrets, so it is encrypted with a key that only its inputs give. It can be made again, so it is no error if
   * the cache cannot be written.
   */
  public keepResult(inputs: string, content: Buffer): void {
    const [key, nonce] = [keyOf(inputs), randomBytes(NONCE_BYTES)];
    const cipher = createCipheriv(CIPHER, key, nonce);
    try {
      this.write(
        this.resultPath(key),
        Buffer.concat([nonce, cipher.update(content), cipher.final(), cipher.getAuthTag()]),
      );
    } catch (error) {
      if (!(error instanceof OpsynthError)) throw error;
    }
  }

  /** The unpacked folder of an image, if it is there and as it was written. */
  public tree(kind: ImageKind, digest: string): string | undefined {
    const entry = this.treePath(kind, digest);
    const whole = ifReadable(() => readFileSync(join(entry, 'checksum'), 'utf8') === checksumOf(join(entry, 'files')));
    return whole && markUsed(entry) ? join(entry, 'files') : undefined;
  }

  /** Lets `fill` write into a new folder, and makes that the unpacked folder of an image. */
  public async writeTree(kind: ImageKind, digest: string, fill: (folder: string) => Promise<void>): Promise<string> {
    const [staged, entry] = [this.temporaryPath(), this.treePath(kind, digest)];
    try {
      this.writing(() => mkdirSync(join(staged, 'files'), { recursive: true }));
      await fill(join(staged, 'files'));
      this.writing(() => {
        writeFileSync(join(staged, 'checksum'), checksumOf(join(staged, 'files')));
        mkdirSync(dirname(entry), { recursive: true });
        // What is in the way is either another run's copy, which is as good as ours, or a damaged one.
        while (!moved(staged, entry) && !this.tree(kind, digest)) {
          const damaged = this.temporaryPath();
          if (existsSync(entry)) renameSync(entry, damaged);
          rmSync(damaged, { recursive: true, force: true });
        }
      });
      return join(entry, 'files');
    } finally {
      rmSync(staged, { recursive: true, force: true });
    }
  }

  public temporaryPath(): string {
    this.writing(() => mkdirSync(join(this.root, 'tmp'), { recursive: true }));
    return join(this.root, 'tmp', randomUUID());
  }

  /** Removes what killed runs left behind. */
  public sweep(): void {
    const folder = join(this.root, 'tmp');
    for (const name of ifReadable(() => readdirSync(folder)) ?? []) {
      const path = join(folder, name);
      ifReadable(
        () =>
          Date.now() - statSync(path).mtimeMs > ABANDONED_AFTER_MS && rmSync(path, { recursive: true, force: true }),
      );
    }
  }

  public size(): number {
    return sizeOf(this.root);
  }

  /** Deletes what was last used before a time, and gives the bytes that went and that stay. */
  public prune(before: number): { freed: number; kept: number } {
    const size = this.size();
    this.sweep();
    const inside = (folder: string): string[] =>
      (ifReadable(() => readdirSync(folder)) ?? []).map((name) => join(folder, name));
    for (const entry of ['blobs', 'bundles', 'catalogs', 'results']
      .flatMap((kind) => inside(join(this.root, kind)))
      .flatMap(inside)) {
      if ((ifReadable(() => statSync(entry).mtimeMs) ?? 0) < before) {
        this.writing(() => rmSync(entry, { recursive: true, force: true }));
      }
    }
    const kept = this.size();
    return { freed: Math.max(0, size - kept), kept };
  }

  /** Runs writes to the cache, and turns the system's errors into ours. */
  public writing<T>(action: () => T): T {
    try {
      return onFile(this.root, action);
    } catch (error) {
      if (!(error instanceof OpsynthError) || error.problem.place !== this.root) throw error;
      const remedy = 'set OPSYNTH_CACHE_DIR to another folder';
      throw new OpsynthError(dirname(this.root), `the cache cannot be written: ${error.problem.cause}`, remedy);
    }
  }

  private write(path: string, content: string | Uint8Array): void {
    const temporary = this.temporaryPath();
    try {
      this.writing(() => writeFileSync(temporary, content));
      this.adopt(path, temporary);
    } finally {
      rmSync(temporary, { force: true });
    }
  }

  private adopt(path: string, temporary: string): void {
    this.writing(() => {
      mkdirSync(dirname(path), { recursive: true });
      renameSync(temporary, path);
    });
  }

  private resultPath(key: Buffer): string {
    return join(this.root, 'results', ...digestOf(key).split(':'));
  }

  private treePath(kind: ImageKind, digest: string): string {
    return join(this.root, `${kind}s`, ...digest.split(':'));
  }
}

function keyOf(inputs: string): Buffer {
  return createHash('sha256').update(inputs).digest();
}

/** False when the target is taken. */
function moved(from: string, to: string): boolean {
  try {
    renameSync(from, to);
    return true;
  } catch (error) {
    if (['ENOTEMPTY', 'EEXIST'].includes(codeOf(error) ?? '')) return false;
    throw error;
  }
}

/** For `prune`. A cache that is read-only serves all the same. */
function markUsed(path: string): true {
  ifReadable(() => utimesSync(path, new Date(), new Date()));
  return true;
}

function sizeOf(path: string): number {
  const stats = ifReadable(() => statSync(path));
  if (!stats?.isDirectory()) return stats?.size ?? 0;
  return (ifReadable(() => readdirSync(path)) ?? []).reduce((sum, name) => sum + sizeOf(join(path, name)), 0);
}

function ifReadable<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (codeOf(error) === undefined) throw error;
    return undefined;
  }
}

const chunk = Buffer.allocUnsafe(1 << 18);

function hashFile(hash: Hash, path: string): Hash {
  const descriptor = openSync(path, 'r');
  try {
    for (let count; (count = readSync(descriptor, chunk)) > 0;) hash.update(chunk.subarray(0, count));
    return hash;
  } finally {
    closeSync(descriptor);
  }
}

function checksumOf(folder: string): string {
  const hash = createHash('sha256');
  for (const name of readdirSync(folder).sort()) {
    const path = join(folder, name);
    hash.update(
      `${name}\0${statSync(path).isDirectory() ? `/${checksumOf(path)}` : hashFile(createHash('sha256'), path).digest('hex')}\0`,
    );
  }
  return hash.digest('hex');
}
