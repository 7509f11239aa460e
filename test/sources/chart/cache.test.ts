import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { loadSource } from '../../../lib/api';
import { Cache } from '../../../lib/registry/cache';
import { readTree, scratch, writeFiles } from '../../support/files';
import { waitFor } from '../../support/processes';
import { describeWith, opsynth, ROOT, tool } from '../../support/tools';
import { chartFiles, configMap, useHelm } from './fixtures';

describeWith('helm3', 'helm4')('what Helm printed', () => {
  useHelm('helm4');
  const { OPSYNTH_CACHE_DIR } = process.env;
  afterAll(() => void (process.env.OPSYNTH_CACHE_DIR = OPSYNTH_CACHE_DIR));

  /** A chart, an empty cache, and the real Helm behind a script that writes down its calls. */
  function counted() {
    const chart = scratch(chartFiles({ 'templates/a.yaml': configMap('.Values.x'), 'values.yaml': 'x: default' }));
    const [bin, cache] = [scratch({ calls: '' }), scratch()];
    const use = (helm) =>
      writeFileSync(join(bin, 'helm'), `#!/bin/sh\necho "$1" >> '${bin}/calls'\nexec '${tool(helm)}' "$@"\n`, {
        mode: 0o755,
      });
    use('helm4');
    process.env.PATH = [bin, process.env.PATH].join(delimiter);
    process.env.OPSYNTH_CACHE_DIR = cache;
    const load = (spec = {}) => {
      writeFiles(bin, { calls: '' });
      const [{ data }] = loadSource({ chart, ...spec }).objects;
      return [Object.values(data)[0], readTree(bin).calls.includes('template') ? 'rendered' : 'kept'];
    };
    return { chart, cache, use, load, runs: () => readTree(bin).calls.match(/template/g).length };
  }

  test('is kept until the values, a file, a flag or Helm changes', () => {
    const { chart, use, load } = counted();
    expect([load(), load()]).toEqual([
      ['default', 'rendered'],
      ['default', 'kept'],
    ]);
    expect(load({ values: { x: 'given' } })).toEqual(['given', 'rendered']);
    expect(load({ kubeVersion: '1.30.0' })).toEqual(['default', 'rendered']);
    writeFiles(chart, { 'values.yaml': 'x: changed' });
    expect(load()).toEqual(['changed', 'rendered']);
    use('helm3');
    expect(load()).toEqual(['changed', 'rendered']);
  });

  test('cannot be read without the values', () => {
    const { cache, load } = counted();
    load({ values: { x: 'made-up-password' } });
    expect(Object.values(readTree(cache))).toEqual([expect.not.stringMatching(/made-up-password|ConfigMap/)]);
  });

  test('is not kept where it may vary', () => {
    const { chart, load } = counted();
    writeFiles(chart, { 'templates/a.yaml': configMap('values .Values.x | join ""') });
    const spec = { values: { x: { a: 'a', b: 'a' } } };
    expect([load(spec)[1], load(spec)[1]]).toEqual(['rendered', 'rendered']);
  });

  test('comes from one run, where the values turn off the question for an API', () => {
    const { chart, load, runs } = counted();
    const asking = (condition) => `{{ if ${condition} }}\n${configMap('1', 'more')}{{ end }}`;
    writeFiles(chart, {
      'values.yaml': 'x: default\nmore: false',
      'templates/b.yaml': asking('and (.Capabilities.APIVersions.Has "a.example.com/v1") .Values.more'),
      'templates/_unused.tpl': '{{ define "unused" }}{{ .Release.IsUpgrade }}{{ end }}',
    });
    expect([load(), runs()]).toEqual([['default', 'rendered'], 1]);
    expect([load({ values: { more: true } }), runs()]).toEqual([['default', 'rendered'], 2]);
  });

  test('leaves no file when the command is ended, and names a temporary folder that cannot be written', async () => {
    const [{ chart }, TMPDIR] = [counted(), scratch()];
    writeFiles(chart, { 'templates/a.yaml': '{{ range until 3000 }}{{ range until 3000 }}{{ end }}{{ end }}' });
    const child = spawn(process.execPath, [join(ROOT, 'bin/opsynth.js'), 'render', chart], {
      env: { ...process.env, TMPDIR },
    });
    await waitFor('the copy of the chart', () => readdirSync(TMPDIR).length > 0);
    child.kill('SIGTERM');
    expect([(await once(child, 'exit'))[1], readdirSync(TMPDIR)]).toEqual(['SIGTERM', []]);
    const { stderr } = opsynth(['render', chart], { env: { TMPDIR: join(chart, 'Chart.yaml') } });
    expect(stderr).toMatch(/the temporary folder cannot be written.*set TMPDIR/);
  });

  test('is made again if it is damaged or pruned, or the cache cannot be written', () => {
    const { cache, load } = counted();
    load();
    const results = join(cache, 'v1/results/sha256');
    for (const name of readdirSync(results)) writeFileSync(join(results, name), configMap('damaged'));
    expect(load()).toEqual(['default', 'rendered']);
    expect(new Cache(cache).prune(Infinity).kept).toBe(0);
    process.env.OPSYNTH_CACHE_DIR = join(scratch({ file: '' }), 'file');
    expect(load()).toEqual(['default', 'rendered']);
  });
});
