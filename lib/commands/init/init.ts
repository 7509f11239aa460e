import { existsSync } from 'node:fs';
import { dirname, join, relative, sep } from 'node:path';
import { OpsynthError } from '../../base/errors';
import { createFiles } from '../../base/files';
import { inlineString, toYaml } from '../../base/yaml/write';
import { makeOperator } from '../../build/operator';
import { CONFIG_VERSION } from '../../config/file';
import type { Reporter } from '../../diagnostics/report';
import { InventedValueError } from '../../operator/checks/invented';
import type { OperatorOptions } from '../../operator/options/options';
import { warningsOf, type PlainOperator } from '../../operator/pipeline/plain-operator';
import type { Staged } from '../../operator/pipeline/rendering';
import type { CatalogSource } from '../../sources/catalog/source';
import type { ChartSource } from '../../sources/chart/source';
import { loadUnlocked } from '../../sources/load';

/** A source as the command line gives it. */
export type InitSource = string | (CatalogSource & { readonly catalog: string }) | ChartSource;

const INSTALLED_SCHEMA = 'node_modules/opsynth/opsynth.schema.json';

/** Writes a short opsynth.yaml for a source, once that is known to render. It never replaces a file. */
export async function init(
  file: string,
  source: InitSource,
  options: OperatorOptions,
  reporter: Reporter,
): Promise<void> {
  if (existsSync(file)) throw new OpsynthError(file, 'it exists already', 'edit it, or name another file with -c');
  const found = (await trySource(file, source, options, reporter)).context;
  const { namespace, scope, ...others } = options;
  const lines = [
    ...(existsSync(join(dirname(file), INSTALLED_SCHEMA))
      ? [`# yaml-language-server: $schema=./${INSTALLED_SCHEMA}`]
      : []),
    `apiVersion: ${CONFIG_VERSION}`,
    `name: ${inlineString(found.name)}`,
    ...sourceLines(source, dirname(file)),
    `${namespace ? '' : '# '}namespace: ${inlineString(found.namespace)}`,
    scope ? `scope: ${scope}` : `# scope: ${found.scope === 'cluster' ? 'namespaced' : 'cluster'}`,
    ...(Object.keys(others).length > 0 ? [toYaml(others).trimEnd()] : []),
    '# images: {registry: mirror.example.com}',
    '# podTemplate: {metadata: {annotations: {example.com/key: value}}}',
    '# outputs:',
    '#   helm: {}',
    '#   olm: {imageRepository: example.com/bundles}',
  ];
  createFiles(new Map([[file, `${lines.join('\n')}\n`]]));
}

/** Fails if the source does not render, and reports its warnings. `file` is about to be written, and will hold the options. */
export async function trySource(
  file: string,
  source: InitSource,
  options: OperatorOptions,
  reporter: Reporter,
): Promise<Staged> {
  const operator = await loadOperator(source, options);
  try {
    reporter.relay(warningsOf(operator));
  } catch (error) {
    // The remedies for this one are options in that file.
    if (!(error instanceof InventedValueError)) throw error;
    reporter.note(`The build will stop until ${file} settles this: ${error.message}`);
  }
  return operator.base;
}

async function loadOperator(source: InitSource, options: OperatorOptions): Promise<PlainOperator> {
  if (source === '-') {
    throw new OpsynthError(
      'stdin',
      'a project must be able to read its source again',
      'save it to a file, and name that',
    );
  }
  return makeOperator(await loadUnlocked(source, { namespace: options.namespace }), options);
}

function sourceLines(source: InitSource, folder: string): string[] {
  if (typeof source === 'string') return [`source: ${spelled(source, folder)}`];
  if ('chart' in source) {
    const { chart, valuesFiles = [], ...settings } = source;
    return [
      'source:',
      `  chart: ${source.repo === undefined ? spelled(chart, folder) : inlineString(chart)}`,
      ...Object.entries(settings).map(([key, value]) => `  ${key}: ${inlineString(String(value))}`),
      ...(valuesFiles.length > 0
        ? ['  valuesFiles:', ...valuesFiles.map((file) => `  - ${spelled(file, folder)}`)]
        : []),
      '  # values: {replicaCount: 2}',
    ];
  }
  const { catalog, ...choice } = source;
  const rest = toYaml(choice).trimEnd().replace(/^/gm, '  ');
  return ['source:', `  catalog: ${spelled(catalog, folder)}`, rest, '  # version: "~1.4"'];
}

/** A path as it is reached from `folder`. An image or a URL stays as it is. */
export function fromFolder(folder: string, location: string): string {
  if (location.includes('://')) return location;
  const way = relative(folder, location).split(sep).join('/');
  return /^\.\.?(\/|$)/.test(way) ? way : `./${way}`;
}

/** A path or an image as YAML. */
function spelled(location: string, folder: string): string {
  const path = fromFolder(folder, location);
  return /^\.\.?\/[\w./-]*$/.test(path) ? path : inlineString(path);
}
