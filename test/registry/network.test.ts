import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Cache, cacheDir } from '../../lib/registry/cache';
import { proxyFor } from '../../lib/registry/http/transport';
import { Repository } from '../../lib/registry/oci/repository';
import { lookUpDigest } from '../../lib/registry/pull';
import { requestFor } from '../../lib/registry/request';
import { scratch } from '../support/files';
import { faults, pushImage, sha256Of, startHttp, startRelay, useRegistry } from '../support/registry';
import { describeWith } from '../support/tools';
import { basic, expectNothingUnpacked, FILES, kept, logIn, pull, pulled, servers, startProxy } from './fixtures';

describeWith('crane')('a registry behind a relay', () => {
  const registry = useRegistry();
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
    ['a manifest with a wrong byte', () => faults.flipByte('/manifests/1'), /the manifest that should have the digest/],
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

  test('a digest is looked up without a pull, where the registry allows', async () => {
    const methods = [];
    const site = await kept(
      startHttp(({ method, url }, response) => {
        methods.push(method);
        const headers = url.endsWith('told') ? { 'docker-content-digest': top.digest } : {};
        response.writeHead(200, headers).end('{}');
      }),
    );
    expect([await lookUpDigest(`${site.host}/a:told`, {}), methods.splice(0)]).toEqual([top.digest, ['HEAD']]);
    expect([await lookUpDigest(`${site.host}/a:1`, {}), methods]).toEqual([sha256Of('{}'), ['HEAD', 'GET']]);
  });

  test('a 403 for a tag means that it is absent, but only to a push', async () => {
    relay.fault = ({ response }) => response.writeHead(403).end();
    const lookUp = (isPushing) => new Repository(requestFor(image, 'bundle', {}), isPushing).lookUp('2');
    expect(await lookUp(true)).toBeUndefined();
    await expect(lookUp(false)).rejects.toThrow('access is denied');
  });

  test('a pull starts again when the cache is emptied under it', async () => {
    const two = await pushImage(`${registry.host}/relayed:2`, [FILES, { 'manifests/more.yaml': '' }]);
    relay.fault = ({ url }) => {
      if (url.endsWith(two.layers[1].digest)) relay.fault = void new Cache(cacheDir()).prune(Infinity);
    };
    expect(await pulled(`${relay.host}/relayed:2`)).toMatchObject(FILES);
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
      if (request.headers.authorization !== `Basic ${basic()}`) {
        return response.writeHead(401, { 'www-authenticate': 'Basic realm="r"' }).end();
      }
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
    writeFileSync(new Cache(cacheDir()).blobPath(layer), 'damaged');
    expect([await pulled(pinned), relay.requests.map((request) => request.url)]).toEqual([
      FILES,
      [`/v2/relayed/blobs/${layer}`],
    ]);
  });

  test('a refusal by the host that it redirects to is not blamed on the login', async () => {
    const storage = await kept(startHttp((_request, response) => response.writeHead(403).end()));
    relay.fault = ({ url, response }) =>
      url.endsWith(layer) && response.writeHead(307, { location: `http://${storage.host}/` }).end();
    await expect(pull(image)).rejects.toThrow(new RegExp(`${storage.host} answered 403; check that this network`));
  });

  test('a cache that cannot be written is named', async () => {
    await expect(pull(image, { cacheDir: join(scratch({ file: '' }), 'file') })).rejects.toThrow(
      /the cache cannot be written.*OPSYNTH_CACHE_DIR/,
    );
  });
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

test('a proxy that hangs up is tried four times, and one with a broken password not at all', async () => {
  const proxy = await kept(startHttp(() => undefined));
  let tunnels = 0;
  proxy.server.on('connect', (_request, socket) => [tunnels++, socket.end()]);
  process.env.HTTPS_PROXY = `http://${proxy.host}`;
  await expect(pull('registry.test/a:1')).rejects.toThrow(/the proxy hung up \(tried 4 times\)/);
  for (const password of [`a@${proxy.host}#b`, 'hunter2%zz']) {
    process.env.HTTPS_PROXY = `http://me:${password}@${proxy.host}`;
    await expect(pull('registry.test/a:1')).rejects.toThrow(/^HTTPS_PROXY or HTTP_PROXY: the value is not/);
  }
  expect(tunnels).toBe(4);
});
