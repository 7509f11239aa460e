import { closeSync, fstatSync, openSync, readFileSync, readSync } from 'node:fs';
import { codeOf, onFile, OpsynthError } from './errors';
import { LIMITS, tooLarge } from './limits';

/** The encoding that a byte order mark names. Without a mark, a file is UTF-8. */
export function encodingOf([first, second]: Uint8Array): string {
  return first === 0xff && second === 0xfe ? 'utf-16le' : first === 0xfe && second === 0xff ? 'utf-16be' : 'utf-8';
}

/** Text with Unix line ends. Nothing is guessed: bytes that are not valid in their encoding are an error. */
export function decodeText(bytes: Uint8Array, file: string): string {
  const encoding = encodingOf(bytes);
  const refuse = (line: number, cause: string): OpsynthError =>
    new OpsynthError(`${file}:${line}`, cause, 'save the file as UTF-8');
  let text: string;
  try {
    text = new TextDecoder(encoding, { fatal: true }).decode(bytes);
  } catch {
    const lossy = new TextDecoder(encoding).decode(bytes);
    throw refuse(lineAt(lossy, lossy.indexOf('\uFFFD')), `the text is not valid ${encoding.toUpperCase()}`);
  }
  if (text.includes('\0')) {
    throw refuse(lineAt(text, text.indexOf('\0')), 'it has zero bytes, like UTF-16 without a byte order mark');
  }
  // Joining files that each begin with a mark leaves marks at the start of lines.
  if (text.includes('\uFEFF')) text = text.replace(/^\uFEFF+/gm, '');
  return text.includes('\r') ? text.replace(/\r\n?/g, '\n') : text;
}

/** The line, from 1, of a position in a text. */
export function lineAt(text: string, position: number): number {
  let line = 1;
  for (let at = text.indexOf('\n'); at !== -1 && at < position; at = text.indexOf('\n', at + 1)) line++;
  return line;
}

/** Reads a file or a pipe to its end; `-` is standard input. */
export function readBytes(path: string): Buffer {
  if (path === '-') return onFile('stdin', () => readAll(0, 'stdin'));
  return onFile(path, () => {
    const descriptor = openSync(path, 'r');
    try {
      return readAll(descriptor, path);
    } finally {
      closeSync(descriptor);
    }
  });
}

export function readText(path: string): string {
  return decodeText(readBytes(path), path);
}

function readAll(descriptor: number, place: string): Buffer {
  const stats = fstatSync(descriptor);
  if (stats.size > LIMITS.sourceBytes) throw tooLarge(place);
  if (stats.isFile()) return readFileSync(descriptor);
  const chunks: Buffer[] = [];
  const chunk = Buffer.allocUnsafe(1 << 16);
  for (let total = 0; total <= LIMITS.sourceBytes;) {
    const count = readSome(descriptor, chunk);
    if (count === 0) return Buffer.concat(chunks);
    chunks.push(Buffer.from(chunk.subarray(0, count)));
    total += count;
  }
  throw tooLarge(place);
}

function readSome(descriptor: number, chunk: Buffer): number {
  for (;;) {
    try {
      return readSync(descriptor, chunk);
    } catch (error) {
      if (codeOf(error) === 'EOF') return 0;
      // A pipe that another process made non-blocking has nothing yet.
      if (codeOf(error) !== 'EAGAIN') throw error;
      sleep(5);
    }
  }
}

export function sleep(milliseconds: number): void {
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, milliseconds);
}
