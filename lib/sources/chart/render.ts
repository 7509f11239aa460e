/** From a chart and its values to objects, with `helm template`. */
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { OpsynthError } from '../../base/errors';
import { at, isObject, stringAt, type JsonObject } from '../../base/json';
import { Used } from '../../base/limits';
import { remembered, type Memo } from '../../base/remember';
import { parseVersion } from '../../base/semver/version';
import { decodeText } from '../../base/text';
import { toYaml } from '../../base/yaml/write';
import type { Warn, Warning } from '../../diagnostics/warning';
import { identityOf, isCrd, isKind, withOrigin, type Manifest } from '../../kube/object/manifest';
import { fitName, toDnsLabel } from '../../kube/object/names';
import { collectManifests, lostValues, parseDocuments } from '../../kube/object/read';
import { HOOK } from '../../kube/ordering/hooks';
import { Resources } from '../../kube/schema/resources';
import { inferVersion } from '../../operator/pipeline/infer';
import { digestOf } from '../../registry/cache';
import type { LoadedSource } from '../source';
import { apiVersionsOf, kubeVersionOf } from './capabilities';
import type { Chart } from './chart';
import { render, type Renderer } from './helm';
import { isKnownPure } from './purity';
import type { ChartSource } from './source';
import { assemble, type Downloads } from './subcharts';
import { valuesOf, warnOfUnknownValues } from './values';

export interface RenderedSource {
  readonly source: LoadedSource;
  /** The version of Helm. */
  readonly helm: string;
}

export async function renderChart(root: Chart, spec: ChartSource, downloads: Downloads): Promise<RenderedSource> {
  const { baseDir, memo, namespace: asked } = downloads.context;
  const warnings: Warning[] = [];
  const warn: Warn = (warning) => void warnings.push(warning);
  const values = valuesOf(spec, baseDir);
  const { chart, enabled } = await assemble(root, values, downloads, warn);
  warnOfUnknownValues(chart, values, warn);
  const release = releaseNameOf(spec, chart);
  const name = toDnsLabel(release);
  const namespace = asked ?? fitName(`${name}-system`);
  const kubeVersion = kubeVersionOf(spec.kubeVersion);
  const apis = apiVersionsOf(kubeVersion, spec.apiVersions ?? [], crdsOf(enabled, memo));
  const flags = [
    '--include-crds',
    `--namespace=${namespace}`,
    `--kube-version=${kubeVersion}`,
    ...apis.map((api) => `--api-versions=${api}`),
  ];
  const valuesText = toYaml(values);
  const renderer: Renderer = {
    place: chart.place,
    inputs: { chart, settings: [release, valuesText, ...flags] },
    enabled,
    isPure: isKnownPure(enabled, values),
    prepare: (folder, write) => {
      write(chart, join(folder, 'chart'));
      writeFileSync(join(folder, 'values.yaml'), valuesText);
      return ['helm', 'template', release, join(folder, 'chart'), '--values', join(folder, 'values.yaml'), ...flags];
    },
    read: (printed, tell) => inNamespace(objectsOf(printed, chart.place, memo, tell), namespace),
    remedyFor: (said) =>
      said.includes('requires kubeVersion')
        ? "set 'kubeVersion' to your cluster's version"
        : "check the values against the chart's values.yaml and README",
  };
  const { objects, helm } = await render(renderer, memo, warn);
  if (objects.length === 0) {
    throw new OpsynthError(
      chart.place,
      'the chart gives no Kubernetes object with these values',
      'turn on what it should install',
    );
  }
  // The chart's own version is the last resort: it is often not the operator's.
  const fallback = objects.some((object) => isKind(object, 'Deployment') && inferVersion(object)) ? '' : chart.version;
  const version = [chart.appVersion ?? '', fallback].map((text) => text.replace(/^v/, '')).find(parseVersion);
  return {
    helm,
    source: { name, version, objects, warnings, sourceInfo: { namespace: asked, isChart: true } },
  };
}

