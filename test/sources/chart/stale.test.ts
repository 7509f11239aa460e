import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { readTree, scratch } from '../../support/files';
import { startHttp } from '../../support/registry';
import { describeWith, runOk, tool } from '../../support/tools';
import { chartFiles, pack, user } from './fixtures';

describeWith('helm4')('a stale index', () => {
  test('moves no chart to an older version, unless that is forced', async () => {
    const folder = scratch();
    const index = () => runOk(tool('helm4'), ['repo', 'index', folder]);
    const [, newest] = ['1.0.0', '1.1.0'].map((version) => pack(chartFiles({}, { version }), folder));
    index();
    const server = await startHttp((request, response) => response.end(readFileSync(join(folder, request.url))));
    try {
      const made = user({ 'opsynth.yaml': `source: {chart: kiln, repo: "http://${server.host}"}` });
      await made.opsynth('build');
      const before = readTree(made.cwd);
      rmSync(newest);
      index();

      expect((await made.opsynth('update')).stdout).toContain('its list may be stale');
      expect(readTree(made.cwd)).toEqual(before);
      expect((await made.opsynth('update', '--force')).stdout).toContain('1.1.0 -> 1.0.0 (a downgrade)');
    } finally {
      await server.stop();
    }
  });
});
