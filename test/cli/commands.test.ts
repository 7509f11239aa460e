import { existsSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { toYamlStream } from '../../lib/base/yaml/write';
import { inlineBlobs, yamlStream } from '../sources/catalog/fixtures';
import { readTree, scratch, writeFiles } from '../support/files';
import { objectsOf, rendered, WIDGET } from '../support/operators';
import { opsynth, ROOT, run } from '../support/tools';

const install = readFileSync(WIDGET, 'utf8');

describe('render', () => {
  test('prints what the library gives, from a file or standard input, with warnings apart', () => {
    const flags = [
      '-n',
      'a',
      '--scope',
      'namespaced',
      '--watch-namespace',
      'x',
      '--watch-namespace',
      'y',
      '--keep-cluster-rules',
      '--certificates',
      'openshift',
      '--registry',
      'm.test',
    ];
    const props = {
      namespace: 'a',
      scope: 'namespaced',
      watch: { namespaces: ['x', 'y'] },
      keepClusterRules: true,
      certificates: 'openshift',
      images: { registry: 'm.test' },
    } as const;

    const fromFile = opsynth(['render', WIDGET, ...flags]);

    expect(objectsOf(fromFile.stdout)).toEqual(rendered(WIDGET, props).objects);
    expect(
      opsynth(['render', '-', ...flags], {
        input: Buffer.from(`\uFEFF${install}`, 'utf16le'),
        env: { LANG: 'tr_TR.UTF-8', TZ: 'Asia/Tokyo' },
      }),
    ).toEqual(fromFile);
    expect(opsynth(['render', WIDGET]).stderr).toMatch(/^warning: .*cert-manager.*\[crd-needed\]\n$/);
  });

  test.each([
    { args: ['render', 'absent.yaml'], error: 'error: absent.yaml: no such file or folder; check the path' },
    { args: ['render', '-'], input: 'a: [', error: 'error: stdin:1: the YAML is broken' },
    { args: ['render', WIDGET, '-n', 'Bad'], error: "error: command line: 'namespace' is 'Bad'" },
    { args: ['render', WIDGET, '--scope', 'all'], error: 'Allowed choices are cluster, namespaced' },
    { args: ['render'], error: 'missing required argument' },
    { args: ['render', 'hub.test/bundle:v1'], error: 'write oci://hub.test/bundle:v1' },
    { args: ['init', '.', '--channel', 'stable'], error: "'--channel' needs '--package'" },
    { args: ['rendr'], error: 'Did you mean render?' },
    { args: ['build'], error: "make one with 'opsynth init SOURCE'" },
  ])('$args exits 2, with no output and no stack trace', ({ args, input, error }) => {
    const { status, stdout, stderr } = opsynth(args, { input, cwd: scratch() });

    expect([status, stdout]).toEqual([2, '']);
    expect(stderr).toContain(error);
    expect(stderr).not.toMatch(/^\s+at /m);
  });

  test('a name cannot start a line of its own in a warning', () => {
    const input = JSON.stringify({
      apiVersion: 'a.test/v1',
      kind: 'A',
      metadata: { name: 'a\n::error::b\u001b[0m', namespace: 'a' },
    });

    expect(opsynth(['render', '-'], { input }).stderr).toMatch(/^warning: A\/a\/a\\u000a::error::b\\u001b\[0m: .*\n$/);
  });

  test('a closed pipe is quiet', () => {
    const many = Array.from({ length: 500 }, (_, index) => ({
      apiVersion: 'v1',
      kind: 'ConfigMap',
      metadata: { name: `c${index}` },
      data: { a: 'x'.repeat(2000) },
    }));
    const cwd = scratch({ 'many.yaml': toYamlStream(many) });

    const result = run(
      'bash',
      [
        '-o',
        'pipefail',
        '-c',
        '"$@" | head -n 1',
        'sh',
        process.execPath,
        join(ROOT, 'bin/opsynth.js'),
        'render',
        'many.yaml',
      ],
      { cwd },
    );

    expect(result).toEqual({ status: 0, stderr: '', stdout: expect.stringMatching(/^# Generated.*\n$/) });
  });

  test('endless input is refused, under a small heap', () => {
    const { status, stderr } = opsynth(['render', '/dev/zero'], { env: { NODE_OPTIONS: '--max-old-space-size=256' } });

    expect([status, stderr]).toEqual([2, expect.stringContaining('larger than the limit of 128 MiB')]);
  });
});

describe('init and build', () => {
  test('init writes a file that builds what render prints, and never replaces one', () => {
    const cwd = scratch({ 'my install: #1.yaml': install });

    expect(opsynth(['init', 'my install: #1.yaml', '-n', 'a'], { cwd }).status).toBe(0);
    expect(opsynth(['build'], { cwd }).status).toBe(0);

    expect(readTree(join(cwd, 'dist'))['widget-controller.k8s.yaml']).toBe(
      opsynth(['render', WIDGET, '-n', 'a']).stdout,
    );
    expect(opsynth(['init', WIDGET], { cwd })).toMatchObject({
      status: 2,
      stderr: expect.stringContaining('exists already'),
    });
  });

  test('an init that cannot write leaves nothing, so that it can be run again', () => {
    const cwd = scratch();
    const command = [process.execPath, join(ROOT, 'bin/opsynth.js'), 'init', WIDGET, '-c', 'ops/widget.yaml'];

    expect(run('sh', ['-c', 'ulimit -f 0; "$@"', 'sh', ...command], { cwd }).status).toBe(2);
    expect(readdirSync(cwd)).toEqual([]);
  });

  test('init starts from a package of a catalog', () => {
    const cwd = scratch({ 'catalog/index.yaml': yamlStream(inlineBlobs(['1.0.0', '1.1.0'])) });

    expect(opsynth(['init', 'catalog', '--package', 'widget', '--channel', 'stable'], { cwd }).status).toBe(0);
    expect(opsynth(['build'], { cwd }).status).toBe(0);

    expect(readTree(cwd)['opsynth.lock']).toContain('1.1.0');
  });

  test('paths go by the project file, and a deleted folder comes back the same', () => {
    const cwd = scratch({ 'ops/install.yaml': install, 'ops/widget.yaml': 'source: install.yaml' });
    opsynth(['build', '-c', 'ops/widget.yaml'], { cwd });
    const first = readTree(join(cwd, 'ops/dist'));
    rmSync(join(cwd, 'ops/dist'), { recursive: true });

    opsynth(['build', '-c', 'ops/widget.yaml', '-o', 'other'], { cwd });

    expect(Object.keys(first)).toContain('kustomization.yaml');
    expect(readTree(join(cwd, 'other'))).toEqual(first);
  });

  test('the source folder cannot be the output folder', () => {
    const cwd = scratch({ 'install.yaml': install, 'opsynth.yaml': 'source: .' });

    expect(opsynth(['build', '-o', '.'], { cwd })).toMatchObject({
      status: 2,
      stderr: expect.stringContaining('also the source'),
    });
  });

  test('--check writes nothing and names the objects that drifted; a failed build changes nothing', () => {
    const cwd = scratch({ 'install.yaml': install, 'opsynth.yaml': 'source: install.yaml' });
    expect([opsynth(['build', '--check'], { cwd }).status, existsSync(join(cwd, 'dist'))]).toEqual([1, false]);
    opsynth(['build'], { cwd });
    const built = readTree(join(cwd, 'dist'));
    expect(opsynth(['build', '--check'], { cwd }).status).toBe(0);

    writeFiles(cwd, { 'opsynth.yaml': 'source: install.yaml\ndeployments: {widget-controller: {replicas: 3}}' });
    const drifted = opsynth(['build', '--check'], { cwd });
    writeFiles(cwd, { 'install.yaml': 'broken: [' });

    expect(drifted).toMatchObject({
      status: 1,
      stdout: expect.stringContaining('Deployment/widget-system/widget-controller differs in spec.replicas'),
    });
    expect(opsynth(['build'], { cwd }).status).toBe(2);
    expect(readTree(join(cwd, 'dist'))).toEqual(built);
  });
});

test.each(
  [[], ['render'], ['init'], ['build'], ['resolve'], ['update'], ['review'], ['schema']].map((command) => [command]),
)('the help of %j has examples', (command) => {
  expect(opsynth([...command, '--help'])).toMatchObject({
    status: 0,
    stdout: expect.stringMatching(/Examples:[^]*opsynth /),
  });
});

describe('exit codes', () => {
  test.each([
    [['build', '--check', '--version', '2.0.0']],
    [['build', '-V']],
    [['review', 'a.yaml', 'b.yaml', '--version']],
    [['update', '--version=2.0.0']],
  ])("%j is not taken for a question about opsynth's version", (args) => {
    expect(opsynth(args, { cwd: scratch() })).toMatchObject({
      status: 2,
      stdout: '',
      stderr: expect.stringContaining('unknown option'),
    });
  });

  test.each([
    { args: ['review', WIDGET, 'absent.yaml'], descriptor: 2, status: 2 },
    { args: ['rendr'], descriptor: 2, status: 2 },
    { args: ['render', WIDGET], descriptor: 2, status: 0 },
    { args: ['review', WIDGET, WIDGET], descriptor: 1, status: 2 },
    { args: ['--help'], descriptor: 1, status: 2 },
  ])('$args exits $status when descriptor $descriptor cannot be written', ({ args, descriptor, status }) => {
    const command = [process.execPath, join(ROOT, 'bin/opsynth.js'), ...args];

    const result = run('sh', ['-c', `ulimit -f 0; "$@" ${descriptor}> log`, 'sh', ...command], { cwd: scratch() });

    expect(result.status).toBe(status);
  });

  test('--version before any command prints it', () => {
    expect(opsynth(['--version'])).toMatchObject({ status: 0, stdout: expect.stringMatching(/^\d+\.\d+\.\d+/) });
  });
});