function releaseNameOf({ releaseName }: ChartSource, chart: Chart): string {
  if (releaseName === undefined) return fitName(toDnsLabel(chart.name), 53) || 'release';
  if (/^[a-z0-9](?:[a-z0-9.-]{0,51}[a-z0-9])?$/.test(releaseName)) return releaseName;
  const remedy = "use at most 53 lower-case letters, digits, '-' and '.'";
  throw new OpsynthError('source.releaseName', `'${releaseName}' cannot be the name of a Helm release`, remedy);
}

/** `helm install` creates these before it renders, so templates that ask for their APIs find them. */
function crdsOf(charts: readonly Chart[], memo: Memo): Manifest[] {
  const files = charts.flatMap(({ place, files }) =>
    [...files].map(([path, content]) => ({ file: `${place}/${path}`, path, content })),
  );
  return files
    .filter(({ path }) => /^crds\/.*\.(?:ya?ml|json)$/i.test(path))
    .flatMap(({ file, content }) => parsed(asPrinted(content), file, memo, new Used()).objects)
    .filter(isCrd);
}

/** Helm prints each file of a crds folder with one more line end. */
const asPrinted = remembered((content: Buffer) => Buffer.concat([content, Buffer.from('\n')]));

/** The same bytes are parsed once. Each part is decoded alone, since a parsed string keeps the whole text that it was cut from in memory. */
function parsed(part: Buffer, file: string, memo: Memo, used: Used): { objects: Manifest[]; warnings: Warning[] } {
  return memo.once(`rendered ${digestOf(part)}`, () => {
    const documents = [...parseDocuments(decodeText(part, file), `${file} (as rendered)`, used)];
    const objects: Manifest[] = [];
    for (const { value } of documents) collectManifests(withHookName(value), { file, line: 1 }, objects);
    return { objects, warnings: documents.flatMap((document) => lostValues(document, `${file} (as rendered)`)) };
  });
}

/** Helm creates a hook anew each time, so it may have `generateName`. What is applied needs a name. */
function withHookName(value: unknown): unknown {
  const prefix = stringAt(value, 'metadata', 'generateName');
  if (!isObject(value) || !prefix || at(value, 'metadata', 'name') || !at(value, 'metadata', 'annotations', HOOK)) {
    return value;
  }
  const { generateName: _prefix, ...metadata } = value.metadata as JsonObject;
  return { ...value, metadata: { ...metadata, name: prefix.replace(/[-.]+$/, '') } };
}

/** Each object's origin is its template. A CRD that is both in crds/ and in a template is the template's, as after an install. */
function objectsOf(output: Buffer, place: string, memo: Memo, warn: Warn): Manifest[] {
  const [used, fromCrds, fromTemplates] = [new Used(), [] as Manifest[], [] as Manifest[]];
  for (const { path, part } of partsOf(output)) {
    const file = `${place}/${path}`;
    const { objects, warnings } = parsed(part, file, memo, used);
    warnings.forEach(warn);
    const into = /^(?:charts\/[^/]+\/)*crds\//.test(path) ? fromCrds : fromTemplates;
    for (const object of objects) into.push(withOrigin({ ...object }, { file, line: 1 }));
  }
  // Helm skips a CRD that exists already, so the first of several in crds folders counts.
  const seen = new Set(fromTemplates.map(identityOf));
  return [...fromCrds.filter((crd) => !seen.has(identityOf(crd)) && seen.add(identityOf(crd))), ...fromTemplates];
}

/** What Helm printed for each file of the chart. In Latin-1, a character's position is that of its byte. */
function partsOf(output: Buffer): { path: string; part: Buffer }[] {
  const heads = [...output.toString('latin1').matchAll(/^---\n# Source: [^/\n]+\/(.+)\n/gm)];
  return heads.map(({ 0: head, 1: path, index }, position) => ({
    path: Buffer.from(path!, 'latin1').toString(),
    part: output.subarray(index + head.length, heads[position + 1]?.index),
  }));
}

/** Helm puts an object that names no namespace into the release's. */
function inNamespace(objects: Manifest[], namespace: string): Manifest[] {
  const resources = new Resources(objects);
  for (const object of objects) {
    const isNamespaced = resources.isNamespaced(object) ?? !/^Cluster[A-Z]/.test(object.kind);
    if (isNamespaced && !object.metadata.namespace) object.metadata = { ...object.metadata, namespace };
  }
  return objects;
}
