/** Judges what a program is told: its flags, its variables and the keys of its ConfigMaps, each from its old value to its new. */
import { diff, type FieldChange } from '../../../base/diff';
import { OpsynthError } from '../../../base/errors';
import { at, equal, groupBy, isObject, objectsAt, unique, type JsonObject, type Path } from '../../../base/json';
import { parseYaml } from '../../../base/yaml/read';
import { HIDDEN } from '../../../diagnostics/secrets/text';
import { isKind } from '../../../kube/object/manifest';
import { isCustom } from '../../../kube/ordering/prerequisites';
import { commandLineOf, podSpecOf, podTemplatePathOf } from '../../../kube/workloads/pods';
import type { Pair } from '../../pair';
import { shortened, showChange } from '../../show';
import { textOf } from '../../values';

/** A file in which more keys change is a dashboard or the like, and is shown as text. */
const MOST_KEYS = 20;
const LONGEST = 1000;

export function checkSettings(pair: Pair): void {
  const { before, after } = pair;
  if (!before) return;
  if (isKind(after, 'ConfigMap')) for (const change of pair.changes('data')) checkKey(pair, change);
  if (isCustom(after) && /(Config|Configuration|Settings)$/.test(after.kind)) {
    for (const change of pair.changes().filter(({ path }) => path[0] !== 'metadata')) checkKey(pair, change);
  }
  const template = podTemplatePathOf(after);
  for (const list of template ? ['containers', 'initContainers'] : []) {
    objectsAt(podSpecOf(after), list).forEach((container, index) => {
      const old = formerSelfOf(container, objectsAt(podSpecOf(before), list), objectsAt(podSpecOf(after), list));
      const path = [...template!, 'spec', list, index];
      if (old) checkFlags(pair, old, container, path);
      for (const change of pair.changes(...path, 'env').filter(({ reordered }) => !reordered)) {
        const label = change.label.replace(/^.*?ontainers\[(.*?)\]\.env\[(.*?)\](\.value$)?/, 'container $1: $2');
        const isWhole = change.path.length === path.length + 2;
        const [from, to] = pair
          .shown(change)
          .map((side) => (isWhole && isObject(side) ? (side.valueFrom ?? side.value ?? '') : side));
        report(pair, label, from, to, change.path, [change]);
      }
    });
  }
}

/** The old container of its name, or else the only one that went, if this is the only one that came. */
function formerSelfOf(
  container: JsonObject,
  olds: readonly JsonObject[],
  news: readonly JsonObject[],
): JsonObject | undefined {
  const only = (own: readonly JsonObject[], others: readonly JsonObject[]): JsonObject[] =>
    own.filter(({ name }) => !others.some((other) => other.name === name));
  const [gone, came] = [only(olds, news), only(news, olds)];
  return (
    olds.find(({ name }) => name === container.name) ?? (gone.length === 1 && came.length === 1 ? gone[0] : undefined)
  );
}

function report(
  pair: Pair,
  label: string,
  from: unknown,
  to: unknown,
  path: Path,
  changes: readonly FieldChange[],
): void {
  const isHidden = from === HIDDEN || to === HIDDEN || equal(from, to);
  const verb = from === undefined ? 'added' : to === undefined ? 'removed' : 'changed';
  const text = isHidden ? `${verb} (the value is hidden)` : shortened(showChange(from, to), LONGEST);
  // One setting often changes in several containers.
  const shared = `${label.replace(/^container .*?: /, '')} ${text}`;
  const fold = { key: shared, text: shared };
  // What is new and empty, or only reads a ConfigMap, changes nothing by itself.
  const minor = from === undefined && (to === '' || at(to, 'configMapKeyRef', 'optional') === true);
  pair.reportInPlaceOf(changes, {
    rule: 'setting-changed',
    message: `${label} ${text}`,
    facts: [label, from, to],
    path,
    fold,
    minor,
  });
}

