/**
 * Builds a kustomization as a controller does, with its changes to the top file. kustomize gets a copy that holds only files of the
 * repository and names no plugin and no address, so it runs nothing and downloads nothing.
 */
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, isAbsolute, join, relative, sep } from 'node:path';
import { OpsynthError } from '../../base/errors';
import { followLinks } from '../../base/files';
import { sha256 } from '../../base/hash';
import { at, isObject, listAt, stringAt, stringsAt, unique, type JsonObject } from '../../base/json';
import { remembered } from '../../base/remember';
import { inScratch, run } from '../../base/run';
import { decodeText, lineAt } from '../../base/text';
import { parseYaml } from '../../base/yaml/read';
import { toYaml, toYamlStream } from '../../base/yaml/write';
import { annotate, annotationOf, edited, withOrigin, type Manifest } from '../../kube/object/manifest';
import { Cache, cacheDir } from '../../registry/cache';
import { Downloads } from '../chart/subcharts';
import { builder, chartsOfKustomization, kustomizationIn, readBuilt } from '../kustomize/kustomize';
import { inReleaseNamespaces, renderEntry } from '../kustomize/with-charts';
import { isChartFolder, isFolder, Reader } from '../local/files';
import { openLocalChart } from './charts';
import { refuseOtherFields, unsupported, type Scope } from './scope';
import type { Tree } from './tree';

const FIELDS = `apiVersion kind metadata openapi namePrefix nameSuffix namespace commonLabels labels commonAnnotations
  patchesStrategicMerge patchesJson6902 patches images imageTags replacements replicas vars sortOptions resources components crds bases
  configMapGenerator secretGenerator generatorOptions configurations generators transformers validators buildMetadata helmGlobals`;
/** kustomize takes a key in any case. */
const FILE_KEY = /^(?:paths?|files|envs?|crds|configurations|patchesStrategicMerge|targetFilePath)$/iu;
const HOLDS_FILE_KEYS = /^(?:openapi|patches|patchesJson6902|replacements|configMapGenerator|secretGenerator)$/iu;
const REMOTE = /^(?:[a-z][\w+.-]+:|github\.com\/|[\w.-]+@[\w.-]+[:/])/i;
const ORIGIN = 'config.kubernetes.io/origin';
const CHART_OBJECTS = '.helm-charts.yaml';

export interface Build {
  /** Gives the top kustomization its final content. A folder that has none starts from an empty one. */
  readonly edit?: (kustomization: JsonObject) => JsonObject;
  /** Changes the text of each object that was built. */
  readonly rewrite?: (text: string) => string;
  readonly allowsCharts?: boolean;
}

/** The files that kustomize gets, by their paths from the top of the repository. */
class Copy {
  public readonly files = new Map<string, Buffer | string>();
  public readonly remote: string[] = [];
  /** All that decides what becomes of a base's objects. */
  public readonly shaping: unknown[] = [];
  public hasCharts = false;

  constructor(
    private readonly tree: Tree,
    private readonly scope: Scope,
    private readonly allowsCharts: boolean,
  ) {}

  public addFolder(folder: string, edit: Build['edit']): void {
    const own = kustomizationIn(folder);
    const file = own && this.tree.has(own) ? own : edit && join(folder, 'kustomization.yaml');
    if (!file) throw new OpsynthError(this.tree.shown(folder), 'this folder has no kustomization', 'add one');
    const [name, place] = [this.tree.nameOf(file), this.tree.shown(file)];
    if (this.files.has(name)) return;
    this.files.set(name, '');
    const [written = {}] = file === own ? this.parse(this.tree.read(file), place) : [];
    const { helmCharts, helmGlobals: _globals, ...content } = edit ? edit(written) : written;
    refuseOtherFields(content, FIELDS, place, '');
    if (helmCharts && !this.allowsCharts) throw unsupported(place, "'helmCharts' under Flux, which refuses it");
    this.hasCharts ||= Boolean(helmCharts);
    const result = this.withFiles(content, folder) as JsonObject;
    for (const key of ['generators', 'transformers', 'validators']) {
      result[key] = stringsAt(content, key).map((entry) => this.builtInPlugins(entry, folder));
    }
    result.components = stringsAt(content, 'components').map((entry) => this.add(entry, folder));
    this.shaping.push({ ...result, resources: null, bases: null }, helmCharts);
    const entries = [...stringsAt(content, 'resources'), ...stringsAt(content, 'bases')];
    this.remote.push(...entries.filter((entry) => REMOTE.test(entry)));
    const resources = entries.filter((entry) => !REMOTE.test(entry)).map((entry) => this.add(entry, folder, true));
    if (listAt(helmCharts).length > 0) resources.push(CHART_OBJECTS);
    this.files.set(name, toYaml({ ...result, bases: [], resources }));
  }

