/** etcd and kube-apiserver, with nothing in them, that only this process can use. */
import { generateKeyPairSync, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, readFileSync, statfsSync, writeFileSync } from 'node:fs';
import type { IncomingHttpHeaders, IncomingMessage } from 'node:http';
import { Agent, request as httpsRequest } from 'node:https';
import { createServer, type AddressInfo } from 'node:net';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { onFile, OpsynthError } from '../../base/errors';
import { canonicalJson } from '../../base/json';
import { parseJson } from '../../base/read-json';
import type { Programs } from './programs';
import { Sandbox, type Child } from './sandbox';

/** The user of the token. It is in system:masters. */
export const ROOT_USER = 'root';

const PATIENCE_SECONDS = 120;
const POLL_MS = 25;
const PORT_TRIES = 3;
/** etcd reserves this much for each file of its log. */
const NEEDED_BYTES = 64_000_000;
/** etcd asks for no credentials, so it listens on sockets in the private folder. Before 3.5 their names need a port. */
const [ETCD_CLIENTS, ETCD_PEERS] = ['unix://clients:0', 'unix://peers:0'];

export interface ControlPlaneOptions {
  /**
   * More flags for kube-apiserver. One that is given here replaces ours.
   * @default - none
   */
  readonly flags?: readonly string[];
  /**
   * Files for those flags to name, by their path in the folder that the server runs in.
   * @default - none
   */
  readonly files?: Readonly<Record<string, string>>;
}

export interface ServerReply {
  readonly status: number;
  readonly headers: IncomingHttpHeaders;
  /** The text of each Warning header. */
  readonly warnings: readonly string[];
  /** Parsed, if it is JSON. */
  readonly body: unknown;
}

/** Call `stop` on each one that is made, even if `start` fails. */
export class ControlPlane {
  public readonly token = randomUUID();
  public port = 0;
  private readonly sandbox = new Sandbox();
  private readonly agent = new Agent({ keepAlive: true });
  private etcd?: Child;
  private apiServer?: Child;
  private authority?: Buffer;

  constructor(
    private readonly programs: Programs,
    private readonly options: ControlPlaneOptions = {},
  ) {}

  public get folder(): string {
    return this.sandbox.folder;
  }

  public get url(): string {
    return `https://127.0.0.1:${this.port}`;
  }

  public get caFile(): string {
    return join(this.folder, 'certs/apiserver.crt');
  }

