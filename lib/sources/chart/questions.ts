/** What a chart's templates ask of the cluster, apart from the parts that its values plainly turn off. */
import { at, unique, visitStrings } from '../../base/json';
import { remembered } from '../../base/remember';
import { groupOf } from '../../kube/object/manifest';
import { isBuiltInGroup } from '../../kube/schema/resources';
import type { Assembly } from './subcharts';
import { actionsIn } from './templates';
import type { Text } from './texts';

export interface Questions {
  /** The files that call `lookup`. */
  readonly lookups: readonly string[];
  /** The files that tell an upgrade from an install. */
  readonly upgrades: readonly string[];
  /** The files that ask for an API which is not Kubernetes' own. */
  readonly askers: readonly string[];
  /** Those APIs. Where a template computes the name, every API that the chart mentions. */
  readonly apis: readonly string[];
  asks(api: string): boolean;
}

/** An action, with what decides whether it runs. */
interface Site {
  readonly action: string;
  /** Values, as `.a.b`, that must all be true. */
  readonly gates: readonly string[];
  /** The named template that it is in. */
  readonly within?: string;
}

/** With the API's name, where that is written out. */
export const API_QUESTION = /\.APIVersions\b(?:\.Has\s+"([^"\\]*)")?/g;
const API = /\b[a-z][\w-]*(?:\.[\w-]+){1,9}\/v\d+(?:(?:alpha|beta)\d+)?\b(?:\/[A-Z]\w*)?/g;

const textOf = (content: Buffer): string => content.toString('latin1');

/** The values that a condition needs: itself, or the operands of `and` at any depth. */
function gatesOf(condition: string): string[] {
  let flat = condition.replace(/"(?:\\.|[^"\\])*"|`[^`]*`/g, '_');
  const operands = (inner: string): string =>
    /^\s*(?:and\s[^|]*|[$.\w]+\s*)$/.test(inner) ? inner.replace(/^\s*and\s/, '') : '_';
  for (let depth = 0; depth < 20 && flat.includes('('); depth++) {
    flat = flat.replace(/\(([^()]*)\)(\.[.\w]*)?/g, (_all, inner: string, field) => (field ? '_' : operands(inner)));
  }
  return operands(flat)
    .split(/\s+/)
    .flatMap((word) => /^\$?\.Values((?:\.\w+)+)$/.exec(word)?.[1] ?? []);
}

const sitesOf = remembered((content: Buffer): Site[] => {
  const open: Omit<Site, 'action'>[] = [{ gates: [] }];
  return actionsIn(textOf(content)).flatMap((whole) => {
    const action = whole.replace(/^\{\{(?:-\s)?|(?:\s-)?\}\}$/g, '').trim();
    const [, keyword, rest = ''] = /^(else\s+if|if|with|range|block|define|else|end)\b([^]*)/.exec(action) ?? [];
    if (/^(?:else|end)/.test(keyword ?? '') && open.length > 1) open.pop();
    if (keyword && keyword !== 'end') {
      const outer = open.at(-1)!;
      const within = keyword === 'define' ? rest.trim() : outer.within;
      open.push({ within, gates: [...outer.gates, ...(keyword.endsWith('if') ? gatesOf(rest) : [])] });
    }
    return action.startsWith('/*') || keyword === 'define' ? [] : [{ action, ...open.at(-1)! }];
  });
});

const changedValuesOf = remembered((content: Buffer) =>
  [...textOf(content).matchAll(/\b(?:set|(?:mustM|m)erge\w*)\s+\$?\.Values([.\w]*)/g)].map(([, path]) => path!),
);

const computesNames = remembered((content: Buffer) => /\binclude\s+[$.(](?![^}]*\.Template\.)/.test(textOf(content)));

export function questionsOf({ enabled, values }: Assembly, texts: readonly Text[]): Questions {
  const imports = enabled.some(({ dependencies }) => dependencies.some(({ entry }) => entry['import-values']));
  const isFalse = (gate: string, text: Text): boolean =>
    at(text.values, ...gate.split('.').slice(1)) === false &&
    !imports &&
    !texts.some(({ content }) => changedValuesOf(content).some((path) => gate.startsWith(path)));
  /** The actions with a word in them that may run. `seen` holds the named templates that were looked for already. */
  const running = (word: string, seen?: Set<string>): { file: string; action: string }[] =>
    texts
      .filter(({ content }) => content.includes(word))
      .flatMap((text) =>
        sitesOf(text.content)
          .filter(({ action }) => action.includes(word))
          .filter(({ gates, within }) =>
            within ? isIncluded(within, seen ?? new Set()) : !gates.some((gate) => isFalse(gate, text)),
          )
          .map(({ action }) => ({ file: text.file, action })),
      );
  const isIncluded = (name: string, seen: Set<string>): boolean =>
    texts.some(({ content }) => computesNames(content)) ||
    (!seen.has(name) && running(name, seen.add(name)).length > 0);
  const filesWith = (word: string, pattern: RegExp): string[] =>
    running(word).flatMap(({ file, action }) => (pattern.test(action) ? file : []));

  const isForeign = (api: string): boolean =>
    api.match(API)?.[0] === api && !isBuiltInGroup(groupOf({ apiVersion: api }));
  const asked = running('.APIVersions')
    .flatMap(({ file, action }) => [...action.matchAll(API_QUESTION)].map(([, api]) => ({ file, api })))
    .filter(({ api }) => api === undefined || isForeign(api));
  const mentioned: string[] = [];
  if (asked.some(({ api }) => api === undefined)) {
    mentioned.push(...texts.map(({ content }) => textOf(content)));
    for (const own of values) visitStrings(own, (text) => void mentioned.push(text));
  }
  const apis = unique([
    ...asked.flatMap(({ api }) => api ?? []),
    ...mentioned.flatMap((text) => text.match(API) ?? []),
  ]);
  return {
    lookups: unique(filesWith('lookup', /(?:^|[\s(|])lookup\s/)),
    upgrades: unique([
      ...filesWith('.Is', /\.Is(?:Upgrade|Install)\b/),
      ...filesWith('.Revision', /\.Release\.Revision\b/),
    ]),
    askers: unique(asked.map(({ file }) => file)),
    apis: apis.filter(isForeign),
    asks: (api) => apis.includes(api) || mentioned.some((text) => text.includes(groupOf({ apiVersion: api }))),
  };
}
