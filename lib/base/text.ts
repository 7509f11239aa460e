import { isUtf8 } from 'node:buffer';
import { closeSync, fstatSync, openSync, readFileSync, readSync } from 'node:fs';
import { codeOf, onFile, OpsynthError } from './errors';
import { LIMITS, tooLarge } from './limits';

/** Text from bytes as editors save them: UTF-8 or UTF-16, with or without a byte order mark, with any line ends. */
export function decodeText(bytes: Uint8Array, file: string): string {
  const buffer = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength);
  const [first, second] = buffer;
  let text: string;
  if ((first === 0xff && second === 0xfe) || (first && second === 0)) text = buffer.toString('utf16le');
  else if ((first === 0xfe && second === 0xff) || (first === 0 && second)) {
    text = new TextDecoder('utf-16be').decode(buffer);
  } else if (isUtf8(buffer)) text = buffer.toString('utf8');
  else text = withoutForeignComments(buffer, file);
  // Joining files that each begin with a mark leaves marks at the start of lines.
  if (text.includes('\uFEFF')) text = text.replace(/^\uFEFF+/gm, '');
  return text.includes('\r') ? text.replace(/\r\n?/g, '\n') : text;
}

/** Bytes in another encoding cannot be told apart by guessing, but in a top-level comment they change nothing. */
function withoutForeignComments(buffer: Buffer, file: string): string {
  const text = buffer.toString('utf8');
  const bad = /^(?!#).*\uFFFD/m.exec(text);
  if (bad) {
    throw new OpsynthError(
      `${file}:${lineAt(text, bad.index)}`,
      'the text is not UTF-8 or UTF-16',
      'save the file as UTF-8',
    );
  }
  return text;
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
