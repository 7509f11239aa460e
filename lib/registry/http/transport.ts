/** How a URL is reached: directly or through a proxy, and whose certificates are trusted. */
import { existsSync, readdirSync } from 'node:fs';
import { BlockList, isIP } from 'node:net';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { createSecureContext, rootCertificates, type SecureContext } from 'node:tls';
import { Agent, buildConnector, Pool, ProxyAgent, type Dispatcher } from 'undici';
import { codeOf, OpsynthError } from '../../base/errors';
import { Memo } from '../../base/remember';
import { encodingOf, readBytes } from '../../base/text';
import type { Connection } from '../options';

const SYSTEM_BUNDLES = ['/etc/ssl/certs/ca-certificates.crt', '/etc/pki/tls/certs/ca-bundle.crt', '/etc/ssl/cert.pem'];

export function isLoopback(url: URL): boolean {
  return /^(?:localhost|127\.\d+\.\d+\.\d+|\[::1\])$/.test(url.hostname);
}

/** The proxy for a URL, by the variables that curl and Go read. Loopback is never proxied. */
export function proxyFor(url: URL, env: NodeJS.ProcessEnv = process.env): string | undefined {
  const proxy = url.protocol === 'https:' ? env.HTTPS_PROXY || env.https_proxy : env.HTTP_PROXY || env.http_proxy;
  const exceptions = (env.NO_PROXY || env.no_proxy || '').toLowerCase().match(/[^\s,]+/g) ?? [];
  if (!proxy || isLoopback(url) || exceptions.some((exception) => covers(exception, url))) return undefined;
  return proxy.includes('://') ? proxy : `http://${proxy}`;
}

function covers(exception: string, url: URL): boolean {
  const host = url.hostname.replace(/^\[|\]$/g, '');
  if (exception === '*' || exception === host) return true;
  const [, network = '', bits] = /^(.+)\/(\d+)$/.exec(exception) ?? [];
  if (isIP(network)) {
    if (isIP(host) !== isIP(network) || Number(bits) > (isIP(host) === 4 ? 32 : 128)) return false;
    const [list, family] = [new BlockList(), isIP(host) === 4 ? ('ipv4' as const) : ('ipv6' as const)];
    list.addSubnet(network, Number(bits), family);
    return list.check(host, family);
  }
  const [, domain, port] = /^\*?\.?(.*?)(?::(\d+))?$/.exec(exception)!;
  const ownPort = url.port || (url.protocol === 'https:' ? '443' : '80');
  return `.${url.hostname}`.endsWith(`.${domain}`) && (port ?? ownPort) === ownPort;
}

/** Reading the system's certificates takes longer than most downloads, so it is done once for each set of them. */
const secureContexts = new Memo();

export class Transport {
  private readonly dispatchers = new Map<string | undefined, Dispatcher>();
  private readonly secureContext: SecureContext;

  constructor(
    private readonly request: Connection,
    host: string,
  ) {
    requireWebAssembly();
    const ca = authorities(host, request.caFile);
    this.secureContext = secureContexts.once(ca.join(), () => createSecureContext({ ca }));
  }

  public dispatcherFor(url: URL): Dispatcher {
    const proxy = proxyFor(url);
    if (!this.dispatchers.has(proxy)) this.dispatchers.set(proxy, this.create(proxy));
    return this.dispatchers.get(proxy)!;
  }

  private create(proxy?: string): Dispatcher {
    const timeout = Math.ceil(this.request.timeoutSeconds * 1000);
    const tls = { secureContext: this.secureContext, timeout };
    const timeouts = { headersTimeout: timeout, bodyTimeout: timeout };
    if (proxy === undefined) return new Agent({ ...timeouts, connect: { ...tls, autoSelectFamily: true } });
    // The value is not shown: it may hold a password.
    if (!isProxyAddress(proxy)) {
      const remedy = "write 'http://host:port', or 'http://user:password@host:port' with the password percent-encoded";
      throw new OpsynthError('HTTPS_PROXY or HTTP_PROXY', 'the value is not the URL of an HTTP proxy', remedy);
    }
    const clientFactory = (origin: URL): Dispatcher => tunnels(origin, timeouts, buildConnector(tls));
    return new ProxyAgent({ ...timeouts, uri: proxy, requestTls: tls, clientFactory });
  }
}

declare const WebAssembly: { Memory: new (pages: { initial: number }) => unknown };
let hasWebAssembly = false;

/** undici parses HTTP in WebAssembly, for which Node.js reserves 10 GB of addresses. */
function requireWebAssembly(): void {
  try {
    hasWebAssembly ||= Boolean(new WebAssembly.Memory({ initial: 1 }));
  } catch {
    throw new OpsynthError(
      'ulimit -v',
      'the limit on virtual memory is too low for Node.js to download anything',
      'lift it, or set NODE_OPTIONS=--disable-wasm-trap-handler',
    );
  }
}

/** A password with a bare '#', '?' or '/' in it makes its first part look like the host. */
function isProxyAddress(proxy: string): boolean {
  try {
    const { protocol, username, password, pathname, search, hash } = new URL(proxy);
    decodeURIComponent(username + password);
    return /^https?:$/.test(protocol) && !(pathname + search + hash).includes('@');
  } catch {
    return false;
  }
}

/** The connections to a proxy, on which tunnels are opened. */
function tunnels(origin: URL, options: Pool.Options, dial: buildConnector.connector): Dispatcher {
  // The connector finds the name for TLS from the host, and gives none for an IP address, as it must.
  const pool = new Pool(origin, {
    ...options,
    connect: (target, done) => dial({ ...target, servername: undefined }, done),
  });
  const open = pool.connect.bind(pool);
  const connect = (request: Dispatcher.ConnectOptions): Promise<Dispatcher.ConnectData> =>
    open(request).catch((error: unknown) => {
      // undici takes this code as a reason to dial again, with no end.
      throw codeOf(error) === 'UND_ERR_SOCKET' ? new Error('the proxy hung up') : error;
    });
  return Object.assign(pool, { connect });
}

function authorities(host: string, caFile?: string): string[] {
  if (caFile && !pemOf(caFile).includes('-----BEGIN CERTIFICATE-----')) {
    throw new OpsynthError(
      caFile,
      'the file holds no certificate in PEM form',
      "give a PEM file, which has '-----BEGIN CERTIFICATE-----' lines; 'openssl x509 -inform der' converts a binary one",
    );
  }
  const folders = ['/etc/docker', '/etc/containers', join(homedir(), '.config/containers')].map((folder) =>
    join(folder, 'certs.d', host),
  );
  const ofHost = folders.filter(existsSync).flatMap((folder) => readdirSync(folder).map((name) => join(folder, name)));
  const general = [caFile, process.env.NODE_EXTRA_CA_CERTS, process.env.SSL_CERT_FILE, SYSTEM_BUNDLES.find(existsSync)];
  const files = [...general, ...ofHost.filter((file) => file.endsWith('.crt'))];
  return [...rootCertificates, ...files.filter((file): file is string => !!file && existsSync(file)).map(pemOf)];
}

/** Bundles carry comments in any encoding, and only the certificates between them count. */
function pemOf(file: string): string {
  const bytes = readBytes(file);
  return new TextDecoder(encodingOf(bytes)).decode(bytes);
}
