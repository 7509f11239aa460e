/** Puts a value of the maintainer's own into a variable, a flag or a field. */
import { OpsynthError, type Place } from '../../../base/errors';
import { at, ensureList, equal, listAt, setKey, stringAt, type JsonObject } from '../../../base/json';
import { parsePointer } from '../../../base/json-patch';
import { isCrd, type Manifest } from '../../../kube/object/manifest';
import { podTemplatePathOf } from '../../../kube/workloads/pods';
import type { ChartDraft } from '../draft';
import { quoted } from '../template/marks';
import { Action, grow, isMapping, Spread, when } from '../template/tree';
import { itemsOf } from './fields';

/** Where a value goes in one form of an object. */
export interface Binding {
  /** What the source has there. */
  readonly own: unknown;
  /**
   * @param test when the value is written
   * @param keepsOwn whether the source's content is written otherwise
   */
  bind(expression: string, test: string, keepsOwn: boolean): void;
}

/** A number or a boolean that is written as this text, else the text. */
export function typed(text: string | undefined): unknown {
  return text !== undefined && /^(true|false|0|-?[1-9]\d{0,14})$/.test(text) ? JSON.parse(text) : text;
}

export function bindVariable({ helpers }: ChartDraft, container: JsonObject, name: string): Binding {
  const index = listAt(container, 'env').findLastIndex((one) => at(one, 'name') === name);
  const own = at(container, 'env', index);
  return {
    own: own && (typed(stringAt(own, 'value')) ?? new Action('')),
    bind(expression, test, keepsOwn) {
      const env = ensureList(container, 'env');
      const variable = { name, value: new Action(helpers.call('quote', expression)) };
      env[index < 0 ? env.length : index] = when(`if ${test}`, variable, keepsOwn ? own : undefined);
    },
  };
}

/** Keeps the source's spelling: `--flag=value`, `--flag value`, or `--flag` alone for true. */
export function bindFlag({ helpers }: ChartDraft, container: JsonObject, flag: string, isBoolean: boolean): Binding {
  const isIt = (word: unknown): boolean => typeof word === 'string' && (word === flag || word.startsWith(`${flag}=`));
  const key = listAt(container, 'command').some(isIt) && !listAt(container, 'args').some(isIt) ? 'command' : 'args';
  const words = listAt(container, key);
  const index = words.findLastIndex(isIt);
  const [word, next] = [stringAt(words, index), stringAt(words, index + 1)];
  const takesNext =
    word === flag && next !== undefined && (isBoolean ? /^(true|false)$/.test(next) : !next.startsWith('-'));
  return {
    own: typed(takesNext ? next : word === flag ? 'true' : word?.slice(flag.length + 1)),
    bind(expression, test, keepsOwn) {
      const text = `(${helpers.call('text', expression)})`;
      const joined = new Action(helpers.call('quote', `(print ${quoted(`${flag}=`)} ${text})`));
      if (index < 0) return void grow<unknown[]>(container, key, test, []).push(when(`if ${test}`, joined));
      const own = words.slice(index, index + (takesNext ? 2 : 1));
      const alone = word === flag ? when(`if eq ${text} "true"`, flag, joined) : joined;
      const written = takesNext ? new Spread([flag, new Action(helpers.call('quote', expression))]) : alone;
      words.splice(index, own.length, when(`if ${test}`, written, keepsOwn ? new Spread(own) : undefined));
    },
  };
}

/** What the chart's other values need to find as the source has it. */
const HELD = /^(metadata(\/(name|namespace|labels))?|apiVersion|kind|spec)$/;
const HELD_IN_WORKLOAD = /^spec\/(selector(\/.*)?|template)$/;
const HELD_IN_POD =
  /^(metadata(\/(labels|annotations))?|spec(\/(serviceAccountName|volumes|(initC|c)ontainers(\/\d+(\/(name|args|env(\/.*)?|envFrom|volumeMounts))?)?))?)$/;

export function bindField(chart: ChartDraft, tree: Manifest, pointer: string, place: Place): Binding {
  const fail = (cause: string, remedy: string): OpsynthError => new OpsynthError(place, cause, remedy);
  if (!/^(\/[^/]+)+$/.test(pointer)) throw fail(`'${pointer}' is not a JSON pointer`, 'write it as /spec/type');
  const inPod = `/${podTemplatePathOf(tree)?.join('/')}/`;
  const isHeld = pointer.startsWith(inPod) && HELD_IN_POD.test(pointer.slice(inPod.length));
  if (
    isHeld ||
    isCrd(tree) ||
    HELD.test(pointer.slice(1)) ||
    (podTemplatePathOf(tree) && HELD_IN_WORKLOAD.test(pointer.slice(1)))
  ) {
    throw fail(
      `a value cannot replace ${pointer}`,
      "name a field within it, end with '/-' to add to a list, or use 'env', 'flag' or 'renamedValues'",
    );
  }
  const keys = parsePointer(pointer);
  const appends = keys.at(-1) === '-';
  const steps = appends ? keys.slice(0, -1) : keys;
  let own: unknown = tree;
  for (const key of steps) {
    const isList = Array.isArray(own);
    const isPlain = own == null || isMapping(own) || (own instanceof Object && 'tests' in own);
    if (isList ? at(own, Number(key)) === undefined : !isPlain || (own == null && /^\d+$/.test(key))) {
      throw fail(
        `${tree.kind} has nothing that '${key}' of ${pointer} can be a part of`,
        'check the pointer against the combined YAML',
      );
    }
    own = isList ? at(own, Number(key)) : isMapping(own) ? at(own, key) : undefined;
  }
  if (appends && own != null && !Array.isArray(own) && (isMapping(own) || typeof own !== 'object')) {
    throw fail(`${pointer.slice(0, -2)} is not a list`, "leave out '/-'");
  }
  return {
    own: appends ? [] : (own ?? undefined),
    bind(expression, test, keepsOwn) {
      const holder = steps
        .slice(0, -1)
        .reduce<JsonObject>((outer, key) => stepInto(outer, key, appends ? expression : test), tree);
      const key = steps.at(-1)!;
      if (appends) return void grow<unknown[]>(holder, key, expression, []).push(itemsOf(chart, expression));
      const written = when(
        `if kindIs "string" ${expression}`,
        new Action(chart.helpers.call('quote', expression)),
        new Action(`toJson ${expression}`),
      );
      setKey(holder, key, when(`if ${test}`, written, keepsOwn || equal(own, null) ? own : undefined));
    },
  };
}

function stepInto(holder: JsonObject, key: string, test: string): JsonObject {
  return Array.isArray(holder) ? (holder[Number(key)] as JsonObject) : grow<JsonObject>(holder, key, test, {});
}
