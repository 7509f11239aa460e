/** What an update of a chart tells besides the change to its objects. */
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { chartFiles, pack, user } from '../sources/chart/fixtures';
import { scratch } from '../support/files';
import { startHttp } from '../support/registry';
import { describeWith, runOk, tool } from '../support/tools';

const LOGIN = 'apiVersion: v1\nkind: Secret\nmetadata: {name: login}\nstringData: {password: made-up-word}\n';

describeWith('helm4')('an update', () => {
  test('gives the changes that each version declares, a link and a new stop; going back is risky', async () => {
    const folder = scratch();
    const publish = (version, changes, files = {}) => {
      const annotations = { 'artifacthub.io/changes': changes };
      pack(chartFiles(files, { version, annotations, home: 'https://example.com/kiln' }), folder);
      runOk(tool('helm4'), ['repo', 'index', folder]);
    };
    publish('1.0.0', '- The first');
    const server = await startHttp((request, response) => response.end(readFileSync(join(folder, request.url))));
    try {
      const made = user({ 'opsynth.yaml': `source: {chart: kiln, repo: "http://${server.host}"}` });
      const update = async (...flags) =>
        JSON.parse((await made.opsynth('update', '--format=json', ...flags)).stdout).review;
      await made.opsynth('build');
      publish('1.1.0', '- {kind: removed, description: The oven}');
      publish('1.1.1', '- [not: YAML');
      publish('1.2.0', '- A login', { 'templates/login.yaml': LOGIN });

      const { notes, findings } = await update();

      expect(notes).toEqual(
        expect.arrayContaining([
          'kiln 1.0.0 -> 1.2.0: see https://example.com/kiln',
          'kiln declares: removed: The oven',
          'kiln declares: A login',
        ]),
      );
      expect(findings[0]).toMatchObject({ rule: 'stop-added', message: expect.stringContaining('secret-in-output') });
      expect(await update('--force', '--to=1.1.0')).toMatchObject({ verdict: 'risky' });
    } finally {
      await server.stop();
    }
  });
});
