import { createPrivateKey, sign, X509Certificate } from 'node:crypto';
import { chmodSync, existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { connect } from 'node:net';
import { delimiter, join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { Cache } from '../../../lib/sources/registry/cache';
import { findCredentials } from '../../../lib/sources/registry/credentials';
import { ImagePull } from '../../../lib/sources/registry/image';
import { pullImage } from '../../../lib/sources/registry/pull';
import { proxyFor } from '../../../lib/sources/registry/transport';
import { readTree, scratch } from '../../support/files';
import {
  CATALOG_LABEL,
  describeDockerRegistry,
  faults,
  makeCertificate,
  pushImage,
  pushManifest,
  startDockerRegistry,
  startHttp,
  startRelay,
  tarOf,
  useRegistry,
  USER,
} from '../../support/registry';
import { describeWith } from '../../support/tools';

const FILES = {
  'manifests/csv.yaml': 'kind: ClusterServiceVersion\n',
  'metadata/annotations.yaml': 'annotations: {}\n',
};
const basic = (password = USER.password) => Buffer.from(`${USER.name}:${password}`).toString('base64');

const environment = { ...process.env };
const servers = [];
const kept = async (starting) => servers[servers.push(await starting) - 1];
let cacheDir;

beforeEach(() => {
  cacheDir = scratch();
  const unrelated = Object.entries(environment).filter(([name]) => !/_proxy$|^REGISTRY_AUTH_FILE$|^XDG_/i.test(name));
  process.env = {
    ...Object.fromEntries(unrelated),
    OPSYNTH_CACHE_DIR: cacheDir,
    DOCKER_CONFIG: scratch(),
    XDG_CONFIG_HOME: scratch(),
  };
});
afterEach(() => Promise.all(servers.splice(0).map((server) => server.stop())));
afterAll(() => void (process.env = environment));

/** In this process, so that the tests' own servers can answer. */
async function pull(image, options = {}) {
  return new ImagePull({
    image,
    kind: 'bundle',
    cacheDir,
    plainHttp: [],
    timeoutSeconds: 120,
    maxUnpackedBytes: 1 << 20,
    ...options,
  }).run();
}
const pulled = async (image, options = {}) => readTree((await pull(image, options)).folder);
const logIn = (config) => writeFileSync(join(process.env.DOCKER_CONFIG, 'config.json'), JSON.stringify(config));

function expectNothingUnpacked() {
  expect(existsSync(join(cacheDir, 'v1/bundles'))).toBe(false);
  expect(Object.keys(readTree(cacheDir)).filter((path) => !path.startsWith('v1/blobs/'))).toEqual([]);
}

/** A proxy that leads every name to one loopback port. */
async function startProxy(port) {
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

describeWith('crane')('a registry without login', () => {
  const registry = useRegistry();
  let count = 0;
  const pushed = async (layers, options = {}) => {
    const image = `${registry.host}/layers:${count++}`;
    await pushImage(image, layers, options);
    return image;
  };

  /** One frame with one raw block, which is the simplest valid zstd. */
  const zstd = (content) =>
    Buffer.concat([
      Buffer.from([0x28, 0xb5, 0x2f, 0xfd, 0, 0x50]),
      Buffer.from(new Uint32Array([(content.length << 3) | 1]).buffer, 0, 3),
      content,
    ]);

  test.each([
    ['OCI with gzip', [FILES], {}],
    ['Docker', [FILES], { docker: true }],
    ['no compression', [tarOf(FILES)], {}],
    ['zstd', [zstd(tarOf(FILES))], {}],
    ['empty layers', [{}, FILES, gzipSync('')], {}],
    [
      'absolute and dotted names',
      [
        {
          './': '',
          '/manifests/csv.yaml': FILES['manifests/csv.yaml'],
          './metadata/annotations.yaml': FILES['metadata/annotations.yaml'],
        },
      ],
      {},
    ],
    [
      'a base image with links',
      [{ 'etc/passwd': 'root', 'etc/mtab': { symlink: '/proc/mounts' }, bin: { symlink: '../../usr/bin' } }, FILES],
      {},
    ],
    ['a file replaced', [{ 'manifests/csv.yaml': 'old' }, FILES], {}],
    [
      'whiteouts',
      [
        { ...FILES, 'manifests/old.yaml': '', 'manifests/sub/a': '' },
        { 'manifests/.wh.old.yaml': '', 'manifests/.wh.sub': '' },
      ],
      {},
    ],
    [
      'whiteouts after the files of their own layer',
      [{ 'manifests/old.yaml': '' }, { ...FILES, 'manifests/.wh..wh..opq': '', '.wh.metadata': '' }],
      {},
    ],
    [
      'links within the image',
      [
        {
          'data/m/x': FILES['manifests/csv.yaml'],
          'data/m/csv.yaml': { hardlink: 'data/m/x' },
          'data/a': FILES['metadata/annotations.yaml'],
        },
        {
          manifests: { symlink: '/data/m' },
          'data/m/.wh.x': '',
          'metadata/annotations.yaml': { symlink: '../data/a' },
        },
      ],
      {},
    ],
  ])('unpacks %s', async (_name, layers, options) => {
    expect(await pulled(await pushed(layers, options))).toEqual(FILES);
  });

  test.each([
    [
      'a path that climbs out',
      [{ ...FILES, 'manifests/../../escaped': 'x' }],
      "the path 'manifests/../../escaped' points outside the image",
    ],
    [
      'a hard link that climbs out',
      [{ ...FILES, 'manifests/a': { hardlink: '../outside' } }],
      'points outside the image',
    ],
    [
      'a link to nothing',
      [{ ...FILES, 'manifests/a': { symlink: '../../../absent' } }],
      "the link 'manifests/a' points outside the image",
    ],
    ['a link in a circle', [{ ...FILES, 'manifests/a': { symlink: '.' } }], 'in a circle'],
    ['a file past the limit', [{ ...FILES, zeros: Buffer.alloc(2 << 20) }], 'unpacks to more than the limit of 1 MiB'],
    [
      'layers past the limit together',
      [{ a: Buffer.alloc(600_000) }, { b: Buffer.alloc(600_000) }],
      'unpacks to more than the limit',
    ],
    [
      'links past the limit',
      [{ 'manifests/a': Buffer.alloc(600_000), 'manifests/b': { symlink: 'a' } }],
      'unpacks to more than the limit',
    ],
    ['a layer compressed twice', [gzipSync(gzipSync(tarOf(FILES)))], 'is not a tar archive'],
    ['a layer that is no archive', [Buffer.from('text '.repeat(500))], 'is not a tar archive'],
    [
      'an archive cut short',
      [tarOf({ 'manifests/a': Buffer.alloc(5000, 1) }).subarray(0, 2000)],
      'is not a tar archive',
    ],
    ['gzip cut short', [gzipSync(tarOf(FILES)).subarray(0, 60)], 'is not a tar archive'],
    ["an operator's own image", [{ manager: 'x' }], 'the image is not a bundle'],
  ])('refuses %s', async (_name, layers, message) => {
    await expect(pull(await pushed(layers))).rejects.toThrow(message);
    expectNothingUnpacked();
  });

  test('neither writes nor reads through a link to a folder of this machine', async () => {
    const outside = scratch({ 'secret.yaml': 'secret' });
    const image = await pushed([{ manifests: { symlink: outside } }, FILES]);
    expect(await pulled(image)).toEqual(FILES);
    expect(readdirSync(outside)).toEqual(['secret.yaml']);
    await expect(
      pull(await pushed([{ ...FILES, 'manifests/a': { symlink: join(outside, 'secret.yaml') } }])),
    ).rejects.toThrow('points outside');
  });

  test('takes a catalog from the folder that its label names, and tells a catalog from a bundle', async () => {
    const image = await pushed([{ 'bin/opm': 'x', 'fbc/widget/c.json': '{}', 'configs/no.json': '{}' }], {
      labels: { [CATALOG_LABEL]: '/fbc' },
    });
    expect(await pulled(image, { kind: 'catalog' })).toEqual({ 'widget/c.json': '{}' });
    await expect(pull(image)).rejects.toThrow('the image is a catalog, not a bundle');
    await expect(pull(await pushed([FILES]), { kind: 'catalog' })).rejects.toThrow('the image is not a catalog');
  });

  test.each([
    ['application/vnd.oci.image.index.v1+json', ['unknown/unknown', 'linux/arm64', 'linux/amd64'], 'linux/amd64'],
    ['application/vnd.docker.distribution.manifest.list.v2+json', ['windows/amd64', 'linux/s390x'], 'linux/s390x'],
  ])('of %s with %j takes %s, and pins the index', async (mediaType, platforms, expected) => {
    const manifests = [];
    for (const platform of platforms) {
      const { layers: _layers, ...descriptor } = await pushImage(`${registry.host}/multi:part`, [
        { 'manifests/a': platform },
      ]);
      manifests.push({ ...descriptor, platform: { os: platform.split('/')[0], architecture: platform.split('/')[1] } });
    }
    const index = await pushManifest(`${registry.host}/multi:1`, { mediaType, manifests });
    const { digest, folder } = await pull(`${registry.host}/multi:1`);
    expect([digest, readTree(folder)]).toEqual([index.digest, { 'manifests/a': expected }]);
    await pushManifest(`${registry.host}/multi:2`, { mediaType, manifests: manifests.slice(0, 1) });
    await expect(pull(`${registry.host}/multi:2`)).rejects.toThrow('the index has no Linux image');
  });

  test('pulls synchronously, from a mirror, and reports errors the same way', async () => {
    await pushImage(`${registry.host}/copy/team/widget:1`, [FILES]);
    const mirrors = { '127.0.0.1:1': `${registry.host}/wrong`, '127.0.0.1:1/acme': `${registry.host}/copy/team` };
    expect(readTree(pullImage('oci://127.0.0.1:1/acme/widget:1', 'bundle', { pull: { mirrors } }).folder)).toEqual(
      FILES,
    );
    expect(() => pullImage(`oci://${registry.host}/absent:1`, 'bundle', {})).toThrow(
      /absent:1: there is no such image/,
    );
    expect(() => pullImage(`oci://${registry.host}/widget@sha256:abc`, 'bundle', {})).toThrow(
      'this is not an image reference',
    );
  });

  describe('through a relay', () => {
    let relay, image, top, layer;
    beforeEach(async () => {
      relay = await kept(startRelay(registry.host));
      image = `${relay.host}/relayed:1`;
      top = await pushImage(`${registry.host}/relayed:1`, [FILES]);
      layer = top.layers[0].digest;
    });
    const times = (most, fault) => {
      let seen = 0;
      return (exchange) => seen < most && fault(exchange) && ++seen;
    };

    test.each([
      [
        'a layer with a wrong byte',
        () => faults.flipByte(layer),
        /a blob that should have the digest sha256:\w+ has the digest/,
      ],
      [
        'a manifest with a wrong byte',
        () => faults.flipByte('/manifests/1'),
        /the manifest that should have the digest/,
      ],
      [
        'a layer that is too long',
        () =>
          ({ url, response }) =>
            url.endsWith(layer) && response.end(Buffer.alloc(99_999)),
        /is longer than its \d+ bytes/,
      ],
      [
        'a connection that is always cut',
        () => faults.cut(layer),
        /the connection to 127\.0\.0\.1:\d+ was cut.*tried 4 times/,
      ],
      [
        'a long rate limit',
        () =>
          ({ response }) =>
            response.writeHead(429, { 'retry-after': '3600' }).end(),
        /answered 429, and asks to wait 3600 s/,
      ],
      [
        'a redirect loop',
        () =>
          ({ url, response }) =>
            response.writeHead(307, { location: url }).end(),
        /redirects more than 10 times/,
      ],
      [
        'a web page',
        () =>
          ({ response }) =>
            response.end('<html>'),
        /did not send an OCI or Docker schema 2 manifest/,
      ],
    ])('%s is an error, and the next pull works', async (_name, fault, message) => {
      relay.fault = fault();
      await expect(pull(image)).rejects.toThrow(message);
      expectNothingUnpacked();
      relay.fault = undefined;
      expect(await pulled(image)).toEqual(FILES);
    });

    test('a manifest other than the one asked for by digest is refused, whatever the header says', async () => {
      relay.fault = ({ response, body }) => response.end(`${body} `);
      await expect(pull(`${relay.host}/relayed@${top.digest}`)).rejects.toThrow(`should have the digest ${top.digest}`);
    });

    test('a silent registry times out', async () => {
      relay.fault = () => true;
      await expect(pull(image, { timeoutSeconds: 0.2, plainHttp: [relay.host] })).rejects.toThrow(
        /timed out.*pull\.timeoutSeconds/,
      );
    });

    test('a silent proxy times out', async () => {
      relay.server.on('connect', (_request, socket) =>
        servers.unshift({ stop: () => socket.on('error', () => undefined).destroy() }),
      );
      process.env.HTTPS_PROXY = relay.host;
      await expect(pull('registry.test/relayed:1', { timeoutSeconds: 0.2 })).rejects.toThrow(
        `registry.test (through the proxy ${relay.host}) timed out`,
      );
    });

    test.each([
      [
        '429',
        () =>
          ({ response }) =>
            response.writeHead(429, { 'retry-after': '0' }).end(),
      ],
      [
        '503',
        () =>
          ({ response }) =>
            response.writeHead(503).end(),
      ],
      ['a cut', () => faults.cut(layer)],
    ])('%s twice is outlasted', async (_name, fault) => {
      relay.fault = times(2, fault());
      expect(await pulled(image)).toEqual(FILES);
      expect(relay.requests).toHaveLength(5);
    });

    test("a redirect to another port carries no credentials, and that host's challenge is met without them", async () => {
      const tokens = await kept(startHttp((_request, response) => response.end('{"access_token": "anonymous"}')));
      const store = await kept(startRelay(registry.host));
      store.fault = ({ request, response }) =>
        !request.headers.authorization &&
        response.writeHead(401, { 'www-authenticate': `Bearer realm="http://${tokens.host}/"` }).end();
      relay.fault = ({ url, request, response }) => {
        if (request.headers.authorization !== `Basic ${basic()}`)
          return response.writeHead(401, { 'www-authenticate': 'Basic realm="r"' }).end();
        return url.includes('/blobs/') && response.writeHead(307, { location: `http://${store.host}${url}` }).end();
      };
      logIn({ auths: { [relay.host]: { auth: basic() } } });
      expect(await pulled(image)).toEqual(FILES);
      expect([...tokens.requests, ...store.requests].map((request) => request.authorization)).toEqual([
        undefined,
        undefined,
        'Bearer anonymous',
        'Bearer anonymous',
      ]);
    });

    test('away from loopback, plain HTTP needs the option, for the registry and for where it refers to', async () => {
      await startProxy(Number(relay.host.split(':')[1]));
      const remote = 'registry.test/relayed:1';
      await expect(pull(remote)).rejects.toThrow(/does not speak TLS; to use plain HTTP, list registry\.test/);
      for (const [status, headers, message] of [
        [307, { location: 'http://store.test/x?signature=1' }, /refers to store\.test over plain HTTP/],
        [401, { 'www-authenticate': 'Bearer realm="http://tokens.test/"' }, /refers to tokens\.test over plain HTTP/],
        [307, { location: `http://${registry.host}/v2/` }, /which is local to this machine/],
      ] as const) {
        relay.fault = ({ response }) => response.writeHead(status, headers).end();
        await expect(pull(remote, { plainHttp: ['registry.test'] })).rejects.toThrow(message);
      }
      relay.fault = undefined;
      expect(await pulled(remote, { plainHttp: ['registry.test'] })).toEqual(FILES);
    });

    test('a damaged folder is unpacked again with no request, and a damaged blob is fetched again', async () => {
      const pinned = `${relay.host}/relayed@${top.digest}`;
      const { folder } = await pull(pinned);
      writeFileSync(join(folder, 'manifests/csv.yaml'), 'edited');
      relay.requests.length = 0;
      expect([await pulled(pinned), relay.requests]).toEqual([FILES, []]);
      rmSync(join(folder, 'metadata'), { recursive: true });
      writeFileSync(new Cache(cacheDir).blobPath(layer), 'damaged');
      expect([await pulled(pinned), relay.requests.map((request) => request.url)]).toEqual([
        FILES,
        [`/v2/relayed/blobs/${layer}`],
      ]);
    });

    test('a cache that cannot be written is named', async () => {
      await expect(pull(image, { cacheDir: join(scratch({ file: '' }), 'file') })).rejects.toThrow(
        /the cache cannot be written.*OPSYNTH_CACHE_DIR/,
      );
    });
  });
});

describeDockerRegistry()('docker-registry', () => {
  let storage, tls;
  beforeAll(async () => {
    [storage, tls] = [scratch(), makeCertificate()];
    const open = await startDockerRegistry(storage);
    await pushImage(`${open.host}/team/widget:1`, [FILES]).finally(open.stop);
  });

  /** Puts docker-credential-test on PATH. It knows one server. */
  function installHelper(server, Username, Secret) {
    const script = `#!/bin/sh\n[ "$1 $(cat)" = 'get ${server}' ] || { echo 'credentials not found in native keychain'; exit 1; }\necho '${JSON.stringify({ Username, Secret })}'\n`;
    const folder = scratch({ 'docker-credential-test': script });
    chmodSync(join(folder, 'docker-credential-test'), 0o755);
    process.env.PATH = [folder, process.env.PATH].join(delimiter);
  }

  test('with basic login takes credentials from each place, and never shows them', async () => {
    const { host } = await kept(startDockerRegistry(storage, { basic: true }));
    const image = `${host}/team/widget:1`;
    await expect(pull(image)).rejects.toThrow(
      `access is denied, and there are no credentials: ${host} answered 401; run 'docker login ${host}'`,
    );
    logIn({ credsStore: 'absent' });
    await expect(pull(image)).rejects.toThrow('docker-credential-absent is not on PATH');
    const wrong = { [host]: { auth: basic('hunter2') } };
    logIn({ auths: wrong });
    const { message } = await pull(image).catch((error) => error);
    expect(message).toMatch(/access is denied with the credentials from .*config\.json/);
    expect(message).not.toMatch(new RegExp(`hunter2|${basic('hunter2')}`));
    expectNothingUnpacked();
    installHelper(host, USER.name, USER.password);
    for (const config of [
      { auths: { [host]: { auth: basic() } } },
      { auths: { [`https://${host}/v2/`]: { username: USER.name, password: USER.password } } },
      { auths: { ...wrong, [`${host}/team`]: { auth: basic() } } },
      { auths: wrong, credsStore: 'test' },
      { auths: wrong, credsStore: 'absent', credHelpers: { [host]: 'test' } },
    ]) {
      logIn(config);
      expect(await pulled(image)).toEqual(FILES);
    }
    logIn({});
    process.env.REGISTRY_AUTH_FILE = join(
      scratch({ auth: JSON.stringify({ auths: { [host]: { auth: basic() } } }) }),
      'auth',
    );
    expect(await pulled(image)).toEqual(FILES);
  });

  test('with token login takes a password or an identity token', async () => {
    const tokens = await kept(
      startHttp(async (request, response) => {
        const form = new URLSearchParams(
          request.method === 'POST' ? (await request.toArray()).join('') : request.url.split('?')[1],
        );
        if (request.headers.authorization !== `Basic ${basic()}` && form.get('refresh_token') !== 'identity')
          return response.writeHead(401).end();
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
          access: [{ type, name, actions: [actions] }],
        };
        const signed = [header, claims]
          .map((part) => Buffer.from(JSON.stringify(part)).toString('base64url'))
          .join('.');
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
    const { host } = await kept(startDockerRegistry(storage, { token }));
    const image = `${host}/team/widget:1`;
    logIn({ auths: { [host]: { auth: basic('hunter2') } } });
    await expect(pull(image)).rejects.toThrow('access is denied with the credentials from');
    logIn({ auths: { [host]: { auth: basic() } } });
    expect(await pulled(image)).toEqual(FILES);
    expect(tokens.requests).toHaveLength(2);
    installHelper(host, '<token>', 'identity');
    logIn({ credsStore: 'test' });
    expect(await pulled(image)).toEqual(FILES);
  });

  test('with a private authority needs its certificate, directly and through a proxy', async () => {
    const { host, port } = await kept(startDockerRegistry(storage, { tls }));
    await expect(pull(`${host}/team/widget:1`)).rejects.toThrow(/is not trusted.*pull\.caFile/);
    await expect(pull(`${host}/team/widget:1`, { caFile: tls.key })).rejects.toThrow('the file holds no certificate');
    expect(await pulled(`${host}/team/widget:1`, { caFile: tls.certificate })).toEqual(FILES);
    const tunnels = await startProxy(port);
    process.env.SSL_CERT_FILE = tls.certificate;
    expect(await pulled('registry.test/team/widget:1')).toEqual(FILES);
    expect(tunnels[0]).toEqual(['registry.test:443', `Basic ${btoa('me:secret')}`]);
    await expect(pull('impostor.test/team/widget:1')).rejects.toThrow('is not trusted');
  });
});

test("Docker Hub's credentials are found under their old key, and a broken file is not quoted", () => {
  logIn({ auths: { 'https://index.docker.io/v1/': { auth: basic() } } });
  expect([findCredentials('docker.io', 'library/a').basic, findCredentials('docker.io.test', 'a').basic]).toEqual([
    basic(),
    undefined,
  ]);
  writeFileSync(join(process.env.DOCKER_CONFIG, 'config.json'), '{"auths": hunter2');
  expect(() => findCredentials('docker.io', 'a')).toThrow(
    /config\.json: the file is not valid JSON; correct it, or remove it and run 'docker login' again$/,
  );
});

test.each([
  ['https://a.test', '', true],
  ['http://a.test', '', false],
  ['https://localhost:5000', '', false],
  ['https://a.test', '*', false],
  ['https://b.a.test', 'x, .a.test', false],
  ['https://b.a.test', 'A.test', false],
  ['https://ba.test', 'a.test', true],
  ['https://a.test', 'a.test:443', false],
  ['https://a.test', 'a.test:5000', true],
  ['https://192.0.2.7', '192.0.2.0/24', false],
  ['https://192.0.2.7', '192.0.2.0/30', true],
])('%s with NO_PROXY=%j is proxied: %s', (url, NO_PROXY, expected) => {
  expect(proxyFor(new URL(url), { https_proxy: 'proxy.test:3128', NO_PROXY })).toBe(
    expected ? 'http://proxy.test:3128' : undefined,
  );
});