interface Flag {
  readonly name: string;
  /** As they are written. */
  readonly words: readonly string[];
  /** Safe to show. True for a flag that has none. */
  readonly value: string | true;
}

function flagsOf(container: JsonObject, pair: Pair): Map<string, Flag[]> {
  const words = commandLineOf(container);
  const shown = pair.masked(words) as string[];
  const flags = words.flatMap((word, index): Flag[] => {
    const [, name, value] = /^(--?[a-z][\w.-]*)(?:=(.*))?$/is.exec(shown[index]!) ?? [];
    if (!name) return [];
    const hasNext = value === undefined && index + 1 < words.length && !/^--?[a-z]|\n/i.test(words[index + 1]!);
    return [
      hasNext
        ? { name, words: [word, words[index + 1]!], value: shown[index + 1]! }
        : { name, words: [word], value: value ?? true },
    ];
  });
  return groupBy(flags, ({ name }) => name);
}

function checkFlags(pair: Pair, old: JsonObject, container: JsonObject, path: Path): void {
  const changes = ['command', 'args'].flatMap((list) => pair.changes(...path, list));
  if (equal(commandLineOf(old), commandLineOf(container))) return;
  const sides = [flagsOf(old, pair), flagsOf(container, pair)];
  const wordsOf = (flags: readonly Flag[] = []): string[] => flags.flatMap(({ words }) => words);
  const known = new Set<unknown>([undefined, ...sides.flatMap((flags) => wordsOf([...flags.values()].flat()))]);
  const ofFlags = changes.filter(({ before, after }) => known.has(before) && known.has(after));
  for (const name of unique(sides.flatMap((flags) => [...flags.keys()]))) {
    const [was, is] = sides.map((flags) => flags.get(name));
    if (equal(wordsOf(was), wordsOf(is))) continue;
    const [from, to] = [was, is].map((flags) =>
      flags?.length === 1 ? flags[0]!.value : flags?.map(({ value }) => value),
    );
    const words = new Set<unknown>([...wordsOf(was), ...wordsOf(is)]);
    const own = ofFlags.filter(({ before, after }) => words.has(before) || words.has(after));
    // `--flag value` and `--flag=value` are one setting.
    if (equal(from, to) && !textOf(from).includes(HIDDEN)) continue;
    report(pair, `container ${textOf(container.name)}: ${name}`, from, to, own[0]?.path ?? [...path, 'args'], own);
  }
}

function checkKey(pair: Pair, change: FieldChange): void {
  if (change.reordered) return;
  const [from, to] = pair.shown(change);
  const label = change.label.replace(/^data\.|^data\["?(.*?)"?\]$/, '$1');
  if (
    ![from, to].some((side) => typeof side === 'string' && side.includes('\n')) ||
    from === undefined ||
    to === undefined
  ) {
    return report(pair, label, from, to, change.path, [change]);
  }
  const [olds, news] = [from, to].map((text) => pair.masked(keysIn(text)));
  const keys = olds && news ? diff(olds, news).filter(({ reordered }) => !reordered) : [];
  if (keys.length > MOST_KEYS) return;
  for (const key of keys) report(pair, `${label}: ${key.label}`, key.before, key.after, change.path, [change]);
}

/** The settings in a file of YAML, JSON or `key=value` lines. */
function keysIn(text: unknown): JsonObject | undefined {
  if (typeof text !== 'string') return undefined;
  const lines = text.split('\n').filter((line) => !/^\s*([#;]|$)/.test(line));
  const pairs = lines
    .map((line) => /^\s*([\w.-]+)\s*=(.*)$/.exec(line))
    .flatMap((pair) => (pair ? [[pair[1]!, pair[2]!.trim()]] : []));
  if (unique(pairs.map(([key]) => key)).length === lines.length) return Object.fromEntries(pairs);
  try {
    const [first, second] = parseYaml(text, '');
    return isObject(first?.value) && !second ? first.value : undefined;
  } catch (error) {
    if (error instanceof OpsynthError) return undefined;
    throw error;
  }
}
