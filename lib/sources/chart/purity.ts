/** Whether a chart is known to print the same on every render, so that one run of Helm is enough. In doubt, it is not. */
import { posix } from 'node:path';
import { groupBy, type JsonObject } from '../../base/json';
import { remembered } from '../../base/remember';
import type { Chart } from './chart';
import type { Files } from './files';
import { comesOnlyFrom, type Judge, type Program, type Use } from './purity-flow';
import { ESCAPES, FORMATS, isListed, JOINS, MEASURES, plainName } from './purity-functions';
import { ANY, parseTemplates, textOf, type Call, type Expression, type Template } from './purity-parse';

/** Helm's name for the text that `tpl` runs. */
const TPL = 'gotpl';

/**
 * True only if every template that may run, and every text that `tpl` may be given, calls nothing but listed functions.
 * `enabled` are the chart and those of its subcharts that the user's `values` leave on.
 */
export function isKnownPure(enabled: readonly Chart[], values: JsonObject): boolean {
  const given = stringsIn(values);
  // Values count only through their braces, so most environments share one answer.
  const key = JSON.stringify([enabled.map(({ files }) => idOf(files)), given]);
  const answers = answersFor(enabled[0]!.files);
  if (!answers.has(key)) answers.set(key, judge(enabled, given));
  return answers.get(key)!;
}

let lastId = 0;
const idOf = remembered<Files, number>(() => ++lastId);
const answersFor = remembered<Files, Map<string, boolean>>(() => new Map());

function judge(charts: readonly Chart[], given: readonly string[]): boolean {
  const files = charts.flatMap((chart) => [...chart.files]);
  const named: Named[] = [];
  for (const [path, content] of files.filter(([one]) => one.startsWith('templates/'))) {
    const templates = templatesOf(content);
    if (!templates) return false;
    for (const template of templates) named.push({ template, name: template.name ?? `/${path}` });
  }
  // The texts that `tpl` runs may include more templates, which may hand it more files.
  for (let texts = new Set<string>(); ;) {
    const parsed = [...texts].map(parseTemplates);
    if (parsed.some((templates) => templates?.length !== 1)) return false;
    const program = programOf([...named, ...parsed.map((templates) => ({ template: templates![0]!, name: TPL }))]);
    const templates = [...program.inputs.keys()];
    if (!templates.every(callsOnlyPure)) return false;
    const found = textsForTpl(program, charts, given);
    if (!found) return false;
    const more = new Set([...texts, ...found]);
    if (more.size === texts.size) {
      // Of two files with one name in different folders, these methods keep either.
      const mergesFiles = callsMethod(program, 'AsConfig') || callsMethod(program, 'AsSecrets');
      return (
        !(mergesFiles && charts.some(repeatsFileName)) && comesOnlyFrom(templates.flatMap(shownBy), program, STABLE)
      );
    }
    texts = more;
  }
}

const templatesOf = remembered((content: Buffer) => parseTemplates(content.toString()));

const callsOf = remembered(({ expressions }: Template) => expressions.filter((one) => one.kind === 'call'));

/** A file's name is the end of the one that Helm gives it. */
interface Named {
  readonly template: Template;
  readonly name: string;
}

function programOf(all: readonly Named[]): Program {
  const byName = groupBy(all, ({ name }) => name);
  const bodies = all.filter(({ template, name }) => template.name === undefined && name !== TPL);
  const calledBy = ({ name, args }: Call): readonly Named[] => {
    const exact = name === 'tpl' ? TPL : textOf(args[0]);
    if (exact !== undefined && !exact.includes('/')) return byName.get(exact) ?? [];
    const end = endOf(args[0]);
    return all.filter((one) => one.name.endsWith(end) || end.endsWith(one.name));
  };
  // A `define` with the name of a file takes that file's place.
  const replacing = all.filter(({ template }) => template.name?.includes('/templates/'));
  const files = new Set(
    [...bodies.filter(({ name }) => !posix.basename(name).startsWith('_')), ...replacing].map((one) => one.template),
  );
  const inputs = new Map<Template, Use[]>([...files].map((template) => [template, []]));
  for (const template of inputs.keys()) {
    for (const call of callsOf(template).filter(({ name }) => name === 'include' || name === 'tpl')) {
      for (const { template: called } of calledBy(call)) {
        if (!inputs.has(called)) inputs.set(called, []);
        if (call.args[1]) inputs.get(called)!.push({ template, value: call.args[1] });
      }
    }
  }
  return { inputs, files };
}

/** How a name is known to end, as in `print $.Template.BasePath "/settings.yaml"`. */
function endOf(name: Expression | undefined): string {
  if (name?.kind !== 'call') return textOf(name) ?? '';
  if (name.name === 'print') return textOf(name.args.at(-1)) ?? '';
  const [, verbs, end = ''] = /^((?:[^%]*%[sv])+)([^%]*)$/.exec(textOf(name.args[0]) ?? '') ?? [];
  return name.name === 'printf' && verbs?.split('%').length === name.args.length ? end : '';
}

