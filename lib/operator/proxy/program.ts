/**
 * The watch proxy, which runs in the manager's pod. Nothing imports this file: the build turns it into text.
 * That text passes through Helm and Flux, so it has no dollar sign and no double brace.
 *
 *   node proxy.mjs serve PORT ACCOUNT_FOLDER
 *   node proxy.mjs probe PORT
 */
import { readFileSync } from 'node:fs';
import { createServer, type ClientRequest, type IncomingMessage, type OutgoingHttpHeaders, type ServerResponse } from 'node:http';
import { Agent, request } from 'node:https';
import { connect } from 'node:net';
import { pipeline, type Duplex } from 'node:stream';
import { text } from 'node:stream/consumers';

const [mode, port, account] = process.argv.slice(2);
const { KUBERNETES_SERVICE_HOST: apiHost, KUBERNETES_SERVICE_PORT: apiPort, WATCH_NAMESPACE: watched = '' } = process.env;

const LOOPBACK = '127.0.0.1';
const MAX_HEADER_BYTES = 1 << 20;
const DISCOVERY_LIFE_MS = 60_000;
const HOP_HEADERS = ['connection', 'expect', 'host', 'keep-alive', 'proxy-authorization', 'proxy-connection', 'te', 'trailer', 'upgrade'];

/** Idle connections close before the API server would close them. The timeout does not end a quiet watch. */
const agent = new Agent({ keepAlive: true, timeout: 30_000, maxFreeSockets: 8 });
/** For each API version, whether each of its resources is namespaced. */
const discovered = new Map<string, { readonly until: number; readonly scopes: ReadonlyMap<string, boolean> }>();

/** The one way out. The token and the CA are read for each call, since the kubelet replaces them. */
function callApi(method: string | undefined, path: string, headers: OutgoingHttpHeaders, signal: AbortSignal): ClientRequest {
  // A call made with someone else's credentials must not gain the pod's rights.
  const authorization = headers.authorization ?? 'Bearer ' + readFileSync(account + '/token', 'utf8').trim();
  const call = request({
    host: apiHost, port: apiPort, method, path, agent, signal,
    headers: { ...headers, authorization },
    ca: readFileSync(account + '/ca.crt'),
    rejectUnauthorized: true,
    maxHeaderSize: MAX_HEADER_BYTES,
  });
  // Without probes, a watch on a machine that has gone would stay open for ever.
  return call.on('socket', (socket) => socket.setKeepAlive(true, 15_000));
}

/** Undefined for a resource that the server does not list. */
async function isNamespaced(version: string, resource: string, signal: AbortSignal): Promise<boolean | undefined> {
  const known = discovered.get(version);
  if (known && known.until > performance.now() && known.scopes.has(resource)) return known.scopes.get(resource);
  const answer = await new Promise<IncomingMessage>((resolve, reject) => {
    callApi('GET', version, { accept: 'application/json', 'user-agent': 'opsynth-watch-proxy' }, signal).on('response', resolve).on('error', reject).end();
  });
  const body = await text(answer);
  // While discovery fails, what it said last is still the best guess.
  if (answer.statusCode !== 200) return known?.scopes.get(resource);
  const { resources } = JSON.parse(body) as { resources?: { name: string; namespaced: boolean }[] };
  const scopes = new Map((resources ?? []).map(({ name, namespaced }) => [name, namespaced]));
  discovered.set(version, { until: performance.now() + DISCOVERY_LIFE_MS, scopes });
  return scopes.get(resource);
}

/** Moves a list or watch across the cluster into the watched namespace. Any other call stays as it is. */
async function narrowed({ method, url = '' }: IncomingMessage, signal: AbortSignal): Promise<string> {
  const found = /^(\/api\/[\w.-]+|\/apis\/[\w.-]+\/[\w.-]+)(\/watch)?\/([\w.-]+)\/?(?![^?])/.exec(url);
  if (method !== 'GET' || watched === '' || !found) return url;
  const [path, version = '', watch = '', resource = ''] = found;
  // What discovery does not know is asked for in the namespace, where the server says why, and not just that it is forbidden.
  const namespaced = await isNamespaced(version, resource, signal);
  if (namespaced === false) return url;
  return version + watch + '/namespaces/' + watched + '/' + resource + url.slice(path.length);
}

/** Repeated headers, such as Impersonate-Group and Warning, stay apart. */
function headersOf(message: IncomingMessage, ...dropped: string[]): OutgoingHttpHeaders {
  const kept = Object.entries(message.headersDistinct).filter(([name]) => !HOP_HEADERS.includes(name) && !dropped.includes(name));
  return Object.fromEntries(kept.map(([name, values = []]) => [name, values.length === 1 ? values[0] : values]));
}

/** The proxy's only answer of its own: that it has none from the server. */
function failure(code: number, reason: string): string {
  const message = 'watch proxy: ' + reason;
  console.error(message);
  return JSON.stringify({ kind: 'Status', apiVersion: 'v1', status: 'Failure', message, code });
}

