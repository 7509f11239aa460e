/** Reads the entries of one layer, whatever its compression. */
import { createReadStream } from 'node:fs';
import { open } from 'node:fs/promises';
import { pipeline } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { Decompress } from 'fzstd';
import { Parser, type ReadEntry } from 'tar';
import { codeOf, OpsynthError } from '../../base/errors';
import { mebibytes } from '../../base/limits';
import { Cache } from '../cache';
import { excerpt } from '../http/failures';
import type { PullRequest } from '../options';

export interface Layer {
  readonly digest: string;
  readonly path: string;
}

/** Takes an entry's content. */
export interface Sink {
  write(chunk: Buffer): void;
  end(): void;
}

export function tooMuch({ image, maxUnpackedBytes }: PullRequest): OpsynthError {
  const remedy = 'if that is expected, raise pull.maxUnpackedMiB';
  return new OpsynthError(image, `the image unpacks to more than the limit of ${mebibytes(maxUnpackedBytes)}`, remedy);
}

/** Calls `visit` for each entry with its position, and returns the layer's unpacked size, which may not pass `mostBytes`. */
export async function readLayer(
  request: PullRequest,
  layer: Layer,
  mostBytes: number,
  visit: (entry: ReadEntry, position: number) => Sink | void,
): Promise<number> {
  let [position, size, isBlank] = [0, 0, true];
  let failure: unknown;
  // The parser calls back from inside its own state machine, so errors wait until it has returned.
  const guarded = (action: () => void): void => {
    try {
      if (failure === undefined) action();
    } catch (error) {
      failure = error;
    }
  };
  const parser = new Parser({
    strict: true,
    brotli: false,
    zstd: false,
    onReadEntry: (entry) => {
      guarded(() => {
        if (entry.size > mostBytes) throw tooMuch(request);
        const sink = visit(entry, position++);
        if (sink) {
          entry.on('end', () => guarded(() => sink.end())).on('data', (chunk) => guarded(() => sink.write(chunk)));
        }
      });
      entry.resume();
    },
  });
  let hasEnded = false;
  parser.on('error', (error: unknown) => (failure ??= error)).on('eof', () => (hasEnded = true));
  try {
    for await (const chunk of decompressed(layer.path)) {
      // The parser would inflate a second gzip layer by itself, past our count.
      if (size === 0 && chunk[0] === 0x1f) throw new Error('it is compressed twice');
      if ((size += chunk.length) > mostBytes) throw tooMuch(request);
      isBlank &&= chunk.every((byte) => byte === 0);
      if (!hasEnded) parser.write(chunk);
      if (failure !== undefined) throw failure;
    }
    // Image builders write empty layers, which the parser takes for broken ones.
    if (!isBlank) parser.end();
    if (failure !== undefined) throw failure;
    return size;
  } catch (error) {
    if (error instanceof OpsynthError) throw error;
    if (codeOf(error) === 'ENOENT') throw new Cache(request.cacheDir).pruned();
    const cause = `layer ${layer.digest} is not a tar archive: ${excerpt((error as Error).message)}`;
    throw new OpsynthError(request.image, cause, `check that the image is an OLM ${request.kind}, or build it again`);
  }
}

/** Media types are often wrong about compression, so the first bytes decide. */
async function* decompressed(path: string): AsyncGenerator<Buffer> {
  const file = await open(path);
  const { buffer: magic } = await file.read(Buffer.alloc(4), 0, 4, 0).finally(() => file.close());
  const stream = createReadStream(path);
  if (magic.readUInt16BE() === 0x1f8b) {
    yield* pipeline(stream, createGunzip({ chunkSize: 1 << 16 }), () => undefined) as AsyncIterable<Buffer>;
  } else if (magic.readUInt32BE() === 0x28b52ffd) {
    yield* fromZstd(stream);
  } else {
    yield* stream as AsyncIterable<Buffer>;
  }
}

/** Four bytes of zstd can hold 128 KiB, so the decoder is fed in slices whose output fits in memory. */
async function* fromZstd(stream: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  const slice = 2048;
  const ready: Buffer[] = [];
  const decoder = new Decompress((chunk) => ready.push(Buffer.from(chunk)));
  for await (const chunk of stream) {
    for (let at = 0; at < chunk.length; at += slice) {
      decoder.push(chunk.subarray(at, at + slice));
      yield* ready.splice(0);
    }
  }
  decoder.push(new Uint8Array(), true);
  yield* ready;
}
