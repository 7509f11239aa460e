/** The Action's calls to GitHub. */
import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { connect, type AddressInfo } from 'node:net';
import { promisify } from 'node:util';
import { ROOT } from '../support/tools';
import { GitHub } from './github';
import { TOKEN } from './step';

let github: GitHub;
beforeEach(async () => (github = await new GitHub().start()));
afterEach(() => github.stop());

async function listPulls(more = {}) {
  const program = `require('./action/github').call('GET', '/repos/acme/ops/pulls').then(console.log, (error) => console.log(error.message))`;
  const env = { GITHUB_API_URL: github.url, INPUT_TOKEN: TOKEN, ...more };
  return (await promisify(execFile)(process.execPath, ['-e', program], { cwd: ROOT, env })).stdout;
}

test('a rate limit that lasts too long is not blamed on permissions', async () => {
  github.faults = [{ route: /pulls/, status: 403, headers: { 'retry-after': '3600' } }];

  expect(await listPulls()).toMatch(/answered 403.*again later\n$/);
});

test('a call goes through the proxy that the environment names', async () => {
  let tunnels = 0;
  const proxy = createServer().on('connect', (_request, client) => {
    tunnels++;
    client.write('HTTP/1.1 200 OK\r\n\r\n');
    const server = connect(Number(new URL(github.url).port), '127.0.0.1');
    client
      .on('error', () => server.destroy())
      .pipe(server)
      .pipe(client);
  });
  await once(proxy.listen(0, '127.0.0.1'), 'listening');

  const answer = await listPulls({ HTTP_PROXY: `http://127.0.0.1:${(proxy.address() as AddressInfo).port}` });
  proxy.close();

  expect([answer, tunnels]).toEqual(['[]\n', 1]);
});
