/** The Applications that Argo CD makes of an ApplicationSet. */
import { join, posix } from 'node:path';
import { OpsynthError } from '../../base/errors';
import { at, isObject, listAt, objectAt, objectsAt, stringAt, unique, type JsonObject } from '../../base/json';
import { decodeText } from '../../base/text';
import { parseYaml } from '../../base/yaml/read';
import { originOf, withOrigin, type Manifest } from '../../kube/object/manifest';
import { asManifest, withoutRepeats } from '../../kube/object/read';
import { mergeValues } from '../chart/values';
import { openRepository, watchSources } from './application';
import { refuseOtherFields, unsupported, type Installed, type Scope } from './scope';
import { mapStrings } from './stand-ins';
import { fixedPartOf, globOf } from './tree';

const FIELDS = `goTemplate goTemplateOptions generators template syncPolicy strategy preservedFields applyNestedSelectors
  ignoreApplicationDifferences`;
const MOST_APPLICATIONS = 5000;

/** Fills in the parameters of one Application. */
type Fill = <T>(template: T, parameters: JsonObject) => T;

export async function expandApplicationSet(set: Manifest, scope: Scope): Promise<Installed> {
  const spec = objectAt(set, 'spec') ?? {};
  for (const template of valuesOfKey(spec, 'template')) watchSources(at(template, 'spec'), scope);
  for (const git of valuesOfKey(spec.generators, 'git')) {
    const paths = [...objectsAt(git, 'files'), ...objectsAt(git, 'directories')].map(({ path }) => String(path));
    for (const path of paths) scope.watch(String(at(git, 'repoURL')), path);
  }
  refuseOtherFields(spec, FIELDS, scope.place, 'spec.');
  const isGo = spec.goTemplate === true;
  const fill: Fill = (template, parameters) =>
    mapStrings(template, (text) => (isGo ? filledAsGo(text, parameters, scope) : filled(text, parameters))) as never;
  const applications = objectsAt(spec, 'generators')
    .flatMap((generator) => parametersOf(generator, isGo, fill, scope))
    .map((parameters) => {
      const { metadata, spec: own } = fill(objectAt(spec, 'template') ?? {}, parameters);
      const isKept = at(spec, 'syncPolicy', 'preserveResourcesOnDeletion') || listAt(metadata, 'finalizers').length > 0;
      const added = isKept ? {} : { finalizers: ['resources-finalizer.argocd.argoproj.io'] };
      const { namespace = 'argocd' } = set.metadata;
      const app = { apiVersion: set.apiVersion, kind: 'Application', spec: own };
      const whole = { ...app, metadata: { ...(metadata as JsonObject), ...added, namespace } };
      return withOrigin(asManifest(whole, scope.place), originOf(set));
    });
  const prunes = !/^create-(?:only|update)$/.test(stringAt(spec, 'syncPolicy', 'applicationsSync') ?? '');
  return { objects: withoutRepeats(applications), applier: { controller: 'argocd', prunes, cascades: true } };
}

/** The values of a key, at any depth. */
export function valuesOfKey(value: unknown, key: string): unknown[] {
  if (typeof value !== 'object' || value === null) return [];
  return Object.entries(value).flatMap(([name, item]) => (name === key ? [item] : valuesOfKey(item, key)));
}

function parametersOf(generator: JsonObject, isGo: boolean, fill: Fill, scope: Scope): JsonObject[] {
  const { place } = scope;
  refuseOtherFields(generator, 'list git matrix', place, 'spec.generators[].');
  const { list, git, matrix } = generator;
  refuseOtherFields(list, 'elements', place, 'list.');
  refuseOtherFields(matrix, 'generators', place, 'matrix.');
  refuseOtherFields(
    git,
    'repoURL revision directories files pathParamPrefix values requeueAfterSeconds',
    place,
    'git.',
  );
  if (list) return objectsAt(list, 'elements').map((element) => (isGo ? element : flattened(element)));
  if (matrix) {
    const [first, second, third] = objectsAt(matrix, 'generators');
    if (!first || !second || third) throw unsupported(place, 'a matrix that does not have two generators');
    let count = 0;
    return parametersOf(first, isGo, fill, scope).flatMap((outer) => {
      const inner = parametersOf(fill(second, outer), isGo, fill, scope);
      if ((count += inner.length) > MOST_APPLICATIONS) {
        throw unsupported(place, `more than ${MOST_APPLICATIONS} Applications`);
      }
      return inner.map((one) => mergeValues(one, outer));
    });
  }
  return gitParametersOf(git, isGo, scope).map((parameters) => {
    const values = { values: fill(objectAt(git, 'values') ?? {}, parameters) };
    return at(git, 'values') ? { ...parameters, ...(isGo ? values : flattened(values)) } : parameters;
  });
}

