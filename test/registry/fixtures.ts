/** Gives each test that imports it an empty cache and no logins, and stops the servers that the test keeps. */
import { createPrivateKey, sign, X509Certificate } from 'node:crypto';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { cacheDir } from '../../lib/registry/cache';
import { pullAndUnpack } from '../../lib/registry/oci/image';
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

/** A token server that knows one user, and the settings with which the Distribution registry trusts it. */
export async function startTokenServer(tls) {
  const tokens = await kept(
    startHttp(async (request, response) => {
      const form = new URLSearchParams(
        request.method === 'POST' ? (await request.toArray()).join('') : request.url.split('?')[1],
      );
      if (request.headers.authorization !== `Basic ${basic()}` && form.get('refresh_token') !== 'identity') {
        return response.writeHead(401).end();
      }
      const [type, name, actions] = form.get('scope').split(':');
      const header = {
        typ: 'JWT',
        alg: 'RS256',
        x5c: [new X509Certificate(readFileSync(tls.certificate)).raw.toString('base64')],
      };
      const claims = {
        iss: 'tests',
        aud: form.get('service'),
        exp: Math.floor(Date.now() / 1000) + 3600,
        access: [{ type, name, actions: actions.split(',') }],
      };
      const signed = [header, claims].map((part) => Buffer.from(JSON.stringify(part)).toString('base64url')).join('.');
      response.end(
        JSON.stringify({
          token: `${signed}.${sign('sha256', Buffer.from(signed), createPrivateKey(readFileSync(tls.key))).toString('base64url')}`,
        }),
      );
    }),
  );
  const token = {
    realm: `http://${tokens.host}/token`,
    service: 'the registry',
    issuer: 'tests',
    rootcertbundle: tls.certificate,
  };
  return { tokens, token };
}
