import { constructFromEvents, EVENT_ID, getScalarValue, YAMLException, type Event } from 'js-yaml';
import { OpsynthError } from '../errors';
import { isObject, type Path } from '../json';
import { checkSize, tooDeep, Used } from '../limits';
import { lineAt } from '../text';
import { checkAliases, expandAliases } from './aliases';
import { parseLeniently } from './lenient';
import { findRepeatedKeys, type RepeatedKey } from './repeated-keys';
import { KUBECTL_SCHEMA } from './schema';

/** One YAML document or top-level JSON value. */
export interface ParsedDocument {
  readonly value: unknown;
  /** Its first line that is not blank or a comment, from 1. */
  readonly line: number;
  /** Absent when no key is given twice. */
  readonly repeats?: readonly RepeatedKey[];
}

interface Chunk {
  readonly values: readonly unknown[];
  readonly repeats?: readonly RepeatedKey[];
}

/** Documents by their text, so that one which occurs twice, as most do in two versions of an operator, is parsed once. */
export type ParsedChunks = Map<string, Chunk>;

/** Parses a stream of YAML documents as kubectl does, and leaves out the empty ones. */
export function* parseYaml(
  text: string,
  file: string,
  used = new Used(),
  parsedBefore?: ParsedChunks,
): Generator<ParsedDocument> {
  let line = 1;
  // One document at a time, so that the parser's events for a large file are never all in memory.
  for (let start = 0; start < text.length;) {
    const end = nextSeparator(text, start);
    const chunk = text.slice(start, end);
    const content = /^(?!%|---\s*(#.*)?$|\.\.\.\s*$)[ \t]*[^\s#]/m.exec(chunk);
    if (content) {
      const first = line + lineAt(chunk, content.index) - 1;
      const key = parsedBefore && chunk.replace(/^---\n/, '');
      const parsed = parsedBefore?.get(key!) ?? parseChunk(chunk, file, line, first, used);
      parsedBefore?.set(key!, parsed);
      // An object's origin goes by its identity, so each occurrence needs one of its own.
      for (const value of parsed.values) {
        if (value != null) {
          yield { value: parsedBefore && isObject(value) ? { ...value } : value, line: first, repeats: parsed.repeats };
        }
      }
    }
    line += lineAt(chunk, chunk.length) - 1;
    start = end;
  }
}

function nextSeparator(text: string, from: number): number {
  for (let at = text.indexOf('\n---', from); at !== -1; at = text.indexOf('\n---', at + 1)) {
    if (/^\s?$/.test(text.charAt(at + 4))) return at + 1;
  }
  return text.length;
}

function parseChunk(chunk: string, file: string, line: number, first: number, used: Used): Chunk {
  const place = `${file}:${line}`;
  checkSize(chunk, place, used);
  try {
    const { source, events } = parseLeniently(chunk);
    const hasAliases = events.some((event) => event.type === EVENT_ID.ALIAS);
    if (hasAliases) checkAliases(events, source, place, used);
    const { values, repeats } = construct(events, source, first - line + 1);
    return { values: hasAliases ? values.map((value) => expandAliases(value, place)) : values, repeats };
  } catch (error) {
    if (!(error instanceof YAMLException)) throw error;
    // The library gives no position for a key that is itself a mapping, which is what '{{ a }}' parses as.
    const template = error.reason.includes('{{') ? chunk.search(/[-:] +\{\{/) : -1;
    const where = `${file}:${line + (template === -1 ? (error.mark?.line ?? 0) : lineAt(chunk, template) - 1)}`;
    if (error.reason.includes('maxDepth')) throw tooDeep(where);
    // The library's reason would repeat the value, which is often a generated password.
    if (/^(?:unidentified alias|unknown \w+ tag|undeclared tag|tag name)/.test(error.reason)) {
      const cause = error.reason.includes('unidentified alias')
        ? "a value starts with '*', which YAML reads as an alias, and there is no such anchor"
        : "a value starts with '!', which YAML reads as a tag, and there is no such tag";
      throw new OpsynthError(where, cause, 'if it is text, put it in quotes');
    }
    // The reason alone: the library's excerpt of the file could show a Secret.
    throw new OpsynthError(where, `the YAML is broken: ${error.reason}`, remedyFor(chunk));
  }
}

/** A key given twice is no error to kubectl: the last one wins. It is rare, so it is looked for only once the library has met one. */
function construct(events: Event[], source: string, start: number): Chunk {
  try {
    return { values: constructFromEvents(events, { source, schema: KUBECTL_SCHEMA }) };
  } catch (error) {
    if (!(error instanceof YAMLException) || error.reason !== 'duplicated mapping key') throw error;
    const values = constructFromEvents(events, { source, schema: KUBECTL_SCHEMA, json: true });
    return { values, repeats: findRepeatedKeys(events, source, start) };
  }
}

/** Text that is pasted from a page or a chat brings faults that are hard to see. */
function remedyFor(chunk: string): string {
  if (/^```/m.test(chunk)) return "remove the Markdown fence, '```'";
  if (/^ *\u00A0|^[ -]*[\w./-]+:\u00A0/m.test(chunk)) return 'replace the no-break spaces (U+00A0) with plain ones';
  return /^(<{7}|>{7}) /m.test(chunk)
    ? 'resolve the merge conflict'
    : 'correct the syntax on that line or just above it';
}

/** Where a field stands in a text of one document, and how a scalar there is spelled. Gives the nearest parent of an absent field. */
export function locate(text: string, path: Path): { line: number; spelling?: string } {
  const { source, events } = parseLeniently(text);
  const isCollection = (event?: Event): boolean =>
    event?.type === EVENT_ID.MAPPING || event?.type === EVENT_ID.SEQUENCE;
  const after = (index: number): number => {
    let next = index + 1;
    if (!isCollection(events[index])) return next;
    while (events[next]!.type !== EVENT_ID.POP) next = after(next);
    return next + 1;
  };
  const spelling = (event?: Event): string | undefined =>
    event?.type === EVENT_ID.SCALAR ? getScalarValue(source, event) : undefined;
  let node = events.findIndex(isCollection);
  let position = 0;
  for (const step of path) {
    if (!isCollection(events[node])) return { line: lineAt(source, position) };
    const isMapping = events[node]!.type === EVENT_ID.MAPPING;
    let found = -1;
    for (let child = node + 1, index = 0; events[child]!.type !== EVENT_ID.POP; index++) {
      if (isMapping ? spelling(events[child]) === step : index === step) found = child;
      child = isMapping ? after(after(child)) : after(child);
    }
    const event = events[found];
    if (!event) return { line: lineAt(source, position) };
    position = 'valueStart' in event ? event.valueStart : 'start' in event ? event.start : position;
    node = isMapping ? after(found) : found;
  }
  return { line: lineAt(source, position), spelling: spelling(events[node]) };
}
