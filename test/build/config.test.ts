import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { OpsynthError } from '../../lib/base/errors';
import { toYamlStream } from '../../lib/base/yaml/write';
import { loadSource } from '../../lib/build/load-source';
import { checkConfig, parseDocument } from '../../lib/config/file';
import { parseManifests } from '../../lib/kube/object/read';
import { scratch } from '../support/files';
import { newOperator, WIDGET } from '../support/operators';
import { ROOT, runOk, runsOf } from '../support/tools';

function parse(text) {
  const { value, document } = parseDocument(text, 'opsynth.yaml');
  return checkConfig(value, document);
}

const FULL = `apiVersion: opsynth/v1
name: widget-operator
version: 1.4.0
source: ./install.yaml
namespace: widgets
scope: namespaced
keepClusterRules: false
watch:
  namespaces: [team-a]
  env: WATCH_NAMESPACE
primaryDeployment: widget-controller
podTemplate:
  metadata:
    annotations: {k8s.v1.cni.cncf.io/networks: storage-net}
  spec: {containers: [{name: manager, env: [{name: A, value: b}]}]}
deployments:
  widget-controller: {replicas: 2, podTemplate: {}}
images: {registry: mirror.example.com}
grpcServer: {image: "example.com/widget-api:1.4.0", port: 3001, placement: sidecar}
certificates: cert-manager
crds: {include: ["*.example.com"], descriptions: true}
outputs:
  helm: {}
  olm: {channels: [stable], imageRepository: example.com/bundles, previous: ./released-catalog}
`;

test('every key of the first format opens', () => {
  expect(Object.keys(parse(FULL))).toHaveLength(16);
});

test('what YAML reads as another type is taken as it was meant', () => {
  const config = parse(
    'source: 2024\nnamespace: 0123\nversion: 1.10\nname: no\nscope:\nwatch: {namespaces: team-a}\ngrpcServer: {image: a, port: "3001"}\noutputs:\n  helm:\n',
  );

  expect(config).toEqual({
    source: '2024',
    namespace: '0123',
    version: '1.10',
    name: 'no',
    watch: { namespaces: ['team-a'] },
    grpcServer: { image: 'a', port: 3001 },
    outputs: { helm: {} },
  });
});

test.each([
  { text: 'source: a\nnamspace: b', error: "opsynth.yaml:2: unknown key 'namspace'; did you mean 'namespace'?" },
  {
    text: 'source: a\nwatch:\n  # which\n  namespace: [b]',
    error: "opsynth.yaml:4: unknown key 'watch.namespace'; did you mean 'namespaces'?",
  },
  { text: 'source: a\n\nscope: all', error: "opsynth.yaml:3: 'scope' is 'all'; use one of cluster, namespaced" },
  { text: 'source: a\ngrpcServer: {port: 1}', error: "opsynth.yaml:2: 'grpcServer.image' is missing" },
  {
    text: 'source: a\nwatch:\n  namespaces:\n  - ok\n  - Not_OK',
    error: "opsynth.yaml:5: 'watch.namespaces[1]' is 'Not_OK'",
  },
  { text: 'source: a\nwatch: {env: A, proxy: true}', error: 'more than one of' },
  { text: 'namespace: a', error: "'source' is missing" },
  { text: '- source: a', error: 'the content is a list; give a mapping' },
  { text: 'apiVersion: opsynth/v2\nnewKey: 1', error: "does not read the format 'opsynth/v2'; upgrade opsynth" },
  { text: 'source: a\n---\nsource: b', error: 'opsynth.yaml:3: there is a second document' },
  { text: 'source: a\npodTemplate: {next: {}}', error: "unknown key 'podTemplate.next'" },
  { text: 'source: a\npodTemplate: [{}, {}]', error: "'podTemplate' is a list" },
  { text: '', error: 'the file is empty' },
])('refused: $error', ({ text, error }) => {
  expect(() => parse(text)).toThrow(error);
});

test('the generated schemas and the reference are what the code gives', () => {
  const out = scratch();

  runOk('npm', ['run', '--silent', 'schema', '--', out], { cwd: ROOT });

  for (const file of ['opsynth.schema.json', 'imports/schemas.ts', 'docs/reference.md']) {
    expect(readFileSync(join(ROOT, file), 'utf8')).toBe(readFileSync(join(out, file), 'utf8'));
  }
});

describe('seeded mutations give a result or a clear error, never a crash', () => {
  const pieces = fc.constantFrom(
    '',
    ' ',
    '\n',
    '\t',
    ':',
    ': ',
    '- ',
    '[',
    ']',
    '{',
    '}',
    '"',
    "'",
    '&a ',
    '*a',
    '<<: ',
    '!!int ',
    '|',
    '#',
    '---\n',
    '~',
    'null',
    '1e999',
    '-1',
    '[]',
    '{}',
    '[[]]',
    '[null]',
    'true',
    '__proto__',
    '\0',
    '? ',
  );
  const edits = fc.array(fc.record({ at: fc.nat(1_000_000), piece: pieces, whole: fc.boolean(), cut: fc.nat(6) }), {
    minLength: 1,
    maxLength: 3,
  });
  /** Replaces a few characters, or a whole value so that the file still parses. */
  const mutate = (original, changes) =>
    changes.reduce((text, { at, piece, whole, cut }) => {
      const values = [...text.matchAll(/(?<=: )(\[[^[\]\n]*\]|\{[^{}\n]*\}|[^,[\]{}\n]+)/g)];
      const [start, length] = whole
        ? [values[at % values.length].index, values[at % values.length][0].length]
        : [at % text.length, cut];
      return text.slice(0, start) + piece + text.slice(start + length);
    }, original);
  /** A program that refuses everything does not crash either, so the original and a share of its mutations must render. */
  const expectNoCrash = (original, runs, render) => {
    const numRuns = runsOf(runs);
    const expectDeployment = (yaml) => expect(yaml).toContain('\nkind: Deployment\n');
    const outcomes = { rendered: 0, refused: 0 };
    expectDeployment(render(original));
    fc.assert(
      fc.property(edits, (changes) => {
        try {
          expect(parseManifests(render(mutate(original, changes)), 'out.yaml')).not.toHaveLength(0);
          outcomes.rendered++;
        } catch (error) {
          if (!(error instanceof OpsynthError) || error.message.startsWith('out.yaml')) throw error;
          outcomes.refused++;
        }
      }),
      { seed: 1, numRuns },
    );
    expect(Math.min(outcomes.rendered, outcomes.refused)).toBeGreaterThan(numRuns / 40);
  };

  test('of opsynth.yaml', () => {
    const widget = loadSource(WIDGET);

    expectNoCrash(FULL, 800, (text) => {
      const { apiVersion, source, outputs, ...options } = parse(text);
      return toYamlStream(newOperator({ ...widget, ...options }).render().objects);
    });
  });

  test('of a manifest', () => {
    const props = {
      namespace: 'a',
      scope: 'namespaced',
      keepClusterRules: true,
      certificates: 'openshift',
      images: { registry: 'm.test' },
      crds: { descriptions: false },
    } as const;

    expectNoCrash(readFileSync(WIDGET, 'utf8'), 500, (text) =>
      toYamlStream(newOperator({ objects: parseManifests(text, 'in.yaml'), ...props }).render().objects),
    );
  });
});