  private parse(content: Buffer, place: string): JsonObject[] {
    return [...parseYaml(decodeText(content, place), place)].map(({ value }) => value).filter(isObject);
  }

  private locate(entry: string, folder: string): string {
    if (REMOTE.test(entry)) throw unsupported(this.tree.shown(folder), `what is downloaded from ${entry}`);
    return this.tree.require(isAbsolute(entry) ? entry : join(folder, entry));
  }

  /** Copies what an entry names, and gives the entry for the copy. */
  private add(entry: string, folder: string, isResource = false): string {
    const found = this.locate(entry, folder);
    const path = isFolder(found) ? followLinks(found) : found;
    if (isFolder(path)) {
      this.addFolder(path, undefined);
    } else {
      const content = this.tree.read(path);
      this.files.set(this.tree.nameOf(path), content);
      this.scope.taken.add(followLinks(path));
      if (!isResource) this.shaping.push(sha256(content));
    }
    return `./${relative(folder, path).replaceAll(sep, '/')}`;
  }

  /** kustomize takes inline text that it cannot parse for a path, so the copy has none. */
  private addText(text: string, folder: string): string {
    const name = `.inline-${sha256(text)}.yaml`;
    this.files.set(this.tree.nameOf(join(folder, name)), text);
    return `./${name}`;
  }

  private withFiles(value: unknown, folder: string): unknown {
    if (Array.isArray(value)) return value.map((item) => this.withFiles(item, folder));
    if (!isObject(value)) return value;
    const copied = (item: unknown, key: string): unknown => {
      if (Array.isArray(item)) return item.map((one) => copied(one, key));
      if (typeof item !== 'string' || item === '') return item;
      if (isInline(item)) return this.addText(item, folder);
      const [, name = '', path = item] = (/^files$/iu.test(key) && /^([^=]*=)(.*)$/.exec(item)) || [];
      return name + this.add(path, folder);
    };
    return Object.fromEntries(
      Object.entries(value).map(([key, item]) => [
        key,
        FILE_KEY.test(key) ? copied(item, key) : HOLDS_FILE_KEYS.test(key) ? this.withFiles(item, folder) : item,
      ]),
    );
  }

  private builtInPlugins(entry: string, folder: string): string {
    const path = isInline(entry) ? undefined : this.locate(entry, folder);
    const place = this.tree.shown(path ?? folder);
    if (path && isFolder(path)) throw unsupported(place, 'a folder of kustomize plugins');
    const configs = this.parse(path ? this.tree.read(path) : Buffer.from(entry), place);
    const plugin = configs.find(({ apiVersion, kind }) => apiVersion !== 'builtin' || /helm|list$/i.test(String(kind)));
    if (plugin) throw unsupported(place, `the kustomize plugin ${String(plugin.kind)}, since it runs no program`);
    return this.addText(toYamlStream(configs.map((config) => this.withFiles(config, folder) as JsonObject)), folder);
  }
}

