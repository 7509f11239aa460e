/** Real registries on loopback, images to push into them, and a relay that breaks what passes through it. */
import { createHash } from 'node:crypto';
import { createServer, request, type IncomingHttpHeaders, type IncomingMessage, type ServerResponse } from 'node:http';
import { connect, type AddressInfo } from 'node:net';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { Header } from 'tar';
import { scratch } from './files';
import { freePorts, startProcess, waitFor } from './processes';
import { onPath, runOk, tool, UNIT_TIER } from './tools';

export const CATALOG_LABEL = 'operators.operatorframework.io.index.configs.v1';
export const USER = { name: 'tester', password: 'correct horse' };
const HTPASSWD = 'tester:$2b$04$/HscCfoRvCS9hpFdfIxpTumdL5IQyQok5hi9LdGpEZik6hoxrs2zS\n';

async function started(port: number, server: ReturnType<typeof startProcess>) {
  const listens = () =>
    new Promise((done) =>
      connect(port, '127.0.0.1', function () {
        done(this.destroy());
      }).on('error', () => done(false)),
    );
  await waitFor('the registry', listens).catch(async (error) => {
    await server.stop();
    throw new Error(`${error.message}\n${server.log()}`);
  });
  return { host: `127.0.0.1:${port}`, port, stop: () => server.stop() };
}

/** `crane registry serve`: in memory, with no authentication. */
async function startRegistry() {
  const [port] = await freePorts(1);
  return started(port, startProcess(tool('crane'), ['registry', 'serve', '--address', `127.0.0.1:${port}`]));
}

type Registry = Awaited<ReturnType<typeof startRegistry>>;

/** A registry for the tests of the enclosing `describe`. */
export function useRegistry() {
  const registry = {} as Registry;
  beforeAll(async () => void Object.assign(registry, await startRegistry()));
  afterAll(() => registry.stop?.());
  return registry;
}

/** `describe`, skipped without the docker-registry program (Debian's package of that name) or openssl. CI must have both. */
export function describeDockerRegistry() {
  if (UNIT_TIER) return describe.skip;
  if (process.env.CI === 'true' || (onPath('docker-registry') && onPath('openssl'))) return describe;
  console.error('Skipping the registry login tests: docker-registry or openssl is not on PATH.');
  return describe.skip;
}

/** The Distribution registry. Several may share one `storage` folder. */
export async function startDockerRegistry(
  storage: string,
  options: { basic?: boolean; token?: object; tls?: { certificate: string; key: string } } = {},
) {
  const [port] = await freePorts(1);
  const folder = scratch({ htpasswd: HTPASSWD });
  const auth = options.basic
    ? { htpasswd: { realm: 'test', path: join(folder, 'htpasswd') } }
    : options.token && { token: options.token };
  const config = {
    version: '0.1',
    storage: { filesystem: { rootdirectory: storage } },
    http: { addr: `127.0.0.1:${port}`, tls: options.tls },
    auth,
  };
  return started(
    port,
    startProcess(onPath('docker-registry'), [
      'serve',
      join(scratch({ 'config.yml': JSON.stringify(config) }), 'config.yml'),
    ]),
  );
}

/** A self-signed certificate for 127.0.0.1 and registry.test. */
export function makeCertificate() {
  const folder = scratch();
  const [certificate, key] = [join(folder, 'tls.crt'), join(folder, 'tls.key')];
  const subject = ['-subj', '/CN=test', '-addext', 'subjectAltName=IP:127.0.0.1,DNS:registry.test'];
  runOk('openssl', [
    'req',
    '-x509',
    '-newkey',
    'rsa:2048',
    '-nodes',
    '-days',
    '2',
    '-keyout',
    key,
    '-out',
    certificate,
    ...subject,
  ]);
  return { certificate, key };
}

type LayerEntries = Record<string, string | Buffer | { symlink?: string; hardlink?: string }>;

/** A tar archive with exactly these names, however wrong. A name that ends in a slash is a folder. */
export function tarOf(entries: LayerEntries) {
  const blocks = Object.entries(entries).flatMap(([path, entry]) => {
    const isFile = typeof entry === 'string' || Buffer.isBuffer(entry);
    const { symlink, hardlink } = isFile ? { symlink: undefined, hardlink: undefined } : entry;
    const [linkpath, content] = [symlink ?? hardlink, Buffer.from(isFile ? entry : '')];
    const type = symlink ? 'SymbolicLink' : hardlink ? 'Link' : path.endsWith('/') ? 'Directory' : 'File';
    const header = Buffer.alloc(512);
    new Header({ path, type, linkpath, size: content.length, mode: 0o644, mtime: new Date(0) }).encode(header);
    return [header, content, Buffer.alloc(-content.length & 511)];
  });
  return Buffer.concat([...blocks, Buffer.alloc(1024)]);
}

export const sha256Of = (content: string | Buffer) => `sha256:${createHash('sha256').update(content).digest('hex')}`;

