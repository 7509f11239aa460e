/** Follows a value in a chart's templates back to where it may come from, whichever branches are taken. */
import { remembered } from '../../base/remember';
import { CHOOSES, plainName, REARRANGES } from './purity-functions';
import { ANY, textOf, type Call, type Expression, type Template } from './purity-parse';

export interface Use {
  readonly template: Template;
  readonly value: Expression;
}

/** The templates that may run, each with what it may be given. A file is also given Helm's built-in objects. */
export interface Program {
  readonly inputs: ReadonlyMap<Template, readonly Use[]>;
  readonly files: ReadonlySet<Template>;
}

/** Says which origins are acceptable. */
export interface Judge {
  /** A path into the built-in objects, such as `Values.image`. */
  builtIn(path: readonly string[]): boolean;
  literal(text: string | undefined): boolean;
  /** For a function that makes a new value: whether that is acceptable, or the arguments on which this depends. */
  result(call: Call): boolean | readonly Expression[];
}

/** A template that calls itself can make paths without end. */
const LONGEST_PATH = 16;
const MOST_STEPS = 200_000;

/** These methods of the mapping that holds the built-in objects can give any of them. */
const METHODS = /^(?:AsMap|Table|PathValue|YAML)$/;

type Step = readonly [template: Template, value: Expression, path: readonly string[]];

export function comesOnlyFrom(uses: readonly Use[], program: Program, judge: Judge): boolean {
  const steps = uses.map(({ template, value }): Step => [template, value, []]);
  // Any field may hold what `set` or `merge` put into a mapping that others can see.
  for (const template of program.inputs.keys()) {
    for (const value of writesOf(template).shared) steps.push([template, value, []]);
  }
  const seen = new Map<object, Set<string>>();
  const isNew = (holder: object, path: readonly string[]): boolean => {
    const paths = seen.get(holder) ?? seen.set(holder, new Set()).get(holder)!;
    return paths.size < paths.add(JSON.stringify(path)).size;
  };
  for (const [template, value, path] of steps) {
    if (path.length > LONGEST_PATH || steps.length > MOST_STEPS) return false;
    if (value.kind === 'literal') {
      if (!judge.literal(value.text)) return false;
    } else if (value.kind === 'field') {
      steps.push([template, value.of, [...value.path, ...path]]);
    } else if (value.kind === 'variable') {
      const assigned = template.variables.get(value.name);
      if (!assigned) return false;
      if (!isNew(assigned, path)) continue;
      for (const one of assigned) steps.push([template, one, path]);
      for (const one of writesOf(template).local.get(value.name) ?? []) steps.push([template, one, path]);
    } else if (value.kind === 'input') {
      if (!isNew(template, path)) continue;
      if (program.files.has(template) && !judge.builtIn(METHODS.test(path[0] ?? '') ? [] : path)) return false;
      for (const use of program.inputs.get(template)!) steps.push([use.template, use.value, path]);
    } else if (isNew(value, path)) {
      const parts = partsOf(value, path);
      const result = parts ? true : judge.result(value);
      if (result === false) return false;
      for (const [one, inner] of parts ?? []) steps.push([template, one, inner]);
      for (const one of result === true ? [] : result) steps.push([template, one, []]);
    }
  }
  return true;
}

type Part = readonly [value: Expression, path: readonly string[]];

/** Which parts of its arguments a function may give at a path of its result, or undefined if it makes a new value. */
function partsOf({ name: written, args }: Call, path: readonly string[]): Part[] | undefined {
  const name = plainName(written);
  const [key = ANY, ...below] = path;
  const keyOf = (one: Expression | undefined): string => textOf(one) ?? ANY;
  const entries = (pairs: readonly Expression[]): Part[] =>
    pairs.flatMap((one, index): Part[] => {
      if (index % 2 === 0) return key === ANY ? [[one, []]] : [];
      return key === ANY || [key, ANY].includes(keyOf(pairs[index - 1])) ? [[one, below]] : [];
    });
  if (CHOOSES.has(name)) return args.map((one) => [one, path]);
  if (!REARRANGES.has(name)) return undefined;
  const [first, last] = [args[0], args.at(-1)];
  if (!first || !last) return [];
  switch (name) {
    case 'dict':
      return entries(args);
    case 'set':
      return [[first, path], ...entries(args.slice(1))];
    case 'list':
    case 'tuple':
      return args.map((one) => [one, below]);
    case 'index':
    case 'get':
      return [[first, [...args.slice(1).map(keyOf), ...path]]];
    case 'dig':
      return [
        [last, [...args.slice(0, -2).map(keyOf), ...path]],
        [args.at(-2) ?? last, path],
      ];
    case 'first':
    case 'last':
      return [[first, [ANY, ...path]]];
    case 'pluck':
      return args.slice(1).map((one) => [one, [keyOf(first), ...below]]);
    default:
      return args.map((one) => [one, []]);
  }
}

interface Writes {
  /** By variable, the calls of `set` on a mapping that the template itself made. */
  readonly local: Map<string, Expression[]>;
  /** What is written into any other mapping. */
  readonly shared: Expression[];
}

const writesOf = remembered(({ expressions, variables }: Template): Writes => {
  const writes: Writes = { local: new Map(), shared: [] };
  const makes = (one: Expression, names: RegExp): one is Call => one.kind === 'call' && names.test(plainName(one.name));
  for (const call of expressions) {
    if (!makes(call, /^(?:set|merge|mergeOverwrite)$/)) continue;
    const [target, ...written] = call.args;
    if (!target) continue;
    if (call.name !== 'set') {
      // A merge goes on into the mappings within its target, which those of an earlier source become.
      const isNew =
        makes(target, /^(?:dict|deepCopy)$/) &&
        (target.name !== 'dict' || target.args.every(({ kind }) => kind === 'literal'));
      if (!isNew || written.length > 1) writes.shared.push(...written);
    } else if (
      target.kind === 'variable' &&
      variables.get(target.name)?.every((one) => makes(one, /^(?:dict|deepCopy)$/))
    ) {
      (writes.local.get(target.name) ?? writes.local.set(target.name, []).get(target.name)!).push(call);
    } else {
      writes.shared.push(...written);
    }
  }
  return writes;
});