  public async start(): Promise<void> {
    const { privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
    const files = {
      'accounts.key': privateKey.export({ type: 'sec1', format: 'pem' }),
      'tokens.csv': `${this.token},${ROOT_USER},${ROOT_USER},system:masters\n`,
      ...this.options.files,
    };
    for (const [name, content] of Object.entries(files)) {
      onFile(dirname(this.folder), () => writeFileSync(join(this.folder, name), content, { mode: 0o600 }));
    }
    this.etcd = this.sandbox.start(this.programs.etcd, [
      '--data-dir=etcd',
      `--listen-client-urls=${ETCD_CLIENTS}`,
      `--advertise-client-urls=${ETCD_CLIENTS}`,
      `--listen-peer-urls=${ETCD_PEERS}`,
      `--initial-advertise-peer-urls=${ETCD_PEERS}`,
      `--initial-cluster=default=${ETCD_PEERS}`,
      '--enable-grpc-gateway=false',
      '--unsafe-no-fsync',
      // Its one member elects itself, after this many milliseconds.
      '--election-timeout=100',
      '--heartbeat-interval=20',
    ]);
    // kube-apiserver would wait a second before it tried again.
    await this.until('etcd to listen', () => existsSync(join(this.folder, ETCD_CLIENTS.slice('unix://'.length))));
    for (let tries = 1; ; tries++) {
      this.port = await freePort();
      try {
        return await this.restartApiServer();
      } catch (error) {
        if (tries === PORT_TRIES || !String(error).includes('address already in use')) throw error;
      }
    }
  }

  /** Kills the API server, if it runs, and starts it on the same port and data. */
  public async restartApiServer(): Promise<void> {
    await this.apiServer?.stop();
    this.apiServer = this.sandbox.start(this.programs.apiServer, this.flags());
    const answers = async (path: string): Promise<boolean> =>
      (await this.send('GET', path).catch(() => undefined))?.status === 200;
    await this.until('kube-apiserver to be ready', () => answers('/readyz'));
    await this.until('the default namespace', () => answers('/api/v1/namespaces/default'));
  }

  public async stop(): Promise<void> {
    await this.sandbox.close();
    this.agent.destroy();
  }

  /** One request as the root user. A body that is no string is sent as JSON. */
  public async request(method: string, path: string, body?: unknown, headers: object = {}): Promise<ServerReply> {
    try {
      return await this.send(method, path, body, headers);
    } catch (error) {
      // The connection breaks a moment before the process is seen to end.
      await sleep(10 * POLL_MS);
      this.checkRunning();
      throw new OpsynthError('kube-apiserver', `it did not answer (${String(error)})`, 'run the command again');
    }
  }

  /** Polls until `probe` holds. */
  public async until(what: string, probe: () => boolean | Promise<boolean>): Promise<void> {
    const deadline = performance.now() + PATIENCE_SECONDS * 1000;
    while (!(await probe())) {
      this.checkRunning();
      if (performance.now() > deadline) {
        const cause = `waited ${PATIENCE_SECONDS} seconds for ${what}`;
        throw new OpsynthError(
          'kube-apiserver',
          cause,
          'check that the machine has free memory, and run the command again',
        );
      }
      await sleep(POLL_MS);
    }
  }

  private checkRunning(): void {
    const stopped = [this.etcd, this.apiServer].find((child) => child?.isRunning() === false);
    if (!stopped) return;
    // On a full disk, the program cannot even write why it stopped.
    const { bavail, bsize } = statfsSync(this.folder);
    if (bavail * bsize < NEEDED_BYTES || /no space left|quota exceeded/i.test(stopped.lastWords())) {
      const cause = `the disk is too full for ${stopped.name}, which stopped`;
      throw new OpsynthError(
        dirname(this.folder),
        cause,
        'free 200 MB there, or set TMPDIR to a folder on another disk',
      );
    }
    const remedy = 'check that it is etcd 3.4.16 or later, and kube-apiserver 1.29 or later, built for this machine';
    throw new OpsynthError(stopped.name, `it stopped, and its last output was: ${stopped.lastWords()}`, remedy);
  }

  private flags(): string[] {
    const nameOf = (flag: string): string => flag.split('=')[0]!;
    const { flags = [] } = this.options;
    const ours = [
      `--etcd-servers=${ETCD_CLIENTS}`,
      '--cert-dir=certs',
      `--secure-port=${this.port}`,
      '--bind-address=127.0.0.1',
      '--advertise-address=127.0.0.1',
      '--endpoint-reconciler-type=none',
      '--service-cluster-ip-range=10.96.0.0/12',
      '--token-auth-file=tokens.csv',
      '--authorization-mode=RBAC',
      '--allow-privileged',
      '--enable-priority-and-fairness=false',
      '--service-account-key-file=accounts.key',
      '--service-account-signing-key-file=accounts.key',
      '--service-account-issuer=https://kubernetes.default.svc',
      // No pod runs, so a Service has no endpoints: with this, a call to one fails at once, and nothing is dialled.
      '--enable-aggregator-routing',
    ];
    return [...ours.filter((flag) => !flags.map(nameOf).includes(nameOf(flag))), ...flags];
  }

  /** The token goes only to a server that holds the key in our folder, and never through a proxy. */
  private async send(method: string, path: string, body?: unknown, more: object = {}): Promise<ServerReply> {
    const headers = { authorization: `Bearer ${this.token}`, 'content-type': 'application/json', ...more };
    const ca = this.authority ?? readFileSync(this.caFile);
    const options = { host: '127.0.0.1', port: this.port, path, method, headers, ca, agent: this.agent };
    const response = await new Promise<IncomingMessage>((resolve, reject) => {
      const call = httpsRequest({ ...options, rejectUnauthorized: true, timeout: PATIENCE_SECONDS * 1000 }, resolve);
      call.on('error', reject).on('timeout', () => call.destroy(new Error('timed out')));
      call.end(body === undefined || typeof body === 'string' ? body : jsonOf(body));
    });
    this.authority = ca;
    const text = Buffer.concat((await response.toArray()) as Buffer[]).toString();
    return {
      status: response.statusCode!,
      headers: response.headers,
      warnings: (response.headersDistinct.warning ?? []).map(warningText),
      body: response.headers['content-type']?.includes('json') ? parseJson(text) : text,
    };
  }
}

/** Server-side apply reads JSON as YAML, to which these two characters end a line. kubectl escapes them too. */
function jsonOf(value: unknown): string {
  return canonicalJson(value).replaceAll('\u2028', '\\u2028').replaceAll('\u2029', '\\u2029');
}

/** The text in `299 - "text"`. */
function warningText(header: string): string {
  return Buffer.from(header, 'latin1')
    .toString()
    .replace(/^[^"]*"|"$/g, '')
    .replace(/\\(.)/g, '$1');
}

async function freePort(): Promise<number> {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address() as AddressInfo;
  await once(server.close(), 'close');
  return port;
}
