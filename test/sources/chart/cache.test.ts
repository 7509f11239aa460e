import { readdirSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { loadSource } from '../../../lib/api';
import { Cache } from '../../../lib/registry/cache';
import { readTree, scratch, writeFiles } from '../../support/files';
import { describeWith, tool } from '../../support/tools';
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
    return { chart, cache, use, load };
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

  test('is made again if it is damaged or pruned, or the cache cannot be written', () => {
    const { cache, load } = counted();
    load();
    const blobs = join(cache, 'v1/blobs/sha256');
    for (const name of readdirSync(blobs)) writeFileSync(join(blobs, name), configMap('damaged'));
    expect(load()).toEqual(['default', 'rendered']);
    expect(new Cache(cache).prune(Infinity).kept).toBe(0);
    process.env.OPSYNTH_CACHE_DIR = join(scratch({ file: '' }), 'file');
    expect(load()).toEqual(['default', 'rendered']);
  });
});