function isInline(entry: string): boolean {
  return /^\s*\{|\n/.test(entry.trimEnd());
}

export async function buildFolder(tree: Tree, given: string, scope: Scope, build: Build): Promise<Manifest[]> {
  const folder = followLinks(given);
  const copy = new Copy(tree, scope, build.allowsCharts ?? false);
  let keepsOrigins = false;
  copy.addFolder(folder, (written) => {
    const content = build.edit?.(written) ?? written;
    keepsOrigins = stringsAt(content, 'buildMetadata').includes('originAnnotations');
    return { ...content, buildMetadata: unique([...stringsAt(content, 'buildMetadata'), 'originAnnotations']) };
  });
  for (const address of copy.remote) {
    scope.remote.set(address, sha256(toYaml({ shaping: copy.shaping.map((one) => one ?? null) })));
  }
  for (const entry of copy.hasCharts ? chartsOfKustomization(folder) : []) {
    const own = join(entry.home, stringAt(entry.entry, 'name') ?? '');
    const files = [stringAt(entry.entry, 'valuesFile') ?? [], stringsAt(entry.entry, 'additionalValuesFiles')].flat();
    if (files.some((file) => REMOTE.test(file))) throw unsupported(tree.shown(entry.file), 'values from an address');
    for (const chart of [own, join(`${own}-${String(entry.entry.version)}`, relative(entry.home, own))]) {
      if (isChartFolder(chart)) openLocalChart(tree, chart, scope);
    }
    const { objects, asks } = await renderEntry(entry, new Downloads([], scope.context), scope.warn);
    const name = tree.nameOf(join(dirname(entry.file), CHART_OBJECTS));
    copy.files.set(name, `${String(copy.files.get(name) ?? '')}\n---\n${toYamlStream(objects)}`);
    if (asks) scope.asks.push(asks);
  }
  const top = kustomizationIn(folder) ?? folder;
  const built = await runKustomize(copy.files, tree.nameOf(folder), tree.shown(top), scope, build.rewrite);
  return inReleaseNamespaces(built).map((object) => {
    const origin = annotationOf(object, ORIGIN) ?? '';
    const [note] = parseYaml(origin, tree.shown(top));
    const path = join(folder, stringAt(note?.value, 'path') ?? stringAt(note?.value, 'configuredIn') ?? '');
    const content = path.endsWith(CHART_OBJECTS) ? undefined : copy.files.get(tree.nameOf(path));
    const lines = Buffer.isBuffer(content) ? linesOf(content) : undefined;
    const line = lines?.get(`${object.kind}/${object.metadata.name}`) ?? lines?.get(object.kind) ?? 1;
    const file = content !== undefined && tree.has(path) ? path : top;
    scope.taken.add(followLinks(file));
    const plain = keepsOrigins ? object : edited(object, (one) => annotate(one, ORIGIN, undefined));
    return withOrigin(plain, { file: tree.shown(file), line });
  });
}

/** Where each `Kind/name` starts in a file, and the first of each kind. */
const linesOf = remembered((content: Buffer): Map<string, number> => {
  const lines = new Map<string, number>();
  let line = 1;
  for (const text of String(content).split(/^(?=---)/m)) {
    const kind = /^kind: *["']?(\w+)/m.exec(text)?.[1] ?? '';
    const name = /^metadata:\s*(?:\n.*)*?\n {1,4}name: *(?:&\S+ +)?["']?([^\s"']+)/m.exec(text)?.[1];
    const first = line + lineAt(text, Math.max(0, text.search(/^\w/m))) - 1;
    for (const key of [kind, `${kind}/${name}`]) if (!lines.has(key)) lines.set(key, first);
    line += lineAt(text, text.length) - 1;
  }
  return lines;
});

/** Applies a kustomization that names no file to some objects. */
export function kustomized(objects: readonly Manifest[], content: JsonObject, scope: Scope): Promise<Manifest[]> {
  const files = new Map([
    ['objects.yaml', toYamlStream(objects)],
    ['kustomization.yaml', toYaml({ ...content, resources: ['objects.yaml'] })],
  ]);
  return runKustomize(files, '.', scope.place, scope);
}

async function runKustomize(
  files: ReadonlyMap<string, Buffer | string>,
  folder: string,
  place: string,
  { context: { memo }, warn }: Scope,
  rewrite?: Build['rewrite'],
): Promise<Manifest[]> {
  const [program, verb] = builder(place);
  const version = await memo.once('kustomize version', () =>
    run(program, program === 'kubectl' ? ['version', '--client'] : ['version']),
  );
  const digests = [...files].map(([name, content]) => [name, sha256(content)]);
  const inputs = JSON.stringify([program, String(version.stdout), folder, digests]);
  const outcome = await memo.once(inputs, async () => {
    const cache = new Cache(cacheDir());
    const kept = cache.readResult(inputs);
    if (kept) return { end: 'done' as const, stdout: kept, stderr: '' };
    const write = (scratch: string): void => {
      for (const [name, content] of files) {
        mkdirSync(dirname(join(scratch, name)), { recursive: true });
        writeFileSync(join(scratch, name), content);
      }
    };
    return inScratch(write, async (scratch) => {
      const ran = await run(program, [verb, join(scratch, folder), '--load-restrictor=LoadRestrictionsNone']);
      if (ran.end === 'done') cache.keepResult(inputs, ran.stdout);
      return { ...ran, stderr: ran.stderr.replaceAll(scratch + sep, '') };
    });
  });
  const documents = rewrite && String(outcome.stdout).split(/^(?=---$)/m);
  const stdout = documents ? Buffer.from(documents.map(rewrite).join('')) : outcome.stdout;
  return readBuilt(
    { ...outcome, stdout },
    place,
    new Reader(
      warn,
      memo.once('parsed', () => new Map()),
    ),
  );
}

/** A list of a kustomization, with further items. */
export function extended(content: JsonObject, key: string, items: readonly unknown[]): JsonObject {
  return { ...content, [key]: [...listAt(content, key), ...items] };
}

/** The fields of a mapping that have one of these names and a value. */
export function picked(value: unknown, ...keys: string[]): JsonObject {
  return Object.fromEntries(keys.map((key) => [key, at(value, key)]).filter(([, item]) => item != null && item !== ''));
}
