/** Keeps the files of a large build on disk until they are written, so that memory does not grow with the environments. */
import { randomUUID } from 'node:crypto';
import { openSync, readSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { onFile } from '../base/errors';
import type { Content } from './plan';

const MOST_IN_MEMORY = 32 << 20;

export class Spool {
  private inMemory = 0;
  private onDisk = 0;
  private descriptor?: number;

  public keep(text: string): Content {
    const bytes = Buffer.from(text);
    if ((this.inMemory += bytes.length) < MOST_IN_MEMORY) return bytes;
    const descriptor = onFile(tmpdir(), () => {
      this.descriptor ??= openNameless();
      writeFileSync(this.descriptor, bytes);
      return this.descriptor;
    });
    return reader(descriptor, (this.onDisk += bytes.length) - bytes.length, bytes.length);
  }
}

function reader(descriptor: number, position: number, length: number): () => Buffer {
  return () => {
    const bytes = Buffer.allocUnsafe(length);
    for (let done = 0; done < length;) done += readSync(descriptor, bytes, done, length - done, position + done);
    return bytes;
  };
}

/** A file with no name goes with the process, however that ends. */
function openNameless(): number {
  const path = join(tmpdir(), `opsynth-${randomUUID()}`);
  const descriptor = openSync(path, 'wx+', 0o600);
  rmSync(path);
  return descriptor;
}
