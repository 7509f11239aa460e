/** Turns a finished draft into a chart's files. */
import { objectAt, type JsonObject } from '../../base/json';
import { toYaml } from '../../base/yaml/write';
import { HEADER } from '../../folder/layout';
import type { ChartDraft } from './draft';
import { notesOf, type Guide } from './guides';
import type { ChartFiles, Template } from './size/size';

export function toChartFiles(
  chart: ChartDraft,
  guide: Guide,
  readme: string,
  templates: readonly Template[],
): ChartFiles {
  const { values, helpers } = chart;
  const schema = values.toSchema();
  // A parent chart passes the first, and turns its subcharts on and off with the second.
  const global = opened(objectAt(schema, 'properties', 'global') ?? { type: 'object' });
  const properties = { ...(schema.properties as object), global, enabled: { type: 'boolean' } };
  const notes = notesOf(chart, guide);
  const files = new Map([
    ['Chart.yaml', HEADER + toYaml(guide.metadata)],
    ['values.yaml', `${HEADER}\n${values.toYaml() || '{}\n'}`],
    [
      'values.schema.json',
      `${JSON.stringify({ $schema: 'http://json-schema.org/draft-07/schema#', ...schema, properties }, null, 2)}\n`,
    ],
    ['README.md', readme],
    ['templates/NOTES.txt', notes],
    ['templates/_helpers.tpl', helpers.toFile() + guide.earlier.define],
  ]);
  return { metadata: guide.metadata, values: values.toJson(), files, templates, preamble: guide.earlier.call };
}

/** `global` also holds what a parent chart has for its other subcharts. Of a schema's parts, only values have a description. */
function opened(schema: JsonObject): JsonObject {
  if (schema.description || !schema.properties) return schema;
  const inner = Object.entries(schema.properties).map(([key, one]) => [key, opened(one as JsonObject)]);
  return { type: 'object', properties: Object.fromEntries(inner) };
}
