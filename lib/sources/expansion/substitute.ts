/** Flux's `postBuild`: variables in the text of each object. */
import { matchesGlob } from '../../base/glob';
import { at, objectAt, objectsAt, stringAt } from '../../base/json';
import { parseYaml } from '../../base/yaml/read';
import type { Manifest } from '../../kube/object/manifest';
import { SUBSTITUTE } from '../../kube/ordering/hooks';
import { namespaceOf, refuseOtherFields, unsupported, type Scope } from './scope';
import { dataOf, standInFor } from './stand-ins';

const MOST_NESTING = 20;

/** Undefined for a variable that is not set. `hasDefault` tells that the text gives a value for that case. */
type Lookup = (name: string, hasDefault: boolean) => string | undefined;

/** What a Kustomization does to the text of an object. Undefined where it does nothing. */
export function substitutionOf(object: Manifest, scope: Scope): ((text: string) => string) | undefined {
  const postBuild = at(object, 'spec', 'postBuild');
  refuseOtherFields(postBuild, 'substitute substituteFrom substituteStrategy', scope.place, 'spec.postBuild.');
  const variables = new Map<string, string>();
  let isOpen = false;
  for (const { kind, name } of objectsAt(postBuild, 'substituteFrom')) {
    const [holder] = scope.find(String(kind), namespaceOf(object), String(name));
    isOpen ||= !holder;
    for (const [key, value] of holder ? dataOf(holder) : []) variables.set(key, value ?? standInFor(key));
  }
  for (const [key, value] of Object.entries(objectAt(postBuild, 'substitute') ?? {})) {
    variables.set(key, String(value ?? ''));
  }
  if (variables.size === 0 && !isOpen && at(postBuild, 'substituteStrategy') !== 'Always') return undefined;
  const lookUp: Lookup = (name, hasDefault) => {
    const value = variables.get(name)?.replaceAll('\n', '');
    if (value !== undefined || hasDefault) return value;
    if (isOpen) return standInFor(name);
    scope.warn({
      id: 'variable-unset',
      place: scope.place,
      cause: `nothing sets the variable ${name}, so Flux makes it empty or, with strict substitution, applies nothing`,
      remedy: `set it, or write $\${${name}} to keep the text`,
    });
    return undefined;
  };
  return (text) => (text.includes('$') && !isSwitchedOff(text, scope) ? substitute(text, lookUp, scope.place) : text);
}

function isSwitchedOff(text: string, { place }: Scope): boolean {
  const [document] = text.includes(SUBSTITUTE) ? parseYaml(text, place) : [];
  return ['labels', 'annotations'].some((key) => stringAt(document?.value, 'metadata', key, SUBSTITUTE) === 'disabled');
}

export function substitute(text: string, lookUp: Lookup, place: string): string {
  const tokens = /\$\$|\$\{|\}|[^$}]+|\$/y;
  const read = (depth: number): string => {
    if (depth > MOST_NESTING) throw unsupported(place, `variables that nest more than ${MOST_NESTING} deep`);
    let result = '';
    while (tokens.lastIndex < text.length) {
      const [token] = tokens.exec(text)!;
      if (token === '}' && depth > 0) return result;
      if (token === '${') result += evaluate(read(depth + 1), lookUp, place);
      else result += token === '$$' && depth === 0 ? '$' : token;
    }
    if (depth > 0) throw unsupported(place, "a '${' that is never closed");
    return result;
  };
  return read(0);
}

/** What stands between the braces, with inner variables replaced already. */
function evaluate(expression: string, lookUp: Lookup, place: string): string {
  const [, length, name, rest = ''] = /^(#?)(\w+)(.*)$/s.exec(expression) ?? [];
  const fallback = /^(?::[-=?+]|=)(.*)$/s.exec(rest)?.[1];
  const value = name === undefined ? '' : (lookUp(name, fallback !== undefined) ?? '');
  if (name !== undefined && rest === '') return length ? String(Buffer.byteLength(value)) : value;
  if (fallback !== undefined) return value || fallback;
  if (/^(?:\^\^?|,,?)$/.test(rest)) {
    const end = rest.length === 1 ? 1 : value.length;
    return value.slice(0, end)[rest.startsWith('^') ? 'toUpperCase' : 'toLowerCase']() + value.slice(end);
  }
  const [, from, count] = /^:(\d+)(?::(\d+))?$/.exec(rest) ?? [];
  if (from) return value.slice(Number(from), count ? Number(from) + Number(count) : undefined);
  const [, all, old, replacement = ''] = /^\/(\/?)([^/\\#%][^/\\]*)\/([^\\]*)$/.exec(rest) ?? [];
  if (old) return value[all ? 'replaceAll' : 'replace'](old, () => replacement);
  const [, trim, pattern = ''] = /^(##?|%%?)([^?[\\*]*\*?[^?[\\*]*)$/.exec(rest) ?? [];
  if (trim) return trimmed(value, trim, pattern);
  throw unsupported(place, `this form of variable: \${${name ?? ''}${rest.slice(0, 2)}...}`);
}

function trimmed(value: string, operator: string, pattern: string): string {
  const isPrefix = operator.startsWith('#');
  const lengths = [...Array(value.length).keys()].map((index) => index + 1);
  const cut = (operator.length === 1 ? lengths : lengths.reverse()).find((length) =>
    matchesGlob(isPrefix ? value.slice(0, length) : value.slice(-length), pattern),
  );
  return cut === undefined ? value : isPrefix ? value.slice(cut) : value.slice(0, -cut);
}
