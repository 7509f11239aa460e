/** What Argo CD applies for an Application. */
import { basename, join, posix, relative, sep } from 'node:path';
import { OpsynthError } from '../../base/errors';
import { followLinks, statIfThere } from '../../base/files';
import { at, isObject, objectAt, objectsAt, stringAt, stringsAt, type JsonObject } from '../../base/json';
import { decodeText } from '../../base/text';
import { annotationOf, identityOf, type Manifest } from '../../kube/object/manifest';
import { applierIn } from '../../kube/ordering/applier';
import { ARGO_HOOK } from '../../kube/ordering/hooks';
import type { Chart } from '../chart/chart';
import { inNamespace } from '../chart/printed';
import { locationOf } from '../chart/repository';
import { mergeValues, parseValues } from '../chart/values';
import { kustomizationIn } from '../kustomize/kustomize';
import { isChartFolder, Reader } from '../local/files';
import { buildFolder, extended, picked } from './build';
import {
  openLocalChart,
  openRemoteChart,
  parseSetValue,
  pointingTo,
  renderChartOf,
  runsAt,
  withValueAt,
} from './charts';
import { otherRepository } from './flux-sources';
import { refuseOtherFields, unsupported, type Installed, type Scope } from './scope';
import { mapStrings, STAND_IN } from './stand-ins';
import { globOf, type Tree } from './tree';

const FIELDS = 'source sources destination project syncPolicy ignoreDifferences info revisionHistoryLimit';
const SOURCE_FIELDS = 'repoURL path targetRevision helm kustomize directory chart ref name';
const HELM_FIELDS = `valueFiles parameters releaseName values valuesObject fileParameters version passCredentials ignoreMissingValueFiles
  skipCrds namespace kubeVersion apiVersions skipTests skipSchemaValidation`;
const KUSTOMIZE_FIELDS = `namePrefix nameSuffix images commonLabels version commonAnnotations forceCommonLabels forceCommonAnnotations
  namespace commonAnnotationsEnvsubst replicas patches components ignoreMissingComponents labelWithoutSelector labelIncludeTemplates`;
/** A commit, a tag that is a version, or a range of such tags. */
const FIXED_REVISION = /^(?:[0-9a-f]{7,64}|refs\/tags\/.*|v?\d+\.[\dx*].*|v\d+|[~^<>=*].*)$/;

export function sourcesOf(spec: unknown): JsonObject[] {
  return objectsAt(spec, 'sources').length > 0 ? objectsAt(spec, 'sources') : [at(spec, 'source')].filter(isObject);
}

export function openRepository(repoURL: unknown, revision: unknown, scope: Scope): Tree {
  const tree = scope.treeOf(String(repoURL));
  if (!tree) throw otherRepository(String(repoURL), scope);
  const name = String(revision || 'HEAD');
  if (FIXED_REVISION.test(name)) throw unsupported(scope.place, `the revision ${name}, which may hold other files`);
  scope.branches.add(name.replace('refs/heads/', ''));
  return tree;
}

/** Also for the template of an ApplicationSet, of whose paths only the start may be known. */
export function watchSources(spec: unknown, scope: Scope): void {
  const sources = sourcesOf(spec);
  const watch = (source: JsonObject, path: string): void => {
    if (!FIXED_REVISION.test(String(source.targetRevision))) scope.watch(String(source.repoURL), path);
  };
  for (const source of sources) {
    const path = stringAt(source, 'path');
    if (path !== undefined) watch(source, path);
    const files = [
      ...stringsAt(source, 'helm', 'valueFiles'),
      ...stringsAt(source, 'kustomize', 'components'),
      ...stringsAt(source, 'directory', 'jsonnet', 'libs').map((folder) => `/${folder}`),
      ...[...objectsAt(source, 'helm', 'fileParameters'), ...objectsAt(source, 'kustomize', 'patches')].flatMap(
        (one) => stringAt(one, 'path') ?? [],
      ),
    ];
    for (const file of files) {
      const [holder, rest] = locate(file, source, sources);
      if (holder.chart === undefined) watch(holder, rest);
    }
  }
}