async function upload(url: string, method: string, body?: Buffer, type = 'application/octet-stream') {
  const response = await fetch(url, { method, body, headers: { 'content-type': type, connection: 'close' } });
  const text = await response.text();
  if (!response.ok) throw new Error(`${method} ${url}: ${response.status} ${text}`);
  return response;
}

/** Pushes a manifest or an index to `host/repository:tag`, and returns its descriptor. */
export async function pushManifest(reference: string, manifest: { mediaType: string; [field: string]: unknown }) {
  const [, host, repository, tag] = /^([^/]+)\/(.+):(.+)$/.exec(reference);
  const body = Buffer.from(JSON.stringify({ schemaVersion: 2, ...manifest }));
  await upload(`http://${host}/v2/${repository}/manifests/${tag}`, 'PUT', body, manifest.mediaType);
  return { mediaType: manifest.mediaType, digest: sha256Of(body), size: body.length };
}

/** Pushes an image to `host/repository:tag`. A layer is its entries, which are packed with gzip, or its bytes. */
export async function pushImage(
  reference: string,
  layers: (LayerEntries | Buffer)[],
  options: { labels?: object; docker?: boolean; config?: object } = {},
) {
  const [, host, repository] = /^([^/]+)\/(.+):(.+)$/.exec(reference);
  const pushBlob = async (mediaType: string, content: Buffer) => {
    const begun = await upload(`http://${host}/v2/${repository}/blobs/uploads/`, 'POST');
    const url = new URL(begun.headers.get('location'), `http://${host}`);
    url.searchParams.set('digest', sha256Of(content));
    await upload(url.href, 'PUT', content);
    return { mediaType, digest: sha256Of(content), size: content.length };
  };
  const [manifestType, configType, layerType] = options.docker
    ? ['docker.distribution.manifest.v2+json', 'docker.container.image.v1+json', 'docker.image.rootfs.diff.tar.gzip']
    : ['oci.image.manifest.v1+json', 'oci.image.config.v1+json', 'oci.image.layer.v1.tar+gzip'];
  const config = await pushBlob(
    `application/vnd.${configType}`,
    Buffer.from(
      JSON.stringify({ os: 'linux', architecture: 'amd64', config: { Labels: options.labels }, ...options.config }),
    ),
  );
  const pushed = [];
  for (const layer of layers) {
    pushed.push(
      await pushBlob(`application/vnd.${layerType}`, Buffer.isBuffer(layer) ? layer : gzipSync(tarOf(layer))),
    );
  }
  return {
    ...(await pushManifest(reference, { mediaType: `application/vnd.${manifestType}`, config, layers: pushed })),
    layers: pushed,
  };
}

/** An HTTP server in this process, so its clients must not block. It records what it is asked. */
export async function startHttp(handle: (request: IncomingMessage, response: ServerResponse) => unknown) {
  const requests: { url: string; authorization?: string }[] = [];
  const server = createServer((incoming, response) => {
    requests.push({ url: incoming.url, authorization: incoming.headers.authorization });
    handle(incoming, response);
  });
  await new Promise<void>((done) => server.listen(0, '127.0.0.1', done));
  const stop = () => new Promise((done) => server.close(done).closeAllConnections());
  return { host: `127.0.0.1:${(server.address() as AddressInfo).port}`, server, requests, stop };
}

type Fault = (exchange: {
  url: string;
  request: IncomingMessage;
  response: ServerResponse;
  body: Buffer;
  headers: IncomingHttpHeaders;
}) => unknown;

/** Passes GET requests on to a registry. `relay.fault` sees each answer first, and returns something truthy when it has replied itself. */
export async function startRelay(registryHost: string) {
  const state = { fault: undefined as Fault | undefined };
  const http = await startHttp((incoming, response) => {
    request(
      `http://${registryHost}${incoming.url}`,
      { headers: { accept: incoming.headers.accept }, agent: false },
      async (answer) => {
        const body = Buffer.concat(await answer.toArray());
        if (!state.fault?.({ url: incoming.url, request: incoming, response, body, headers: answer.headers })) {
          response.writeHead(answer.statusCode, answer.headers).end(body);
        }
      },
    )
      .on('error', () => response.destroy())
      .end();
  });
  return Object.assign(state, http);
}

/** Faults for a relay, each on the layers whose digest is given. */
export const faults = {
  flipByte:
    (digest: string): Fault =>
    ({ url, response, body, headers }) =>
      url.endsWith(digest) &&
      response.writeHead(200, headers).end(Buffer.concat([body.subarray(0, -1), Buffer.from([body.at(-1) ^ 1])])),
  cut:
    (digest: string): Fault =>
    ({ url, response, body, headers }) =>
      url.endsWith(digest) && [
        response.writeHead(200, headers).write(body.subarray(0, body.length >> 1), () => response.destroy()),
      ],
};
