/** Gives each test that imports it an empty cache and no logins, and stops the servers that the test keeps. */
import { existsSync, writeFileSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { cacheDir } from '../../lib/registry/cache';
import { pullAndUnpack } from '../../lib/registry/image';
import { readTree, scratch } from '../support/files';
import { startHttp, USER } from '../support/registry';

export const FILES = {
  'manifests/csv.yaml': 'kind: ClusterServiceVersion\n',
  'metadata/annotations.yaml': 'annotations: {}\n',
};
export const basic = (password = USER.password) => Buffer.from(`${USER.name}:${password}`).toString('base64');

const environment = { ...process.env };
export const servers = [];
export const kept = async (starting) => servers[servers.push(await starting) - 1];

beforeEach(() => {
  const unrelated = Object.entries(environment).filter(([name]) => !/_proxy$|^REGISTRY_AUTH_FILE$|^XDG_/i.test(name));
  process.env = {
    ...Object.fromEntries(unrelated),
    OPSYNTH_CACHE_DIR: scratch(),
    DOCKER_CONFIG: scratch(),
    XDG_CONFIG_HOME: scratch(),
  };
});
afterEach(() => Promise.all(servers.splice(0).map((server) => server.stop())));
afterAll(() => void (process.env = environment));

/** In this process, so that the tests' own servers can answer. */
export async function pull(image, options = {}) {
  return pullAndUnpack({
    image,
    kind: 'bundle',
    cacheDir: cacheDir(),
    plainHttp: [],
    timeoutSeconds: 120,
    maxUnpackedBytes: 1 << 20,
    ...options,
  });
}
export const pulled = async (image, options = {}) => readTree((await pull(image, options)).folder);
export const logIn = (config) => writeFileSync(join(process.env.DOCKER_CONFIG, 'config.json'), JSON.stringify(config));

export function expectNothingUnpacked() {
  expect(existsSync(join(cacheDir(), 'v1/bundles'))).toBe(false);
  expect(Object.keys(readTree(cacheDir())).filter((path) => !path.startsWith('v1/blobs/'))).toEqual([]);
}

/** A proxy that leads every name to one loopback port. */
export async function startProxy(port) {
  const proxy = await kept(startHttp((_request, response) => response.writeHead(405).end()));
  const tunnels = [];
  proxy.server.on('connect', (request, socket) => {
    tunnels.push([request.url, request.headers['proxy-authorization']]);
    const far = connect(port, '127.0.0.1', () => {
      socket.write('HTTP/1.1 200 OK\r\n\r\n');
      socket.pipe(far).pipe(socket);
    });
    for (const end of [socket, far]) end.on('error', () => undefined);
    servers.unshift({ stop: () => [socket.destroy(), far.destroy()] });
  });
  process.env.HTTPS_PROXY = process.env.HTTP_PROXY = `http://me:secret@${proxy.host}`;
  return tunnels;
}
