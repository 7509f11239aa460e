/** Finds the template functions whose result changes from one render to the next, and writes templates that show their effect. */
import { unique } from '../../base/json';
import { escapeRegExp } from '../../kube/object/text';

const ACTION_START = '{{';
const TOKEN = /\/\*[^]*?\*\/|"(?:\\.|[^"\\\n])*"|`[^`]*`|'(?:\\.|[^'\\\n])*'|(?:\s-)?\}\}|[.$]?\w+|[^]/y;

/** A use of a function: where its name starts, and where its arguments end. */
interface Call {
  readonly name: string;
  readonly start: number;
  end: number;
}

const WATCHED = /^(?:now|keys|values|shuffle|randInt|rand(?:Alpha|AlphaNum|Ascii|Numeric|Bytes))$/;

/** Each `{{ ... }}` of a template. */
export function actionsIn(text: string): string[] {
  const actions: string[] = [];
  for (let at = text.indexOf(ACTION_START); at !== -1; at = text.indexOf(ACTION_START, TOKEN.lastIndex)) {
    TOKEN.lastIndex = at + ACTION_START.length;
    while (TOKEN.lastIndex < text.length && !TOKEN.exec(text)![0].endsWith('}}'));
    actions.push(text.slice(at, TOKEN.lastIndex));
  }
  return actions;
}

function callsIn(text: string, watched = WATCHED): Call[] {
  const calls: Call[] = [];
  for (let at = text.indexOf(ACTION_START); at !== -1; at = text.indexOf(ACTION_START, at)) {
    // The calls that are open, for each level of brackets.
    const open: Call[][] = [[]];
    TOKEN.lastIndex = at + ACTION_START.length;
    for (at = text.length; open.length > 0 && TOKEN.lastIndex < text.length;) {
      const { 0: token, index } = TOKEN.exec(text)!;
      if (token === '(') open.push([]);
      if (watched.test(token)) {
        open.at(-1)!.push(calls[calls.push({ name: token, start: index, end: text.length }) - 1]!);
      }
      if (!/^(?:[|)]|(?:\s-)?\}\})$/.test(token)) continue;
      for (const call of open.pop()!) call.end = index;
      if (token === '|') open.push([]);
      at = TOKEN.lastIndex;
    }
  }
  // The order of a mapping's keys and values is random, which does not matter to these.
  return calls.filter(
    ({ name, end }) =>
      !/^(?:keys|values)$/.test(name) ||
      !/^\)?\s*\|\s*(?:uniq\s*\|\s*)?(?:sortAlpha|len)\b/.test(text.slice(end, end + 60)),
  );
}

/** The names of the watched functions that a template calls. */
export function functionsIn(text: string): Set<string> {
  return new Set(callsIn(text).map(({ name }) => name));
}

/** The functions that make each probe worth a render. */
export const PROBED = {
  low: /^(?:now|keys|shuffle|rand)/,
  high: /^(?:keys|randInt)$/,
  /** The result of `values` cannot be sorted. If keeping one item of it changes nothing, its order does not matter. */
  single: /^values$/,
} as const;

export type Probe = keyof typeof PROBED;

/**
 * The template with each function of chance replaced by one of its extremes. Two plain renders can agree by luck: on today's
 * date, on the order of two keys, on one random digit. Renders of the original and of both extremes cannot.
 * @param forTpl texts that are changed likewise, but only where they reach `tpl`: elsewhere they are for another program
 */
export function probeOf(text: string, probe: Probe, forTpl: readonly string[] = []): string {
  const isLow = probe === 'low';
  const edits = callsIn(text).flatMap(({ name, start, end }): [at: number, length: number, text: string][] => {
    if (probe === 'single') return name === 'values' ? [[end, 0, ' | chunk 1 | first | default list ']] : [];
    // 411 days and a half: every part of the date and the time is another.
    if (name === 'now') return [[start, name.length, '(now | dateModify "-9876h33m21s")']];
    if (name === 'keys') return [[end, 0, isLow ? ' | sortAlpha ' : ' | sortAlpha | reverse ']];
    if (name === 'randInt') {
      return [
        [start, name.length, isLow ? 'min' : 'max'],
        [end, 0, isLow ? ' | int ' : ' | add -1 | int '],
      ];
    }
    const isShort =
      name === 'shuffle' || (name.startsWith('rand') && !/^\s*\d\d/.test(text.slice(start + name.length, end)));
    return isShort ? [[end, 0, ` | printf "${isLow ? 0 : 1}%s" `]] : [];
  });
  const changed = unique(forTpl.flatMap(actionsIn)).filter((action) => probeOf(action, probe) !== action);
  for (const { name, start } of changed.length > 0 ? callsIn(text, /^tpl$/) : []) {
    // toYaml may have folded a long line.
    const patterns = changed.map((action) =>
      JSON.stringify(
        action
          .split(/[ \t\r\n]+/)
          .map(escapeRegExp)
          .join('\\s+'),
      ),
    );
    const replacements = changed.map((action) => ` ${JSON.stringify(probeOf(action, probe))})`);
    edits.push(
      [start + name.length, 0, patterns.map((pattern) => ` (regexReplaceAllLiteral ${pattern}`).join('')],
      [endOfArgument(text, start + name.length), 0, replacements.reverse().join('')],
    );
  }
  let [result, done] = ['', 0];
  for (const [at, length, replacement] of edits.sort(([a], [b]) => a - b)) {
    result += text.slice(done, at) + replacement;
    done = at + length;
  }
  return result + text.slice(done);
}

function endOfArgument(text: string, from: number): number {
  TOKEN.lastIndex = from;
  for (let [depth, hasBegun] = [0, false]; TOKEN.lastIndex < text.length;) {
    const { 0: token, index } = TOKEN.exec(text)!;
    if (depth === 0 && hasBegun && /^[\s|)}]/.test(token)) return index;
    hasBegun ||= /\S/.test(token);
    depth += Number(token === '(') - Number(token === ')');
  }
  return text.length;
}

/** Whether Helm runs the file for objects. */
export function isTemplate(path: string): boolean {
  return path.startsWith('templates/') && !path.endsWith('NOTES.txt');
}
