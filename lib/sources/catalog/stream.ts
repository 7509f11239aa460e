/** Reads a catalog file one blob at a time, so that memory follows the largest blob and not the file. */
import { closeSync, openSync, readSync } from 'node:fs';
import { onFile, OpsynthError } from '../../base/errors';
import { checkSize, LIMITS, mebibytes, tooDeep } from '../../base/limits';
import { parseJson } from '../../base/read-json';
import { decodeText, encodingOf, lineAt } from '../../base/text';
import { parseYaml, type ParsedDocument } from '../../base/yaml/read';

const CHUNK_BYTES = 1 << 18;
const [NEWLINE, QUOTE, BACKSLASH, OPEN_BRACE, CLOSE_BRACE, OPEN_BRACKET, CLOSE_BRACKET] = Buffer.from('\n"\\{}[]');
/** White space, and the bytes of a byte order mark, which joining files leaves between values. */
const BLANK = new Set(Buffer.from(' \t\r\n\uFEFF'));

/** The part of a file that has been read and not yet taken, as UTF-8. */
class Window {
  public bytes: Buffer = Buffer.alloc(0);
  /** The line on which `bytes` starts. */
  public line = 1;
  private utf16?: InstanceType<typeof TextDecoder>;

  constructor(
    private readonly descriptor: number,
    public readonly file: string,
  ) {
    this.extend();
    if (encodingOf(this.bytes) !== 'utf-8') this.utf16 = new TextDecoder(encodingOf(this.bytes));
    this.bytes = this.asUtf8(this.bytes);
  }

  /** Reads on until `find` gives a position. Undefined when the file ends first. */
  public seek(find: (bytes: Buffer) => number): number | undefined {
    for (;;) {
      const found = find(this.bytes);
      if (found !== -1) return found;
      if (this.bytes.length > LIMITS.documentBytes) {
        const cause = `the blob is larger than the limit of ${mebibytes(LIMITS.documentBytes)}`;
        throw new OpsynthError(`${this.file}:${this.line}`, cause, 'close its brackets, or part it from the next one');
      }
      if (!this.extend()) return undefined;
    }
  }

  public drop(length: number): void {
    const dropped = this.bytes.subarray(0, length);
    for (let at = dropped.indexOf(NEWLINE!); at !== -1; at = dropped.indexOf(NEWLINE!, at + 1)) this.line++;
    this.bytes = this.bytes.subarray(length);
  }

  /** At least doubles the window, so that searching it again from its start stays linear. */
  private extend(): boolean {
    const chunk = Buffer.allocUnsafe(Math.max(CHUNK_BYTES, this.bytes.length));
    const count = onFile(this.file, () => readSync(this.descriptor, chunk));
    this.bytes = Buffer.concat([this.bytes, this.asUtf8(chunk.subarray(0, count))]);
    return count > 0;
  }

  private asUtf8(chunk: Buffer): Buffer {
    return this.utf16 ? Buffer.from(this.utf16.decode(chunk, { stream: true })) : chunk;
  }
}

/**
 * The values in a file of JSON objects or YAML documents. `file` is its name in messages.
 * YAML is slow to parse, so a document whose text `skip` accepts is left out unparsed.
 */
export function* streamDocuments(
  path: string,
  file: string,
  skip?: (yaml: string) => boolean,
): Generator<ParsedDocument> {
  const descriptor = onFile(file, () => openSync(path, 'r'));
  try {
    const window = new Window(descriptor, file);
    yield* jsonValues(window);
    yield* yamlDocuments(window, skip);
  } finally {
    closeSync(descriptor);
  }
}

/** Stops where the text is no longer JSON, and leaves the rest to be read as YAML. */
function* jsonValues(window: Window): Generator<ParsedDocument> {
  for (let count = 0; ; count++) {
    const start = window.seek((bytes) => bytes.findIndex((byte) => !BLANK.has(byte)));
    if (start === undefined || window.bytes[start] !== OPEN_BRACE) return;
    window.drop(start);
    const { file, line } = window;
    const end = window.seek((bytes) => endOfObject(bytes, `${file}:${line}`)) ?? window.bytes.length;
    const text = fromLine(window, () => decodeText(window.bytes.subarray(0, end), file));
    if (text.length > LIMITS.documentNodes) checkSize(text, `${file}:${line}`, { nodes: 0 });
    let value: unknown;
    try {
      value = parseJson(text);
    } catch (error) {
      if (!(error instanceof SyntaxError)) throw error;
      // YAML may begin with a brace too.
      if (count === 0 && !file.endsWith('.json')) return;
      const position = Number(/at position (\d+)/.exec(error.message)?.[1] ?? 0);
      const place = `${file}:${line + lineAt(text, position) - 1}`;
      throw new OpsynthError(place, 'the JSON is broken or cut short', 'correct the syntax of the object on that line');
    }
    window.drop(end);
    yield { value, line };
  }
}

function endOfObject(bytes: Buffer, place: string): number {
  let depth = 0;
  for (let at = 0; at < bytes.length; at++) {
    const byte = bytes[at];
    if (byte === QUOTE) {
      for (at++; at < bytes.length && bytes[at] !== QUOTE; at++) if (bytes[at] === BACKSLASH) at++;
    } else if (byte === OPEN_BRACE || byte === OPEN_BRACKET) {
      if (++depth > LIMITS.depth) throw tooDeep(place);
    } else if ((byte === CLOSE_BRACE || byte === CLOSE_BRACKET) && --depth === 0) {
      return at + 1;
    }
  }
  return -1;
}

function* yamlDocuments(window: Window, skip?: (yaml: string) => boolean): Generator<ParsedDocument> {
  while (window.bytes.length > 0) {
    const end = window.seek(nextSeparator) ?? window.bytes.length;
    const text = fromLine(window, () => decodeText(window.bytes.subarray(0, end), window.file));
    // A separator after a byte order mark or a bare carriage return shows only now.
    const unwanted = skip?.(text) && !text.includes('\n---');
    const documents = unwanted ? [] : fromLine(window, () => [...parseYaml(text, window.file)]);
    for (const { value, line } of documents) yield { value, line: window.line + line - 1 };
    window.drop(end);
  }
}

function nextSeparator(bytes: Buffer): number {
  for (let at = bytes.indexOf('\n---'); at !== -1; at = bytes.indexOf('\n---', at + 1)) {
    if (BLANK.has(bytes[at + 4]!)) return at + 1;
  }
  return -1;
}

/** Runs a parser that counts lines from the start of the window, and makes its errors count from the start of the file. */
function fromLine<T>(window: Window, parse: () => T): T {
  try {
    return parse();
  } catch (error) {
    if (!(error instanceof OpsynthError)) throw error;
    const { place, cause, remedy } = error.problem;
    const moved = place.replace(/\d+$/, (line) => String(Number(line) + window.line - 1));
    throw new OpsynthError(moved, cause, `${remedy}, or list the file in .indexignore`);
  }
}
