/** Any string in a source object or in a value comes out of Helm unchanged. */
import fc from 'fast-check';
import { newOperator } from '../../support/operators';
import { chartsOf, describeHelm, expectSameObjects, helmOk, HELMS, THOROUGH, valuesFile } from './support';

const TRAPS = [
  '{{',
  '}}',
  '{',
  '{{{',
  '{{ .Values }}',
  '{{- end -}}',
  '{{/*',
  '*/}}',
  '`',
  '"',
  "'",
  '\\',
  '%s',
  '$',
  '${x}',
  '<no value>',
  '<no ',
  '.Release.Time',
  '<<',
  '&a',
  '*a',
  '!b',
  '---',
  '...',
  '\n---\n',
  '\n',
  '\n\n',
  '\r\n',
  '\t',
  ' ',
  '  ',
  ': ',
  ' #',
  '- ',
  '? ',
  '|',
  '>',
  ',',
  '~',
  'null',
  'yes',
  'No',
  'on',
  'y',
  'true',
  '=',
  '0o14',
  '014',
  '0x1F',
  '0b1',
  '1e3',
  '1_000',
  '1000000',
  '1.10',
  '.inf',
  '.5',
  '12:30',
  '2001-01-01',
  '9223372036854775807',
  '__proto__',
  'Error',
  '\0',
  '\x1B',
  '\x7F',
  '\x85',
  '\x9F',
  '\xA0',
  '\u2003',
  '\u2028',
  '\u2029',
  '\u3000',
  '\uFEFF',
  '\uFFFD',
  '\uFFFE',
  '\uFFFF',
  '😀',
  'é',
  'opsynth0mark0x',
  'word '.repeat(30),
];
const text = fc
  .array(
    fc.oneof(
      { weight: 4, arbitrary: fc.constantFrom(...TRAPS) },
      { weight: 1, arbitrary: fc.string({ unit: 'binary', maxLength: 4 }) },
    ),
    { maxLength: 5 },
  )
  .map((parts) => parts.join(''));

/** Helm takes a tenth of a second to start, so each run carries many strings: every trap alone, and random mixtures. */
function sample(seed: number, count: number) {
  return [...new Set([...TRAPS, ...TRAPS.map((trap) => `a\nb${trap}`), ...fc.sample(text, { seed, numRuns: count })])];
}

function deployment(name: string, container = {}, pod = {}, annotations?: object) {
  const labels = { app: name };
  return {
    apiVersion: 'apps/v1',
    kind: 'Deployment',
    metadata: { name, namespace: 'home' },
    spec: {
      selector: { matchLabels: labels },
      template: {
        metadata: { labels, annotations },
        spec: { containers: [{ name: 'main', image: 'example.com/a:1', ...container }], ...pod },
      },
    },
  };
}

function crd(index: number, description: string) {
  const schema = {
    openAPIV3Schema: { type: 'object', description, properties: { [description]: { type: 'string' } } },
  };
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `k${index}s.example.com`, annotations: { note: description } },
    spec: {
      group: 'example.com',
      scope: 'Namespaced',
      names: { kind: `K${index}`, plural: `k${index}s` },
      versions: [{ name: 'v1', schema, zLast: description }],
    },
  };
}

describeHelm('text', () => {
  test.each(THOROUGH ? [1, 2] : [1])('in source objects is unchanged (seed %i)', (seed) => {
    const strings = sample(seed, 250);
    const objects = [
      deployment('manager'),
      ...strings.flatMap((one, index) => [
        crd(index, one),
        // The string ends the file, is a key, and stands on both sides of the namespace.
        {
          apiVersion: 'other.example.com/v1',
          kind: 'Thing',
          metadata: { name: `t${index}`, namespace: 'home' },
          spec: { [one]: [[one]], near: `${one} a.home.svc ${one}`, zLast: one },
        },
        deployment(
          `d${index}`,
          {
            args: [one],
            env: [{ name: 'A', value: one }],
            securityContext: { seLinuxOptions: { user: one } },
            imagePullPolicy: one,
          },
          {
            nodeSelector: { [one]: one },
            tolerations: [{ value: one }],
            priorityClassName: one,
            volumes: [{ name: 'v', zLast: one }],
          },
          { [one]: one, ...(index % 2 === seed % 2 && { many1: one, many2: 'b', many3: 'c' }) },
        ),
      ]),
    ];
    const props = { objects, name: 'texts', version: '1.0.0', primaryDeployment: 'manager' };
    const { template, charts } = chartsOf(newOperator(props));
    const built = newOperator({ ...props, namespace: 'elsewhere' }).render().objects;
    for (const version of HELMS) expectSameObjects(template(version, 'elsewhere'), built, 'elsewhere');
    helmOk(HELMS[seed % 2], ['lint', '--strict', ...charts.map(({ path }) => path)]);
  });

  test.each(THOROUGH ? [3, 4] : [3])('in values is unchanged (seed %i)', (seed) => {
    const strings = sample(seed, 250).filter(Boolean);
    const objects = [
      deployment('manager'),
      ...strings.map((_one, index) => deployment(`d${index}`, { env: [{ name: 'OWN', value: 'own' }] })),
    ];
    const { template } = chartsOf(
      newOperator({ objects, name: 'texts', version: '1.0.0', primaryDeployment: 'manager' }),
    );
    const valuesFor = (one: string) => ({
      image: { repository: one, tag: one },
      extraArgs: [one],
      extraEnv: [{ name: 'A', value: one }],
      podAnnotations: { [one]: one },
      podLabels: { a: one },
      nodeSelector: { a: one },
      tolerations: [{ value: one }],
      affinity: { [one]: { a: [one] } },
      priorityClassName: one,
      volumes: [{ name: 'v', zLast: one }],
    });
    const file = valuesFile({
      deployments: Object.fromEntries(strings.map((one, index) => [`d${index}`, valuesFor(one)])),
    });
    for (const version of HELMS) {
      const pods = new Map(
        template(version, 'home', `--values=${file}`).map(({ metadata, spec }) => [metadata.name, spec.template]),
      );
      strings.forEach((one, index) => {
        const { nodeSelector, tolerations, affinity, priorityClassName, volumes, podAnnotations } = valuesFor(one);
        const container = {
          name: 'main',
          image: `${one}:${one}`,
          args: [one],
          env: [
            { name: 'OWN', value: 'own' },
            { name: 'A', value: one },
          ],
        };
        expect(pods.get(`d${index}`)).toEqual({
          metadata: { labels: { app: `d${index}`, a: one }, annotations: podAnnotations },
          spec: { containers: [container], nodeSelector, tolerations, affinity, priorityClassName, volumes },
        });
      });
    }
  });
});