function gitParametersOf(git: unknown, isGo: boolean, scope: Scope): JsonObject[] {
  const tree = openRepository(at(git, 'repoURL'), at(git, 'revision'), scope);
  const byFolder = objectsAt(git, 'directories').length > 0;
  const rules = objectsAt(git, byFolder ? 'directories' : 'files').map(({ path, exclude }) => ({
    start: join(tree.root, posix.dirname(`${fixedPartOf(String(path))}x`)),
    pattern: globOf(String(path), byFolder),
    exclude,
  }));
  const files = rules
    .flatMap(({ start }) => (tree.has(start) ? tree.filesBelow(start) : []))
    .map((file) => tree.nameOf(file));
  const foldersOf = (file: string): string[] => [...file.matchAll(/\//g)].map(({ index }) => file.slice(0, index));
  const chosen = unique(byFolder ? files.flatMap(foldersOf).filter((one) => !/(?:^|\/)\./.test(one)) : files)
    .filter((path) => {
      const matching = rules.filter(({ pattern }) => pattern.test(path));
      return matching.length > 0 && !matching.some(({ exclude }) => exclude);
    })
    .sort();
  return chosen.flatMap((found) => {
    const path = byFolder ? found : posix.dirname(found);
    const names = Object.entries({ basename: path, ...(!byFolder && { filename: found }) }).flatMap(([key, one]) => [
      [key, posix.basename(one)],
      [`${key}Normalized`, normalized(posix.basename(one))],
    ]);
    const [segments, prefix] = [path.split('/'), stringAt(git, 'pathParamPrefix')];
    const own = isGo
      ? { path: { path, segments, ...Object.fromEntries(names) } }
      : Object.fromEntries([
          ['path', path],
          ...names.map(([key, name]) => [`path.${key}`, name]),
          ...segments.map((name, index) => [`path[${index}]`, name]),
        ]);
    const file = join(tree.root, found);
    const [document] = byFolder ? [] : parseYaml(decodeText(tree.read(file), found), tree.shown(file));
    return [document?.value ?? {}].flat().map((content) => {
      if (!isObject(content)) {
        throw new OpsynthError(tree.shown(file), 'it is not a mapping', "write 'key: value' lines");
      }
      const all = { ...content, ...(prefix ? { [prefix]: own } : own) };
      return isGo ? all : { ...flattened(content), ...flattened(prefix ? { [prefix]: own } : own) };
    });
  });
}

function normalized(name: string): string {
  return name
    .toLowerCase()
    .replace(/[^-a-z0-9.]/g, '-')
    .slice(0, 253)
    .replace(/^[-.]+|[-.]+$/g, '');
}

function flattened(value: object, prefix = ''): JsonObject {
  const entries = Object.entries(value).flatMap(([key, item]: [string, unknown]): [string, unknown][] =>
    typeof item === 'object' && item
      ? Object.entries(flattened(item, `${prefix}${key}.`))
      : [[prefix + key, String(item)]],
  );
  return Object.fromEntries(entries);
}

function filled(text: string, parameters: JsonObject): string {
  return text.replace(/\{\{([^{}]*)\}\}/g, (whole, name: string) => stringAt(parameters, name.trim()) ?? whole);
}

const FUNCTIONS: Readonly<Record<string, (...args: unknown[]) => unknown>> = {
  index: (value, ...path) => at(value, ...(path as string[])),
  default: (fallback, value) => value || fallback,
  lower: (text) => (typeof text === 'string' ? text.toLowerCase() : undefined),
  normalize: (text) => (typeof text === 'string' ? normalized(text) : undefined),
  replace: (old, replacement, text) =>
    typeof text === 'string' ? text.replaceAll(String(old), () => String(replacement)) : undefined,
};

/** Go templates, as far as fields and pipelines of a few functions go. */
function filledAsGo(text: string, parameters: JsonObject, { place }: Scope): string {
  const trimmed = text.replace(/(?<!\s)\s*\{\{-\s/g, '{{').replace(/\s-\}\}\s*/g, '}}');
  return trimmed.replace(/\{\{((?:`[^`]*`|"[^"]*"|[^`"])*?)\}\}/g, (whole, action: string) => {
    const refuse = (): never => {
      throw unsupported(place, `the template ${whole.slice(0, 80)}`);
    };
    const operand = (word: string): unknown => {
      if (/^(?:"[^\\]*"|`.*`)$/s.test(word)) return word.slice(1, -1);
      if (/^\d+$/.test(word)) return Number(word);
      return /^(?:\.|(?:\.\w+)+)$/.test(word) ? at(parameters, ...word.split('.').filter(Boolean)) : refuse();
    };
    const commands: string[][] = [[]];
    for (const word of action.match(/`[^`]*`|"[^"]*"|\||[^\s|]+/g) ?? []) {
      if (word === '|') commands.push([]);
      else commands.at(-1)!.push(word);
    }
    const [result] = commands.reduce<unknown[]>((piped, [head = '', ...words]) => {
      if (Object.hasOwn(FUNCTIONS, head)) return [FUNCTIONS[head]!(...words.map(operand), ...piped)];
      return words.length + piped.length === 0 ? [operand(head)] : refuse();
    }, []);
    return result === undefined || typeof result === 'object' ? refuse() : String(result);
  });
}
