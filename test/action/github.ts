/**
 * A stand-in for GitHub on loopback. git's own server holds the repository, and the calls for pull requests and
 * statuses are answered as GitHub's description of its REST API has them.
 */
import { spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { GIT_ENV } from '../review/repository';
import { scratch } from '../support/files';
import { run, runOk } from '../support/tools';
import { TOKEN } from './step';

export class GitHub {
  pulls: any[] = [];
  statuses: any[] = [];
  /** Each push, and each call that is no GET. */
  writes: string[] = [];
  mayCreate = true;
  /** Each is given once, in place of the answer to a route. With `isDone`, the call is carried out all the same. */
  faults: { route: RegExp; status: number; headers?: Record<string, string>; isDone?: boolean }[] = [];
  /** Runs when a push begins. */
  beforePush = () => {};
  url: string;
  private readonly root = scratch();
  readonly bare = join(this.root, 'acme/ops');
  private readonly server = createServer(async (request, response) => {
    const [url, body] = [new URL(request.url, this.url), Buffer.concat(await request.toArray())];
    if (url.pathname.startsWith('/acme/ops/')) return this.serveGit(request, url, body, response);
    const isKnown = request.headers.authorization === `Bearer ${TOKEN}`;
    const fault = this.faults.find(({ route }) => route.test(`${request.method} ${url.pathname}`));
    if (fault) {
      this.faults.splice(this.faults.indexOf(fault), 1);
      if (fault.isDone) this.answer(request.method, url, JSON.parse(`${body}`));
      return response.writeHead(fault.status, fault.headers).end('{"message": "Try again."}');
    }
    const [status, answer] = isKnown ? this.answer(request.method, url, JSON.parse(`${body}` || '{}')) : [401, {}];
    response.writeHead(status).end(JSON.stringify(answer));
  });

  async start() {
    runOk('git', ['init', '--quiet', '--bare', '--initial-branch=main', this.bare], { env: GIT_ENV });
    await once(this.server.listen(0, '127.0.0.1'), 'listening');
    this.url = `http://127.0.0.1:${(this.server.address() as AddressInfo).port}`;
    return this;
  }

  stop() {
    return once(this.server.close(), 'close');
  }

  git(...args: string[]) {
    return run('git', args, { cwd: this.bare, env: GIT_ENV }).stdout.trim();
  }

  /** An open pull request follows its branch, and is closed when that is deleted. */
  followBranches() {
    for (const pull of this.pulls.filter(({ state }) => state === 'open')) {
      const sha = this.git('rev-parse', '--verify', '--quiet', pull.head.ref);
      if (sha) pull.head.sha = sha;
      else pull.state = 'closed';
    }
  }

  private serveGit(request: IncomingMessage, url: URL, input: Buffer, response: ServerResponse) {
    const login = `Basic ${Buffer.from(`x-access-token:${TOKEN}`).toString('base64')}`;
    if (`${request.headersDistinct.authorization}` !== login) return response.writeHead(403).end();
    if (url.search === '?service=git-receive-pack') this.beforePush();
    if (url.pathname.endsWith('/git-receive-pack')) this.writes.push('push');
    const env = {
      ...GIT_ENV,
      PATH: process.env.PATH,
      GIT_PROJECT_ROOT: this.root,
      GIT_HTTP_EXPORT_ALL: '1',
      REMOTE_USER: 'action',
      REQUEST_METHOD: request.method,
      PATH_INFO: url.pathname,
      QUERY_STRING: url.search.slice(1),
      CONTENT_TYPE: request.headers['content-type'],
      HTTP_CONTENT_ENCODING: request.headers['content-encoding'],
    };
    const { stdout } = spawnSync('git', ['http-backend'], { env, input });
    const end = stdout.indexOf('\r\n\r\n');
    const type = /^Content-Type: (.*)/m.exec(`${stdout.subarray(0, end)}`)[1];
    return response.writeHead(200, { 'content-type': type }).end(stdout.subarray(end + 4));
  }

  private answer(method: string, url: URL, body: any): [number, unknown] {
    const route = `${method} ${url.pathname.replace('/repos/acme/ops/', '')}`;
    const shaOf = (name) => this.git('rev-parse', '--verify', '--quiet', name);
    const invalid: [number, unknown] = [422, { message: 'Validation Failed' }];
    this.followBranches();
    const [, asked] = /^GET commits\/(\w+)\/status$/.exec(route) ?? [];
    if (asked) {
      const latest = new Map(this.statuses.filter(({ sha }) => sha === asked).map((one) => [one.context, one]));
      return [200, { statuses: [...latest.values()] }];
    }
    if (route === 'GET pulls') {
      const [state, label] = [url.searchParams.get('state') ?? 'open', url.searchParams.get('head')];
      const fits = (pull) => ['all', pull.state].includes(state) && `acme:${pull.head.ref}` === label;
      return [200, this.pulls.filter(fits).reverse()];
    }
    this.writes.push(route.replace(/\/\w{40}$/, ''));
    if (body.body?.length > 65_536 || body.title?.length > 256) return invalid;
    if (route === 'POST pulls') {
      if (!this.mayCreate) {
        return [403, { message: 'GitHub Actions is not permitted to create or approve pull requests.' }];
      }
      const isOpen = this.pulls.some(({ state, head }) => state === 'open' && head.ref === body.head);
      if (isOpen || !body.title || !shaOf(body.head) || !shaOf(body.base)) return invalid;
      const head = { ref: body.head, sha: shaOf(body.head) };
      this.pulls.push({
        ...body,
        number: this.pulls.length + 1,
        state: 'open',
        merged_at: null,
        head,
        base: { ref: body.base },
      });
      return [201, this.pulls.at(-1)];
    }
    const [, sha] = /^POST statuses\/(\w+)$/.exec(route) ?? [];
    if (sha) return this.git('cat-file', '-t', sha) ? [201, { id: this.statuses.push({ ...body, sha }) }] : invalid;
    const pull = this.pulls.find(({ number }) => route === `PATCH pulls/${number}`);
    return pull ? [200, Object.assign(pull, body)] : [404, { message: 'Not Found' }];
  }
}