/** The source that holds a file, and its path from the top there. */
function locate(file: string, source: JsonObject, sources: readonly JsonObject[]): [JsonObject, string] {
  const holder = sources.find(({ ref }) => typeof ref === 'string' && file.startsWith(`$${ref}/`));
  if (holder) return [holder, file.slice(file.indexOf('/') + 1)];
  return [source, file.startsWith('/') ? file.slice(1) : posix.join(stringAt(source, 'path') ?? '.', file)];
}

export async function expandApplication(app: Manifest, scope: Scope): Promise<Installed> {
  const spec = objectAt(app, 'spec') ?? {};
  watchSources(spec, scope);
  refuseOtherFields(spec, FIELDS, scope.place, 'spec.');
  const [all, releases]: [Manifest[], Chart[]] = [[], []];
  for (const source of sourcesOf(spec)) all.push(...(await objectsOf(app, source, scope, releases)));
  const [namespace, options] = [
    stringAt(spec, 'destination', 'namespace'),
    stringsAt(spec, 'syncPolicy', 'syncOptions'),
  ];
  const managed = options.includes('CreateNamespace=true') && objectAt(spec, 'syncPolicy', 'managedNamespaceMetadata');
  const made =
    managed && namespace ? [{ apiVersion: 'v1', kind: 'Namespace', metadata: { ...managed, name: namespace } }] : [];
  const namespaces = pointingTo(app, made);
  const applied = inNamespace(all, () => namespace).filter((object) => {
    const hook = annotationOf(object, ARGO_HOOK);
    return hook === undefined ? runsAt(object, /install|upgrade|delete/) : hook !== 'Skip';
  });
  const destination = stringAt(spec, 'destination', 'name') || stringAt(spec, 'destination', 'server') || 'in-cluster';
  const isOwnCluster = /^(?:in-cluster|https:\/\/kubernetes\.default\.svc[\w.:/]*)$/.test(destination);
  return {
    // Of an object that several sources give, the last counts.
    objects: [...new Map([...namespaces, ...applied].map((object) => [identityOf(object), object])).values()],
    applier: { ...applierIn(app)!, neverPruned: new Set(namespaces) },
    destination: isOwnCluster ? undefined : destination.replace(/^https?:\/\/|\/$/g, '').replaceAll('/', '.'),
    releases: releases.map(({ name, version }) => ({ name, version })),
  };
}

async function objectsOf(app: Manifest, given: JsonObject, scope: Scope, charts: Chart[]): Promise<Manifest[]> {
  const render = async (chart: Chart, source: JsonObject): Promise<Manifest[]> => {
    charts.push(chart);
    return renderSource(app, source, chart, scope);
  };
  const url = String(given.repoURL);
  refuseOtherFields(given, SOURCE_FIELDS, scope.place, 'source.');
  if (given.chart || url.startsWith('oci://')) {
    const repository = url.includes('://') ? url : `oci://${url}`;
    const location = url.startsWith('oci://') ? { chart: url } : locationOf(String(given.chart), repository);
    return render(await openRemoteChart(location, String(given.targetRevision ?? ''), scope), given);
  }
  if (given.ref && !given.path) return [];
  const tree = openRepository(url, given.targetRevision, scope);
  const folder = followLinks(tree.require(join(tree.root, stringAt(given, 'path') ?? '.')));
  const source = ['.argocd-source.yaml', `.argocd-source-${app.metadata.name}.yaml`]
    .map((name) => join(folder, name))
    .filter((file) => statIfThere(file))
    .map((file) => parseValues(decodeText(tree.read(file), file), tree.shown(file)))
    .reduce((merged, over) => mergeValues(merged, picked(over, 'helm', 'kustomize', 'directory', 'plugin')), given);
  refuseOtherFields(source, SOURCE_FIELDS, scope.place, 'source.');
  const [tool = kustomizationIn(folder) ? 'kustomize' : isChartFolder(folder) ? 'helm' : 'directory', other] =
    Object.keys(picked(source, 'helm', 'kustomize', 'directory'));
  if (other) throw unsupported(scope.place, `a source with both '${tool}' and '${other}', which Argo CD refuses`);
  if (tool === 'helm') return render(openLocalChart(tree, folder, scope), source);
  if (tool === 'directory') return readDirectory(tree, folder, source.directory, scope);
  refuseOtherFields(source.kustomize, KUSTOMIZE_FIELDS, scope.place, 'source.kustomize.');
  tree.require(kustomizationIn(folder) ?? join(folder, 'kustomization.yaml'));
  const isThere = (component: string): boolean => tree.has(join(folder, component));
  const edit = (content: JsonObject): JsonObject => withOptions(content, source, variablesOf(app, source), isThere);
  return buildFolder(tree, folder, scope, { edit, allowsCharts: true });
}

