import { chartOfFolder, chartsIn } from '../../../lib/sources/chart/chart';
import { isKnownPure } from '../../../lib/sources/chart/purity';
import { scratch } from '../../support/files';
import { describeWith, runOk, tool } from '../../support/tools';

const CHANCE = '{{ randAlpha 20 }}';
const MANY = Object.fromEntries([...'abcdefghijklmnopqrstuvwxyz'].map((key) => [key, key]));

type Row = [name: string, template: string, values?: Record<string, unknown>, files?: Record<string, string>];

/** A chart that prints the template's text in a ConfigMap. */
function chartWith([, template, values = {}, files = {}]: Row) {
  const all = {
    'Chart.yaml': 'apiVersion: v2\nname: kiln\nversion: 1.0.0\n',
    'templates/_text.tpl': `{{ define "text" }}${template}{{ end }}`,
    'templates/map.yaml':
      'apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata: {a: {{ include "text" . | quote }} }',
    ...files,
  };
  const folder = scratch(all);
  const chart = chartOfFolder(folder, 1 << 20);
  const render = () => runOk(tool('helm4'), ['template', folder, '--values', '-'], { input: JSON.stringify(values) });
  return { chart, render, isPure: isKnownPure(chartsIn(chart), values) };
}

const helpers = (text: string) => ({ 'templates/_helpers.tpl': text });
const SUBCHART = { 'charts/sub/Chart.yaml': 'apiVersion: v2\nname: sub\nversion: 1.0.0\n' };

describeWith('helm4')('against the real Helm', () => {
  test.each<Row>([
    [
      'text functions',
      '{{ printf "%s-%d" .Release.Name 3 | trunc 63 | upper }}{{ .Capabilities.APIVersions.Has "v1" }}',
    ],
    [
      'names in comments, strings and fields',
      '{{/* }} {{ now */}}{{- "}} now" -}}{{ `{{ now }}` }}{{ .Values.now }} now',
    ],
    [
      'sorted keys',
      '{{ keys .Values | uniq | sortAlpha }}{{ len (values .Values) }}{{ range .Values }}{{ . }}{{ end }}',
      MANY,
    ],
    ['a template that nothing includes', 'a', {}, helpers(`{{ define "unused" }}${CHANCE}{{ end }}`)],
    ['a value that no tpl runs', '{{ .Values.a }}', { a: CHANCE }],
    [
      'tpl on values',
      '{{ with .Values.a }}{{ tpl (toYaml .) $ }}{{ end }}',
      { a: { b: '{{ .Release.Name | upper }}' } },
    ],
    ['tpl on defaults', '{{ tpl .Values.a . }}', {}, { 'values.yaml': "# Kiln\n---\na: '{{ .Chart.Name }}'" }],
    ['tpl within tpl', '{{ tpl (print .Values.a .Values.b) . }}', { a: '{{ tpl .Values.b . }}', b: '{{ add 1 2 }}' }],
    [
      'tpl in a named template, beside a computed argument',
      '{{ include "run" (dict "value" .Values.a "root" $ "name" (upper "a")) }}',
      { a: '{{ .Chart.Name }}' },
      helpers('{{ define "run" }}{{ .name }}{{ tpl .value .root }}{{ end }}'),
    ],
    ['tpl on one file', '{{ tpl (.Files.Get "a.txt") . }}', {}, { 'a.txt': '{{ .Chart.Name }}', 'README.md': CHANCE }],
    [
      'a checksum of another file',
      '{{ include (print $.Template.BasePath "/_part.txt") . | sha256sum }}',
      {},
      { 'templates/_part.txt': 'a', ...helpers(`{{ define "unused" }}${CHANCE}{{ end }}`) },
    ],
  ])('pure, and Helm agrees: %s', (...row) => {
    const { isPure, render } = chartWith(row);
    expect(isPure).toBe(true);
    expect(render()).toBe(render());
  });
});

const RUN_A = '{{ tpl .Values.a . }}';
const ENCODED = { a: Buffer.from(CHANCE).toString('base64') };

