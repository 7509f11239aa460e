/** The installs that one chart covers: the operator in each scope, in a namespace that is still to be chosen. */
import { atOption, formatProblem, OpsynthError, type Problem } from '../../base/errors';
import { at, equal, isObject, objectAt, setKey, unique, type JsonObject } from '../../base/json';
import type { Warn } from '../../diagnostics/warning';
import { about } from '../../kube/object/about';
import { copyOf, isKind, type Manifest } from '../../kube/object/manifest';
import { visitText } from '../../kube/object/text';
import type { Renderable, Rendering } from '../../operator/pipeline/rendering';
import { inPlaceholder, PlaceholderRender } from '../placeholder-render';
import type { HelmOptions } from './options';
import type { Marks } from './template/marks';
import { Action } from './template/tree';

export interface ChartInstall {
  /** The value of `scope` that chooses it: empty for the install as built, where that is neither of the others. */
  readonly scope: string;
  readonly rendering: Rendering;
  /** Without the operator's Namespace, which Helm makes. */
  readonly objects: readonly Manifest[];
  /** What to know before choosing it, such as the warnings that the install as built does not have. */
  readonly cautions: readonly Problem[];
}

/** The operator in each scope that the chart offers, with the default first. */
export function renderInstalls(
  operator: Renderable,
  base: Rendering,
  marks: Marks,
  options: HelmOptions,
  warn: Warn,
): ChartInstall[] {
  const { namespace } = marks;
  const built = inPlaceholder(operator, base).check!();
  const installOf = (scope: string, rendering: Rendering, known: Rendering): ChartInstall => {
    const told = new Set(known.warnings.map((problem) => formatProblem(problem).replaceAll(namespace, base.namespace)));
    const cautions = rendering.warnings.filter(
      (problem) => !told.has(formatProblem(problem).replaceAll(namespace, base.namespace)),
    );
    const objects = rendering.objects.filter(
      (object) => !(isKind(object, 'Namespace') && object.metadata.name === namespace),
    );
    return { scope, rendering, objects, cautions };
  };
  let first = installOf('', built, base);
  const offered = at(options.values, 'scope', 'schema', 'enum');
  const scopes = (['cluster', 'namespaced'] as const).filter(
    (scope) => scope === base.scope || !Array.isArray(offered) || offered.includes(scope),
  );
  const others = scopes.flatMap((scope) => {
    try {
      const rendering = base.options.scope === scope ? built : operator.render({ namespace, scope });
      if (scope !== base.scope || !equal(rendering.objects, built.objects)) {
        const install = installOf(scope, rendering, built);
        warnOfBrokenScope(install, base.scope, marks, warn);
        return [install];
      }
      first = { ...first, scope };
    } catch (error) {
      if (!(error instanceof OpsynthError)) throw error;
      const { place, cause, remedy } = error.problem;
      warn({
        id: 'helm-scope-unavailable',
        ...atOption('outputs', 'helm'),
        cause: marks.shown(`the chart does not offer scope=${scope} (${place}: ${cause})`),
        remedy,
      });
    }
    return [];
  });
  checkRelocation(new PlaceholderRender(base, () => built), base, marks, warn);
  return [first, ...others];
}

/** The warnings that say that the operator may not run at all, beside those that stop a build. */
const BREAKING = ['watch-setting-unknown', 'install-mode-unsupported', 'proxy-misses-deployment'];

/** Only the chart's README has the warnings of another scope, and a maintainer seldom reads that. */
function warnOfBrokenScope({ scope, cautions }: ChartInstall, usual: string, marks: Marks, warn: Warn): void {
  const fault = cautions.find(({ stops }) => stops) ?? cautions.find(({ id = '' }) => BREAKING.includes(id));
  if (!fault) return;
  const withdrawal = `withdraw that scope with 'outputs.helm.values: {scope: {schema: {enum: [${usual}]}}}'`;
  warn({
    id: 'helm-scope-broken',
    ...atOption('outputs', 'helm'),
    cause: marks.shown(`the chart offers scope=${scope}, where ${fault.cause} (${fault.id})`),
    remedy: marks.shown(`${fault.remedy}; or ${withdrawal}`),
  });
}

