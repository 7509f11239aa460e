import { readFileSync } from 'node:fs';
import { porterCrds } from '../../lib/porter/crds';
import { corpus, describeCorpus } from '../support/corpus';
import { objectsOf } from '../support/operators';

/** Without descriptions, and without the list type that every list has by default. */
function structureOf(value: any): any {
  if (Array.isArray(value)) return value.map(structureOf);
  if (typeof value !== 'object') return value;
  const kept = Object.entries(value).filter(
    ([key, item]) =>
      !(key === 'description' && typeof item === 'string') && !(key === 'x-kubernetes-list-type' && item === 'atomic'),
  );
  return Object.fromEntries(
    kept.map(([key, item]: [string, any]) => [key, key === 'required' ? item.toSorted() : structureOf(item)]),
  );
}

function sentencesOf(crds: any[]) {
  const texts = [];
  JSON.stringify(
    crds,
    (key, value) => (key === 'description' && typeof value === 'string' && texts.push(value), value),
  );
  return texts.map((text) => text.toLowerCase().match(/\w+/g));
}

test('there are seven namespaced kinds, each with a status subresource', () => {
  const crds: any[] = porterCrds();
  expect(crds.map(({ spec }) => spec.names.plural)).toEqual([
    'agentactions',
    'agentconfigs',
    'credentialsets',
    'installations',
    'installationoutputs',
    'parametersets',
    'porterconfigs',
  ]);
  for (const { spec } of crds) {
    expect(spec).toMatchObject({
      group: 'getporter.org',
      scope: 'Namespaced',
      versions: [{ name: 'v1', subresources: { status: {} } }],
    });
  }
});

describeCorpus()("against upstream's CRDs", () => {
  const upstream = () =>
    objectsOf(readFileSync(corpus('manifests/porter-upstream.yaml'), 'utf8')).filter(
      ({ kind }) => kind === 'CustomResourceDefinition',
    );
  const specs = (crds: any[]) =>
    Object.fromEntries(crds.map(({ metadata, spec }) => [metadata.name, structureOf(spec)]));

  test('names, fields, types, limits, required fields, defaults, columns and subresources are the same', () => {
    const ours = specs(porterCrds());
    // The one difference: upstream drops the labels and annotations of an ephemeral volume's claim, and we keep them.
    const { volumes } =
      ours['agentactions.getporter.org'].versions[0].schema.openAPIV3Schema.properties.spec.properties;
    const { metadata } = volumes.items.properties.ephemeral.properties.volumeClaimTemplate.properties;
    expect(metadata.properties).toHaveProperty('labels');
    delete metadata.properties;
    expect(ours).toEqual(specs(upstream()));
  });

  test('no description shares six words in a row with theirs', () => {
    const runs = (crds: any[]) =>
      sentencesOf(crds).flatMap((words) =>
        words.slice(5).map((_word, index) => words.slice(index, index + 6).join(' ')),
      );
    const theirs = new Set(runs(upstream()));
    expect(runs(porterCrds()).length).toBeGreaterThan(100);
    expect(runs(porterCrds()).filter((words) => theirs.has(words))).toEqual([]);
  });
});
