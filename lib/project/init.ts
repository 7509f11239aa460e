import { existsSync, writeFileSync } from 'node:fs';
import { dirname, join, relative, sep } from 'node:path';
import { onFile, OpsynthError } from '../manifest/errors';
import { inlineString, toYaml } from '../manifest/write';
import type { OperatorOptions } from '../operator/options';
import type { Reporter } from '../outputs/output';
import { loadSource } from '../sources/load';
import { CONFIG_VERSION } from './config';
import { operatorOf } from './operator';

const INSTALLED_SCHEMA = 'node_modules/opsynth/opsynth.schema.json';

/** Writes a short opsynth.yaml for a source, once that is known to render. It never replaces a file. */
export function init(file: string, source: string, options: OperatorOptions, reporter: Reporter): void {
  if (existsSync(file)) throw new OpsynthError(file, 'it exists already', 'edit it, or name another file with -c');
  if (source === '-')
    throw new OpsynthError(
      'stdin',
      'a project must be able to read its source again',
      'save it to a file, and name that',
    );
  const operator = operatorOf(loadSource(source), options);
  operator.warnings.forEach(reporter.warn);
  const path = relative(dirname(file), source).split(sep).join('/');
  const spelled = source.includes('://') ? source : /^\.\.?(\/|$)/.test(path) ? path : `./${path}`;
  const { namespace, scope, ...others } = options;
  const lines = [
    ...(existsSync(join(dirname(file), INSTALLED_SCHEMA))
      ? [`# yaml-language-server: $schema=./${INSTALLED_SCHEMA}`]
      : []),
    `apiVersion: ${CONFIG_VERSION}`,
    `name: ${inlineString(operator.name)}`,
    `source: ${/^\.\.?\/[\w./-]*$/.test(spelled) ? spelled : inlineString(spelled)}`,
    `${namespace ? '' : '# '}namespace: ${inlineString(operator.namespace)}`,
    scope ? `scope: ${scope}` : `# scope: ${operator.scope === 'cluster' ? 'namespaced' : 'cluster'}`,
    ...(Object.keys(others).length > 0 ? [toYaml(others).trimEnd()] : []),
    '# images: {registry: mirror.example.com}',
    '# podTemplate: {metadata: {annotations: {example.com/key: value}}}',
    '# outputs: {helm: {}, olm: {}}',
  ];
  onFile(file, () => writeFileSync(file, `${lines.join('\n')}\n`, { flag: 'wx' }));
}