/** Replaces the variables of Argo CD's build environment. */
function variablesOf({ metadata, spec }: Manifest, source: JsonObject): (text: string) => string {
  const known = {
    NAME: metadata.name,
    NAMESPACE: at(spec, 'destination', 'namespace'),
    PROJECT_NAME: at(spec, 'project'),
    SOURCE_REPO_URL: source.repoURL,
    SOURCE_PATH: source.path,
    SOURCE_TARGET_REVISION: source.targetRevision,
  };
  return (text) =>
    text.replace(/\$(?:\$|\{(\w+)\}|(\w+))/g, (_all, braced?: string, bare?: string) => {
      const name = braced ?? bare;
      if (name === undefined) return '$';
      if (/^(?:ARGOCD_APP_REVISION|KUBE_)/.test(name)) return STAND_IN;
      return String((name.startsWith('ARGOCD_APP_') ? at(known, name.slice('ARGOCD_APP_'.length)) : '') ?? '');
    });
}

async function renderSource(app: Manifest, source: JsonObject, chart: Chart, scope: Scope): Promise<Manifest[]> {
  const [helm, { place }, substituted] = [objectAt(source, 'helm') ?? {}, scope, variablesOf(app, source)];
  refuseOtherFields(helm, HELM_FIELDS, place, 'source.helm.');
  const read = (file: string, mayLack: unknown): string => {
    const [holder, rest] = locate(file, source, sourcesOf(app.spec));
    if (/:\/\/|[*?[]/.test(file)) throw unsupported(place, `values from an address or a pattern, such as ${file}`);
    if (holder === source && /^\$(?!\{?ARGOCD_)/.test(file)) {
      throw new OpsynthError(place, `no source has the 'ref' that ${file} starts with`, 'add it to one');
    }
    const name = substituted(rest);
    const isPackaged = holder.chart ?? String(holder.repoURL).startsWith('oci://');
    const tree = isPackaged ? undefined : openRepository(holder.repoURL, holder.targetRevision, scope);
    const path = tree && join(tree.root, name);
    const content = path ? statIfThere(path) && tree.read(path) : chart.files.get(name);
    if (path) scope.taken.add(followLinks(path));
    if (content || mayLack) return content ? decodeText(content, file) : '';
    throw new OpsynthError(place, `there is no file of values '${file}'`, 'check the path');
  };
  let values = [
    ...stringsAt(helm, 'valueFiles').map((file) => parseValues(read(file, helm.ignoreMissingValueFiles), file)),
    objectAt(helm, 'valuesObject') ?? parseValues(stringAt(helm, 'values') ?? '', `${place} helm.values`),
  ].reduce(mergeValues, {});
  // Helm takes --set first, then --set-string, then --set-file.
  const parameters = objectsAt(helm, 'parameters').sort((a, b) => Number(!!a.forceString) - Number(!!b.forceString));
  for (const { name, value, forceString } of parameters) {
    values = withValueAt(values, String(name), parseSetValue(substituted(String(value ?? '')), !!forceString), place);
  }
  for (const { name, path } of objectsAt(helm, 'fileParameters')) {
    values = withValueAt(values, String(name), read(String(path), false), place);
  }
  const release = {
    name: stringAt(helm, 'releaseName') || app.metadata.name,
    namespace: stringAt(helm, 'namespace') || stringAt(app, 'spec', 'destination', 'namespace') || 'default',
    values,
    kubeVersion: stringAt(helm, 'kubeVersion'),
    apiVersions: stringsAt(helm, 'apiVersions'),
    skipCrds: helm.skipCrds === true,
  };
  const { crds, templates } = await renderChartOf(chart, release, scope);
  return pointingTo(app, [...crds, ...templates]);
}

/** What Argo CD's calls of `kustomize edit` make of a kustomization. */
function withOptions(
  content: JsonObject,
  { kustomize: options }: JsonObject,
  substituted: (text: string) => string,
  isThere: (component: string) => boolean,
): JsonObject {
  const replaced = (key: string, items: readonly JsonObject[]): JsonObject[] => [
    ...objectsAt(content, key).filter(({ name }) => !items.some((item) => item.name === name)),
    ...items,
  ];
  const images = stringsAt(options, 'images').map((text) => {
    const [, name, newName, newTag, digest] = /^(?:(.*?)=)?(.*?)(?::([^:/@]+))?(?:@(.*))?$/s.exec(substituted(text))!;
    const old = objectsAt(content, 'images').find((one) => one.name === (name ?? newName));
    const given = Object.entries({ name: name ?? newName, newName: name && newName, newTag, digest });
    const image = Object.fromEntries(given.map(([key, value]) => [key, value === '*' ? at(old, key) : value]));
    return picked(image, 'name', 'newName', 'newTag', 'digest');
  });
  const replicas = objectsAt(options, 'replicas').map(({ name, count }) => ({ name, count: Number(count) }));
  const pairs = mapStrings(objectAt(options, 'commonLabels') ?? {}, substituted);
  const annotations = objectAt(options, 'commonAnnotations');
  const components = stringsAt(options, 'components').filter(
    (one) =>
      (!at(options, 'ignoreMissingComponents') || isThere(one)) && !stringsAt(content, 'components').includes(one),
  );
  return {
    ...extended(extended(content, 'components', components), 'patches', objectsAt(options, 'patches')),
    ...picked(options, 'namePrefix', 'nameSuffix', 'namespace'),
    ...(at(options, 'labelWithoutSelector')
      ? picked(
          extended(content, 'labels', [{ pairs, includeTemplates: !!at(options, 'labelIncludeTemplates') }]),
          'labels',
        )
      : { commonLabels: mergeValues(content.commonLabels, pairs) }),
    commonAnnotations: mergeValues(
      content.commonAnnotations,
      at(options, 'commonAnnotationsEnvsubst') ? mapStrings(annotations, substituted) : annotations,
    ),
    images: replaced('images', images),
    replicas: replaced('replicas', replicas),
  };
}

function readDirectory(tree: Tree, folder: string, options: unknown, scope: Scope): Manifest[] {
  refuseOtherFields(options, 'recurse include exclude jsonnet', scope.place, 'source.directory.');
  const [include, exclude] = ['include', 'exclude'].map((key) => stringAt(options, key));
  const isChosen = (name: string): boolean =>
    /\.(?:ya?ml|json|jsonnet)$/.test(name) &&
    (!include || globOf(include, false).test(name)) &&
    !(exclude && globOf(exclude, false).test(name));
  const reader = new Reader(
    scope.warn,
    scope.context.memo.once('parsed', () => new Map()),
  );
  return (at(options, 'recurse') ? tree.filesBelow(folder) : tree.list(folder))
    .filter((file) => !statIfThere(file)!.isDirectory() && isChosen(relative(folder, file).replaceAll(sep, '/')))
    .flatMap((file) => {
      if (file.endsWith('.jsonnet')) throw unsupported(scope.place, `Jsonnet, such as ${basename(file)}`);
      const content = tree.read(file);
      scope.taken.add(followLinks(file));
      if (content.includes('+argocd:skip-file-rendering') || !decodeText(content, file).includes('apiVersion')) {
        return [];
      }
      const documents = [...reader.parse(content, tree.shown(file))];
      return reader.manifests(
        documents.map((one) => ({ ...one, value: named(one.value) })),
        tree.shown(file),
        true,
      );
    });
}

/** Argo CD creates a hook anew each time, so it may have only `generateName`. */
function named(value: unknown): unknown {
  const prefix = stringAt(value, 'metadata', 'generateName');
  if (!prefix || at(value, 'metadata', 'name')) return value;
  return mergeValues(value, { metadata: { name: prefix + STAND_IN } });
}
