/** The custom resources that a console offers as a start. */
import { atOption, OpsynthError } from '../../../base/errors';
import { clone, isObject, stringAt, unique, type JsonObject } from '../../../base/json';
import { listed } from '../../../base/words';
import type { Warn } from '../../../diagnostics/warning';
import { groupKindOf, type Manifest } from '../../../kube/object/manifest';
import { apisOf, exampleOf } from './apis';
import type { BundleContents } from './contents';
import { withoutGitOps } from './draft';
import { aboutCsv } from './listing-fields';

/** Examples by `group/kind`: those given, else those of `csv`, else the install's own custom resources or one made from the schema. */
export function chooseExamples(
  { rendering, crds, apiServices }: BundleContents,
  given: readonly JsonObject[] | undefined,
  csv: JsonObject | undefined,
  warn: Warn,
): Map<string, JsonObject[]> {
  const apis = [...crds.flatMap(apisOf), ...apiServices].map(
    ({ group, version, kind }) => `${String(group)}/${String(version)} ${String(kind)}`,
  );
  const owned = new Set(apis);
  const apiOf = ({ apiVersion, kind }: JsonObject): string => `${String(apiVersion)} ${String(kind)}`;
  const stray = given?.find((example) => !owned.has(apiOf(example)));
  if (stray) {
    throw new OpsynthError(
      atOption('outputs', 'olm', 'examples'),
      `the bundle serves no '${apiOf(stray)}'`,
      `give each example an apiVersion and kind among ${listed(apis, 4) || 'its CRDs'}`,
    );
  }
  const published = given ? [] : publishedExamples(csv, warn);
  const dropped = unique(published.map(apiOf).filter((api) => !owned.has(api)));
  if (dropped.length > 0) {
    warn({
      id: 'olm-example-dropped',
      ...aboutCsv(csv),
      cause: `its examples of ${listed(dropped, 4)} are left out, because the bundle does not own that API`,
      remedy: "to choose the examples yourself, set 'outputs.olm.examples'",
    });
  }
  const examples = new Map<string, JsonObject[]>();
  const keyOf = (example: JsonObject): string => groupKindOf(example as Manifest);
  const add = (example: JsonObject): unknown =>
    examples.set(keyOf(example), [...(examples.get(keyOf(example)) ?? []), example]);
  for (const example of given ?? published) if (owned.has(apiOf(example))) add(example);
  if (given ?? examples.size > 0) return examples;
  const instances = rendering.objects.filter((object) => owned.has(apiOf(object))).map(withoutGitOps);
  for (const example of [
    ...instances.map((one) => clone({ ...one, metadata: { name: one.metadata.name } })),
    ...crds.map(exampleOf),
  ]) {
    if (!examples.has(keyOf(example))) add(example);
  }
  return examples;
}

function publishedExamples(csv: JsonObject | undefined, warn: Warn): JsonObject[] {
  const text = stringAt(csv, 'metadata', 'annotations', 'alm-examples')?.trim() || '[]';
  try {
    return [JSON.parse(text) as unknown].flat().filter(isObject);
  } catch {
    warn({
      id: 'olm-example-dropped',
      ...aboutCsv(csv),
      cause: 'its annotation alm-examples is not valid JSON, so the examples are left out',
      remedy: "set 'outputs.olm.examples'",
    });
    return [];
  }
}