describeWith('helm4')('against the real Helm', () => {
  test.each<Row>([
    ['the time', '{{ now.UnixNano }}'],
    ['a function as an argument', '{{ print uuidv4 }}'],
    ['a call after a string with a delimiter', '{{ print "}}" \'"\' `"` (randAlpha 20) }}'],
    ['a salt', '{{ htpasswd "a" "b" }}'],
    ['a cipher', '{{ encryptAES "a" "b" }}'],
    ['the order of keys', '{{ keys .Values | join "" }}', MANY],
    ['keys that are also kept unsorted', '{{ ($all := keys .Values) | len }}{{ $all }}', MANY],
    ['the order of values', '{{ values .Values }}', MANY],
    ['a block', '{{ include "inner" . }}', {}, helpers(`{{ block "inner" . }}${CHANCE}{{ end }}`)],
    ['a computed name', '{{ include .Values.a . }}', { a: 'x' }, helpers(`{{ define "x" }}${CHANCE}{{ end }}`)],
    ['an escaped name', '{{ include "\\x78" . }}', {}, helpers(`{{ define "x" }}${CHANCE}{{ end }}`)],
    [
      "a subchart's template",
      '{{ template "x" }}',
      {},
      { ...SUBCHART, 'charts/sub/templates/_x': `{{ define "x" }}${CHANCE}{{ end }}` },
    ],
    ["the user's value", RUN_A, { a: CHANCE }],
    ['a default value with escapes', RUN_A, {}, { 'values.yaml': 'a: "\\x7b\\x7b randAlpha 20 }}"' }],
    [
      "a subchart's default",
      '{{ tpl .Values.sub.a . }}',
      {},
      { ...SUBCHART, 'charts/sub/values.yaml': `a: '${CHANCE}'` },
    ],
    ['a key', '{{ range $key, $_ := .Values }}{{ tpl $key $ }}{{ end }}', { [CHANCE]: 1 }],
    [
      'a template that only a value includes',
      RUN_A,
      { a: '{{ include "x" . }}' },
      helpers(`{{ define "x" }}${CHANCE}{{ end }}`),
    ],
    ['a file', '{{ $files := .Files }}{{ tpl ($files.Get "a.txt") . }}', {}, { 'a.txt': CHANCE }],
    ['a file that a value runs', RUN_A, { a: '{{ tpl (.Files.Get "a.txt") . }}' }, { 'a.txt': CHANCE }],
    ['a file through a method', '{{ tpl ($.AsMap.Files.Get "a.txt") . }}', {}, { 'a.txt': CHANCE }],
    ['a name with a number', '{{ include (print "x" 0x10) . }}', {}, helpers(`{{ define "x16" }}${CHANCE}{{ end }}`)],
    ['files by a pattern', '{{ range .Files.Glob "*.txt" }}{{ tpl (toString .) $ }}{{ end }}', {}, { 'a.txt': CHANCE }],
    ['a line of a comment', '{{ tpl (index (.Files.Lines "a") 1) . }}', {}, { a: `{{/*\n${CHANCE}\n*/}}` }],
    ['a string in the template', `{{ tpl "${CHANCE}" . }}`],
    ['decoded text', '{{ $text := "" }}{{ $text = b64dec .Values.a }}{{ tpl $text . }}', ENCODED],
    [
      'decoded text as the dot',
      '{{ if false }}{{ else }}{{ with b64dec .Values.a }}{{ tpl . $ }}{{ end }}{{ end }}',
      ENCODED,
    ],
    ['decoded text put into the values', `{{ $_ := set .Values "a" (b64dec .Values.a) }}${RUN_A}`, ENCODED],
    [
      'decoded text merged into the values',
      `{{ $_ := mergeOverwrite .Values (dict "a" (b64dec .Values.a)) }}${RUN_A}`,
      ENCODED,
    ],
    [
      'decoded text in a new mapping',
      '{{ $d := dict }}{{ $_ := set $d "a" (b64dec .Values.a) }}{{ tpl $d.a . }}',
      ENCODED,
    ],
    [
      'decoded text for a value',
      '{{ tpl .Values.b (dict "x" (b64dec .Values.a)) }}',
      { ...ENCODED, b: '{{ tpl .x . }}' },
    ],
    ['joined braces', '{{ tpl (print .Values.a .Values.b) . }}', { a: '{', b: '{ randAlpha 20 }}' }],
    ['braces from numbers', '{{ tpl (printf "%c%c randAlpha 20 }}" 123 123) . }}'],
    ['replaced text', '{{ tpl (replace "<" "{" .Values.a) . }}', { a: '<< randAlpha 20 }}' }],
    ['what tpl printed', '{{ tpl (tpl .Values.a .) . }}', { a: `{{ "${CHANCE}" }}` }],
  ])('not known, and Helm varies: %s', (...row) => {
    const { isPure, render } = chartWith(row);
    expect(isPure).toBe(false);
    const first = render();
    expect(Array.from({ length: 8 }).some(() => render() !== first)).toBe(true);
  });
});

test.each<Row>([
  ['the order of the APIs', '{{ range .Capabilities.APIVersions }}{{ . }}{{ end }}'],
  ['the built-in objects as text', '{{ toJson $ | sha256sum }}'],
  ['an address', '{{ printf "%8p" .Values }}'],
  ['a format from the values', '{{ printf .Values.a .Values }}', { a: '%p' }],
  ["today's date", '{{ date "2006" "" }}'],
  ['a host name', '{{ getHostByName "localhost" }}'],
  ['a function of a later Helm', '{{ mustInvent }}'],
  ['an action without an end', '{{ "'],
  ['two files of one name', '{{ (.Files.Glob "*/a").AsConfig }}', {}, { 'x/a': '1', 'y/a': '2' }],
  ['values after an empty document', RUN_A, {}, { 'values.yaml': `---\n---\na: '${CHANCE}'` }],
  ['a second document of values', RUN_A, {}, { 'values.yaml': `a: b\n---\na: '${CHANCE}'` }],
])('not known, though two renders may agree: %s', (...row) => {
  expect(chartWith(row).isPure).toBe(false);
});

test('the answer follows the values, and the subcharts that they turn on', () => {
  const { chart } = chartWith(['', RUN_A, {}, { ...SUBCHART, 'charts/sub/templates/a.yaml': CHANCE }]);
  expect(isKnownPure([chart], { a: 'a' })).toBe(true);
  expect(isKnownPure([chart], { a: CHANCE })).toBe(false);
  expect(isKnownPure(chartsIn(chart), { a: 'a' })).toBe(false);
});