function isForApi({ url = '', headers }: IncomingMessage): boolean {
  return url.startsWith('/') && [LOOPBACK, 'localhost'].includes((headers.host ?? LOOPBACK).split(':')[0]!);
}

async function forward(incoming: IncomingMessage, outgoing: ServerResponse): Promise<void> {
  const left = new AbortController();
  outgoing.on('close', () => outgoing.writableFinished || left.abort());
  const fail = (code: number, reason: string): void => {
    if (outgoing.headersSent || left.signal.aborted) return;
    outgoing.writeHead(code, { 'content-type': 'application/json', connection: 'close' }).end(failure(code, reason));
  };
  if (!isForApi(incoming)) return fail(400, 'it forwards to the API server and to no other host');
  try {
    const call = callApi(incoming.method, await narrowed(incoming, left.signal), headersOf(incoming), left.signal);
    call.on('error', (error) => fail(502, error.message)).on('response', (answer) => {
      outgoing.writeHead(answer.statusCode!, headersOf(answer, 'transfer-encoding')).flushHeaders();
      // A stream that breaks on one side is broken on the other, so that half an answer never looks whole.
      pipeline(answer, outgoing, () => undefined);
    });
    incoming.pipe(call);
  } catch (error) {
    fail(502, (error as Error).message);
  }
}

function headOf(code: number | undefined, reason: string | undefined, headers: OutgoingHttpHeaders): string {
  const lines = Object.entries(headers).flatMap(([name, values]) => [values].flat().map((value) => name + ': ' + String(value)));
  return ['HTTP/1.1 ' + code + ' ' + reason, ...lines, '', ''].join('\r\n');
}

/** WebSocket and SPDY, as for exec and port-forward. */
async function tunnel(incoming: IncomingMessage, client: Duplex, sent: Buffer): Promise<void> {
  const left = new AbortController();
  client.on('error', () => left.abort()).on('close', () => left.abort());
  let answered = false;
  const fail = (code: number, reason: string): void => {
    if (answered || left.signal.aborted) return;
    client.resume().end(headOf(code, 'Error', { 'content-type': 'application/json', connection: 'close' }) + failure(code, reason));
  };
  if (!isForApi(incoming)) return fail(400, 'it forwards to the API server and to no other host');
  try {
    const headers = { ...headersOf(incoming), connection: 'Upgrade', upgrade: incoming.headers.upgrade };
    const call = callApi(incoming.method, await narrowed(incoming, left.signal), headers, left.signal);
    call.on('error', (error) => fail(502, error.message));
    call.on('response', (answer) => {
      answered = true;
      client.resume().write(headOf(answer.statusCode, answer.statusMessage, { ...headersOf(answer, 'transfer-encoding'), connection: 'close' }));
      pipeline(answer, client, () => undefined);
    });
    call.on('upgrade', (answer, server, received) => {
      answered = true;
      client.write(headOf(answer.statusCode, answer.statusMessage, { ...headersOf(answer), connection: 'Upgrade', upgrade: answer.headers.upgrade }));
      client.write(received);
      server.write(sent);
      pipeline(server, client, () => client.destroy());
      pipeline(client, server, () => server.destroy());
    });
    call.end();
  } catch (error) {
    fail(502, (error as Error).message);
  }
}

function stop(reason: string): never {
  console.error('watch proxy: ' + reason);
  process.exit(1);
}

function serve(): void {
  if (!apiHost || !apiPort) stop('KUBERNETES_SERVICE_HOST and KUBERNETES_SERVICE_PORT are not set');
  if (/[^a-z0-9-]/.test(watched)) stop('WATCH_NAMESPACE must name one namespace, and is ' + JSON.stringify(watched));
  try {
    for (const file of ['/token', '/ca.crt']) readFileSync(account + file);
  } catch (error) {
    stop('the ServiceAccount token is not mounted: ' + (error as Error).message);
  }
  const unused = setTimeout(() => console.error('watch proxy: no call in five minutes; the manager may not read KUBECONFIG'), 300_000);
  createServer({ requestTimeout: 0, keepAliveTimeout: 0, maxHeaderSize: MAX_HEADER_BYTES }, (incoming, outgoing) => void forward(incoming, outgoing))
    .once('request', () => clearTimeout(unused))
    .on('upgrade', (incoming, client, sent) => void tunnel(incoming, client, sent))
    .on('error', (error) => stop(error.message))
    .listen(Number(port), LOOPBACK, () => console.log('watch proxy: listening on port ' + port + ' for ' + (watched || 'every namespace')));
  // A container's first process has no handler unless it sets one.
  process.on('SIGTERM', () => process.exit(0));
}

if (mode === 'serve') serve();
else connect(Number(port), LOOPBACK, () => process.exit(0)).on('error', (error) => stop(error.message));