/** Code that makes parts for each install may hash, cut or sort by the namespace, which no template can follow. */
function checkRelocation(placeholder: PlaceholderRender, base: Rendering, marks: Marks, warn: Warn): void {
  const plain = (text: string): string => unique(placeholder.plain(text).split(',')).join(',');
  const same = (ours: unknown, theirs: unknown): boolean => {
    if (ours === theirs) return true;
    if (typeof ours === 'string' && typeof theirs === 'string') {
      const decoded = decodedWithMark(ours, marks);
      if (decoded !== undefined) return same(decoded, Buffer.from(theirs, 'base64').toString());
      // The namespace may be added to a list that holds the built one already.
      return plain(ours) === plain(theirs) || plain(ours.replaceAll(`,${marks.namespace}`, '')) === plain(theirs);
    }
    if (Array.isArray(ours) && Array.isArray(theirs)) {
      const items = ours.length > theirs.length ? ours.filter((item) => item !== marks.namespace) : ours;
      return items.length === theirs.length && items.every((item, index) => same(item, theirs[index]));
    }
    return (
      isObject(ours) &&
      isObject(theirs) &&
      Object.keys(ours).every((key) => !Object.hasOwn(theirs, key) || same(ours[key], theirs[key]))
    );
  };
  const stale = base.objects.filter((object) => !same(placeholder.counterpart(object) ?? object, object));
  const cause =
    "a value in it is derived from the namespace's name (such as a hash), which Helm cannot compute again, so it differs from the YAML output";
  for (const object of stale) {
    warn({
      id: 'helm-value-derived-from-namespace',
      ...about(object),
      cause,
      remedy: "use the namespace's name unchanged",
      stops: true,
    });
  }
}

/** The text that a Secret's value encodes, if that mentions the namespace. */
function decodedWithMark(encoded: string, marks: Marks): string | undefined {
  const text = Buffer.from(encoded, 'base64').toString();
  return marks.within(text) && Buffer.from(text).toString('base64') === encoded ? text : undefined;
}

/**
 * A copy in which the namespace also moves inside a Secret's data, and in which a list of namespaces names the release's
 * only once, as a build in any of the others would.
 */
export function relocatable(object: Manifest, { watchNamespaces }: Rendering, builtIn: string, marks: Marks): Manifest {
  const copy = copyOf(object);
  const { namespace } = marks;
  const distinct = (names: readonly string[]): string =>
    `list ${names.map((name) => marks.expression(name)).join(' ')} | uniq`;
  const isSet = (names: readonly unknown[]): boolean =>
    names.length > 1 && names.includes(namespace) && unique(names).length === names.length;
  const lists: [holder: JsonObject, key: string, names: string[]][] = [];
  visitText(copy, (text, path, parent) => {
    if (!text.includes(namespace)) return text;
    const key = String(path.at(-2));
    if (
      text === namespace &&
      Array.isArray(parent) &&
      isSet(parent) &&
      parent.every((name) => typeof name === 'string' && /^[a-z0-9-]+$/.test(name))
    ) {
      const holder = objectAt(copy, ...path.slice(0, -2));
      if (holder && (['values', 'matchNames'].includes(key) || equal(parent, watchNamespaces))) {
        lists.push([holder, key, parent as string[]]);
      }
    }
    return text.replace(/(?<![\w.-])[a-z0-9-]+(?:,[a-z0-9-]+)+(?![\w.-])/g, (list) => {
      const names = list.split(',');
      const counts = isSet(names) && (equal(names, watchNamespaces) || names.includes(builtIn));
      return counts ? marks.markFor(`(${distinct(names)} | join ",")`) : list;
    });
  });
  for (const [holder, key, names] of lists) holder[key] = new Action(`${distinct(names)} | toJson`);
  const data = isKind(copy, 'Secret') ? (objectAt(copy, 'data') ?? {}) : {};
  for (const key of Object.keys(data)) {
    const text = decodedWithMark(String(at(data, key)), marks);
    if (text !== undefined) setKey(data, key, marks.markFor(`(b64enc ${marks.expression(text)})`));
  }
  return copy;
}
