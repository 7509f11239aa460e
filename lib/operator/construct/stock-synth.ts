/**
 * Makes cdk8s' own synth write what operators render. cdk8s has no hook between building the tree and writing it, so
 * `toJson` is replaced on each chart that holds a part of an operator, and `synth` and `synthYaml` on its app.
 */
import { existsSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, dirname, join } from 'node:path';
import { ApiObject, App, Chart, Yaml, YamlOutputType } from 'cdk8s';
import { Construct, type IConstruct } from 'constructs';
import { OpsynthError, type Problem } from '../../base/errors';
import { at, clone, equal, groupBy, visitStrings, type JsonObject, type Path } from '../../base/json';
import { Report } from '../../diagnostics/report';
import { about } from '../../kube/object/about';
import { nameOf, type Manifest } from '../../kube/object/manifest';
import { parseDocuments } from '../../kube/object/read';
import { ManifestObject } from './manifest-object';

/** What a chart's file holds, and what is to be said of it. */
export type ChartContent = (chart: Chart) => {
  readonly objects: readonly Manifest[];
  readonly warnings: readonly Problem[];
};

const joined = new WeakSet<Chart | App>();

export function joinSynth(chart: Chart, contentOf: ChartContent): void {
  if (joined.has(chart)) return;
  joined.add(chart);
  const own = chart.toJson;
  chart.toJson = (): unknown[] => {
    const { objects } = contentOf(chart);
    // This validates the rest of the app, and finds the dependencies between charts.
    Chart.prototype.toJson.call(chart);
    if (own !== Chart.prototype.toJson) return showing(new Map([[chart, objects]]), () => own.call(chart));
    return objects.map(({ apiVersion, kind, metadata, ...rest }) => clone({ apiVersion, kind, metadata, ...rest }));
  };

  const app = App.of(chart);
  if (joined.has(app)) return;
  joined.add(app);
  const { synth, synthYaml } = app;
  const write = <T>(writer: () => T, type: YamlOutputType): T => {
    const charts = app.node.findAll().filter((one): one is Chart => Chart.isChart(one) && joined.has(one));
    const contents = new Map(charts.map((one) => [one, contentOf(one)]));
    const objects = new Map([...contents].map(([one, content]) => [one, content.objects]));
    const all = [...objects.values()].flat();
    all.forEach(requireFaithfulYaml);
    if (cdk8sFormat() === 'helm') all.forEach(requireNoTemplate);
    const inFolders = type === YamlOutputType.FOLDER_PER_CHART_FILE_PER_RESOURCE;
    if (type === YamlOutputType.FILE_PER_RESOURCE) requireOwnFiles(all);
    if (inFolders) objects.forEach(requireOwnFiles);
    // In this one layout, cdk8s collects a chart's objects without its toJson.
    if (inFolders) charts.forEach((one) => one.toJson());
    const report = new Report({ blocks: true });
    for (const { warnings } of contents.values()) report.relay(warnings);
    const [text, { refusal }] = [report.text(), report];
    if (text) process.stderr.write(text);
    if (refusal) {
      throw new OpsynthError(app.outdir, `nothing was written, since ${refusal.cause}`, refusal.remedy, 'stopped');
    }
    return inFolders ? showing(objects, writer) : writer();
  };
  app.synth = (): void => write(() => synth.call(app), app.yamlOutputType);
  app.synthYaml = (): string => write(() => synthYaml.call(app), YamlOutputType.FILE_PER_APP);
}

/** What `cdk8s synth` will do with the app's folder, where it takes every YAML file there for objects. Only the folder tells. */
export function cdk8sFormat(): 'stdout' | 'helm' | undefined {
  const { CDK8S_OUTDIR: folder, CDK8S_RECORD_CONSTRUCT_METADATA: isRunByCdk8s } = process.env;
  if (!folder || !isRunByCdk8s) return undefined;
  if (basename(folder) === 'templates' && existsSync(join(folder, '../Chart.yaml'))) return 'helm';
  return dirname(folder) === tmpdir() && basename(folder).startsWith('cdk8s-') ? 'stdout' : undefined;
}

function requireNoTemplate(object: Manifest): void {
  visitStrings(object, (text, path) => {
    if (!text.includes('{{')) return;
    throw new OpsynthError(
      about(object, path),
      "it holds '{{', which Helm would run as a template in the chart of 'cdk8s synth --format helm'",
      "write the chart with writeOutputs and its option 'helm: {}', which keeps such text as it is",
    );
  });
}

/** Runs `read` while each chart seems to hold these objects, and no construct but the charts below it. */
function showing<T>(contents: ReadonlyMap<Chart, readonly Manifest[]>, read: () => T): T {
  const shown = [...contents].map(([chart, objects]) => {
    const below = chart.node.findAll().filter((one) => one !== chart && Chart.isChart(one));
    const holder = new Construct(chart, 'Rendered#');
    chart.node.tryRemoveChild(holder.node.id);
    const made: ApiObject[] = objects.map((object, index) => new ManifestObject(holder, String(index), object));
    const children: IConstruct[] = [...made, ...below.filter(({ node }) => Chart.of(node.scope!) === chart)];
    return { node: chart.node, children };
  });
  for (const { node, children } of shown) {
    Object.defineProperty(node, 'children', { value: children, configurable: true });
  }
  try {
    return read();
  } finally {
    for (const { node } of shown) Reflect.deleteProperty(node, 'children');
  }
}

/** cdk8s leaves some text unquoted that kubectl takes for a number or a merge, and cannot write control characters. */
function requireFaithfulYaml(object: Manifest): void {
  if (survives(object)) return;
  throw new OpsynthError(
    about(object, pathOfFault(object)),
    "cdk8s' YAML writer would change this value, so that kubectl reads another",
    'end the app with writeOutputs(operator, { outdir: app.outdir }) in place of app.synth()',
  );
}

/** cdk8s writes these characters, and a tab at the start of a block, as they are. Our reader takes them, and kubectl's does not. */
const UNREADABLE = /[\x7F-\x9F\u2028\u2029\p{Cs}]|^\n*\t.*\n/u;

function survives(value: JsonObject): boolean {
  let isReadable = true;
  visitStrings(
    value,
    (text, path) => void (isReadable &&= !UNREADABLE.test(text) && !UNREADABLE.test(String(path.at(-1)))),
  );
  if (!isReadable) return false;
  try {
    return equal([...parseDocuments(Yaml.stringify(value), 'cdk8s')][0]?.value, clone(value));
  } catch (error) {
    if (error instanceof OpsynthError) return false;
    throw error;
  }
}

function pathOfFault(value: unknown): Path {
  if (typeof value !== 'object' || value === null) return [];
  const key = Object.keys(value).find((one) => !survives({ [one]: (value as Record<string, unknown>)[one] }));
  if (key === undefined) return [];
  const step = Array.isArray(value) ? Number(key) : key;
  return [step, ...pathOfFault(at(value, step))];
}

/** cdk8s names a file by kind and name alone, and a later one replaces an earlier one. */
function requireOwnFiles(objects: readonly Manifest[]): void {
  for (const [first, ...others] of groupBy(objects, ({ kind, metadata }) => `${kind}.${metadata.name}`).values()) {
    const other = others.find((one) => !equal(one, first));
    if (!other) continue;
    throw new OpsynthError(
      about(other),
      `cdk8s would write it to the same file as ${nameOf(first!)}, so one of them would be lost`,
      "leave the app's 'yamlOutputType' at one file for each chart",
    );
  }
}