const callsOnlyPure = remembered((template: Template): boolean => {
  const orderless = new Set<Expression>();
  const ignoreOrder = (list: Expression | undefined): void => {
    if (list) orderless.add(list);
    if (list?.kind === 'call' && /^(?:uniq|concat)$/.test(plainName(list.name))) list.args.forEach(ignoreOrder);
  };
  for (const { name, args } of callsOf(template)) {
    if (/^(?:sortAlpha|len|empty|has)$/.test(plainName(name))) ignoreOrder(args.at(-1));
  }
  return template.expressions.every((one) => {
    // Helm promises no order for the APIs.
    if (one.kind !== 'call') return one.kind !== 'field' || one.path.at(-1) !== 'APIVersions' || orderless.has(one);
    if (one.name === 'keys' || one.name === 'values') return orderless.has(one);
    // The verb %p prints an address.
    if (one.name === 'printf' && one.args.length > 1) return !/%[^a-z%]*p/i.test(textOf(one.args[0]) ?? '%p');
    return isListed(one.name);
  });
});

function callsMethod({ inputs }: Program, name: string): boolean {
  return [...inputs.keys()].some(({ expressions }) =>
    expressions.some((one) => one.kind === 'field' && one.path.includes(name)),
  );
}

function repeatsFileName({ files }: Chart): boolean {
  const names = [...files.keys()].filter((path) => !path.startsWith('templates/')).map((path) => posix.basename(path));
  return new Set(names).size < names.length;
}

/** The values that a template turns into text. */
const shownBy = remembered((template: Template): Use[] => {
  const shown = callsOf(template).flatMap(({ name, args }) => {
    if (name === 'dict') return args.filter((_one, index) => index % 2 === 0);
    return [FORMATS, JOINS, ESCAPES].some((names) => names.has(plainName(name))) ? args : [];
  });
  return [...template.printed, ...shown].map((value) => ({ template, value }));
});

/** As text, some of Helm's built-in objects show addresses in memory, or the list of APIs. */
const STABLE: Judge = {
  builtIn: ([object = ANY, field = ANY, ...rest]) => {
    if (object === 'Subcharts') return STABLE.builtIn(rest);
    if (object === 'Capabilities') return field === 'APIVersions' ? rest[0] === 'Has' : field !== ANY;
    if (object === 'Chart') {
      return /^(?:Maintainers|Dependencies)$/.test(field) ? rest.length > 1 : !/^(?:\*|Metadata)$/.test(field);
    }
    return object !== ANY;
  },
  literal: () => true,
  result: ({ name, args }) => plainName(name) !== 'slice' || args,
};

/**
 * The texts with actions that `tpl` may be given: any string in the values, and the files that reach it. Undefined if it may be
 * given a text that a template has cut, decoded or printed, since that could hold an action which stands nowhere.
 */
function textsForTpl(program: Program, charts: readonly Chart[], given: readonly string[]): string[] | undefined {
  const uses = [...program.inputs.keys()].flatMap((template) =>
    callsOf(template).flatMap(({ name, args: [value] }) => (name === 'tpl' && value ? [{ template, value }] : [])),
  );
  if (uses.length === 0) return [];
  const paths = new Set<string>();
  let isJoined = false;
  const isWhole = comesOnlyFrom(uses, program, {
    builtIn: ([object = ANY, field = ANY, ...rest]) => {
      if (object === 'Files') paths.add(field === 'Get' ? (rest[0] ?? ANY) : ANY);
      if (object === 'Chart') return /^(?:Name|Version|AppVersion)$/.test(field);
      return !/^(?:\*|Capabilities|Template|Subcharts)$/.test(object);
    },
    literal: (text) => text?.includes('{') === false,
    result: ({ name, args }) => {
      // A verb with a precision cuts its argument, and %c makes a character of a number.
      if (name === 'printf' && /%[^svd]/.test(textOf(args[0]) ?? '%?')) return false;
      isJoined ||= JOINS.has(name);
      return JOINS.has(name) || FORMATS.has(plainName(name)) ? args : MEASURES.has(plainName(name));
    },
  });
  if (!isWhole || (paths.size > 0 && callsMethod(program, 'Lines'))) return undefined;
  const defaults = charts.map(defaultsOf);
  if (!defaults.every((one) => one !== undefined)) return undefined;
  const files = charts
    .flatMap((chart) => [...chart.files])
    .filter(([path]) => paths.has(path) || (paths.has(ANY) && !/^templates\/|^(?:values|Chart)\.yaml$/.test(path)));
  const texts = [
    ...given,
    ...defaults.flat(),
    ...charts.flatMap(({ name, version, appVersion = '' }) => [name, version, appVersion]),
    ...files.flatMap(([path, content]) => [path, content.toString()]),
  ];
  // A brace at the end of one text and a brace at the start of the next begin an action.
  if (isJoined && texts.some((text) => text.trimEnd().endsWith('{'))) return undefined;
  return texts.filter((text) => text.includes('{{'));
}

/** The strings with a brace in values.yaml, unless Helm may find more: it reads a second document, and decodes the tag `binary`. */
function defaultsOf({ files, defaults }: Chart): string[] | undefined {
  const text = files.get('values.yaml')?.toString() ?? '';
  const body = text.replace(/^[ \t]*#.*/gm, '').trimStart();
  const hasMore = /![^\s!]*!?binary\b/.test(text) || /[\r\n](?:---|\.\.\.)/.test(body);
  return hasMore ? undefined : stringsIn(defaults);
}

/** The keys and strings that have an opening brace. */
function stringsIn(root: unknown): string[] {
  const all = new Set([root]);
  for (const value of all) {
    if (typeof value !== 'object' || value === null) continue;
    for (const [key, item] of Object.entries(value)) all.add(key).add(item);
  }
  return [...all].filter((value): value is string => typeof value === 'string' && value.includes('{'));
}
