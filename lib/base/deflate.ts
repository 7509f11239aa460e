/** Compressed sizes that are the same on every build of Node.js, since outputs are laid out by them. */
import { deflateRawSync } from 'node:zlib';
import type * as Pako from 'pako';
import { sha256 } from './hash';

interface Settings {
  readonly level: 6 | 9;
  readonly dictionary?: Buffer;
}

type Deflate = (bytes: Buffer, settings: Settings) => Uint8Array;

/** The `fingerprintOf` pako. */
export const REFERENCE = '73e2225de995e9a4';

/** A hash of what a compressor makes of text with many near repeats, which shows how it searches and where it ends blocks. */
export function fingerprintOf(deflate: Deflate): string {
  const words = Array.from({ length: 24_000 }, (_, index) =>
    (Math.imul(index * index, 0x9e3779b1) >>> 18).toString(23),
  );
  const sample = Buffer.from(words.join(' '));
  return sha256(Buffer.from(deflate(sample, { level: 6 })).toString('hex')).slice(0, 16);
}

let chosen: Deflate | undefined;

/** Node's zlib is three times as fast as pako, and most builds of it give the same bytes. Those that do not are not used. */
export function deflatedSize(bytes: Buffer, settings: Settings): number {
  // eslint-disable-next-line @typescript-eslint/no-require-imports
  chosen ??= fingerprintOf(deflateRawSync) === REFERENCE ? deflateRawSync : (require('pako') as typeof Pako).deflateRaw;
  return chosen(bytes, settings).length;
}
