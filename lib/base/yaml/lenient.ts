/** Parses the indentation that kubectl takes and the YAML specification does not. */
import { EVENT_ID, parseEvents, SCALAR_STYLE, YAMLException, type Event } from 'js-yaml';
import { LIMITS } from '../limits';

interface Parsed {
  /** The text that the events' positions are in. It has the same lines as the text that was given. */
  readonly source: string;
  readonly events: Event[];
}

const MORE = ' '.repeat(32);
const QUOTED_VALUE = /(?<=[:-] )(?:'[^']*(?:''[^']*)*'|"[^"\\]*(?:\\[^][^"\\]*)*")/g;

function parsed(source: string): Parsed {
  return { source, events: parseEvents(source, { maxDepth: LIMITS.depth + 2 }) };
}

/**
 * YAML wants the later lines of a bracketed or quoted value indented past its key, and kubectl does not, so people
 * write a closing bracket under the key. Space at the start of such a line means nothing: add some and parse again.
 */
export function parseLeniently(chunk: string): Parsed {
  let source = chunk;
  let firstError: unknown;
  for (let work = 0; ; work += source.length) {
    try {
      return parsed(source);
    } catch (error) {
      firstError ??= error;
      const mark = error instanceof YAMLException && error.reason === 'deficient indentation' ? error.mark : undefined;
      if (!mark || mark.position >= source.length || work > 2 * LIMITS.documentBytes) {
        throw mark ? firstError : earliestCause(firstError, error);
      }
      const whole = work === 0 ? withQuotedIndented(chunk) : undefined;
      if (whole) return whole;
      const start = source.lastIndexOf('\n', mark.position - 1) + 1;
      source = `${source.slice(0, start)}${MORE}${source.slice(start).replace(/^[ \t]+/, (space) => ' '.repeat(space.length))}`;
    }
  }
}

/** After a bracket that is never closed, the first complaint is the nearest to it. */
function earliestCause(first: unknown, last: unknown): unknown {
  if (first !== last && first instanceof YAMLException && last instanceof YAMLException) {
    const unclosed = /flow collection|quoted scalar/.test(last.reason);
    return unclosed ? new YAMLException('a bracket or quote is not closed', first.mark) : last;
  }
  return last;
}

/**
 * An editor that reformats a file leaves hundreds of such lines, too many to parse it again for each. This indents all that
 * looks like a quoted value at once. Undefined unless the parser then agrees that each of them is one.
 */
function withQuotedIndented(chunk: string): Parsed | undefined {
  const starts = new Set<number>();
  let added = 0;
  const source = chunk.replace(QUOTED_VALUE, (text: string, at: number) => {
    if (!text.includes('\n')) return text;
    const indented = text.replace(/\n(?= *\S)/g, `\n${MORE}`);
    starts.add(at + added + 1);
    added += indented.length - text.length;
    return indented;
  });
  try {
    const result = parsed(source);
    const quoted = new Set<unknown>([SCALAR_STYLE.SINGLE_QUOTED, SCALAR_STYLE.DOUBLE_QUOTED]);
    for (const event of result.events) {
      if (event.type === EVENT_ID.SCALAR && quoted.has(event.style)) starts.delete(event.valueStart);
    }
    return starts.size === 0 ? result : undefined;
  } catch (error) {
    if (error instanceof YAMLException) return undefined;
    throw error;
  }
}
