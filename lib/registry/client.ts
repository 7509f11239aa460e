/** GET requests to one repository of a registry, with its authentication, redirects and retries. */
import { request as send, type Dispatcher } from 'undici';
import { codeOf, OpsynthError } from '../base/errors';
import { objectsAt, stringAt } from '../base/json';
import { mebibytes } from '../base/limits';
import { findCredentials, parseOrNothing, type Credentials } from './credentials';
import { excerpt, isNotTls, networkError, retryAfterMs, TransientError, withRetries } from './failures';
import type { PullRequest } from './options';
import { isLoopback, Transport } from './transport';

const MOST_REDIRECTS = 10;
const MOST_REPLY_BYTES = 1 << 20;

interface Reply {
  readonly url: URL;
  readonly status: number;
  readonly body: Dispatcher.ResponseData['body'];
  header(name: string): string | undefined;
}

export class RegistryClient {
  private base: URL;
  private readonly transport: Transport;
  /** The Authorization header for each origin. No origin is ever sent another's. */
  private readonly authorizations = new Map<string, string>();
  private credentials?: Credentials;
  private hasAnswered = false;

  constructor(
    private readonly request: PullRequest,
    private readonly host: string,
    private readonly repository: string,
  ) {
    const address = `https://${host === 'docker.io' ? 'registry-1.docker.io' : host}`;
    if (!URL.canParse(address)) {
      throw new OpsynthError(request.image, `'${host}' is not a host and port`, 'correct the image reference');
    }
    this.base = new URL(address);
    if (this.isListedPlain(this.base)) this.base = new URL(`http://${host}`);
    this.transport = new Transport(request, host);
  }

  /** Gets `/v2/<repository>/<path>`. `read` takes the reply, and is called again when the connection breaks under it. */
  public get<T>(path: string, accept: string, read: (reply: Reply) => Promise<T>): Promise<T> {
    return withRetries(async () => {
      const reply = await this.follow(`/v2/${this.repository}/${path}`, accept);
      try {
        if (reply.status !== 200) throw await this.refusal(reply, path);
        return await read(reply);
      } catch (error) {
        throw networkError(error, this.request.image, reply.url);
      }
    });
  }

  public async readAll(reply: Reply, most: number): Promise<Buffer> {
    const chunks: Buffer[] = [];
    let size = 0;
    try {
      for await (const chunk of reply.body as AsyncIterable<Buffer>) {
        if ((size += chunk.length) > most) {
          const remedy = 'check that it is a registry';
          throw new OpsynthError(
            this.request.image,
            `${reply.url.host} sent more than the limit of ${mebibytes(most)}`,
            remedy,
          );
        }
        chunks.push(chunk);
      }
    } catch (error) {
      throw networkError(error, this.request.image, reply.url);
    }
    return Buffer.concat(chunks);
  }

  private async follow(path: string, accept: string): Promise<Reply> {
    const challenged = new Set<string>();
    let url = new URL(path, this.base);
    for (let redirects = 0; redirects <= MOST_REDIRECTS;) {
      const reply = await this.exchange(url, { accept, authorization: this.authorizations.get(url.origin) });
      url = reply.url;
      if (isRedirect(reply)) {
        await reply.body.dump();
        url = this.destination(reply.header('location')!, url);
        redirects++;
      } else if (reply.status === 401 && !challenged.has(url.origin)) {
        challenged.add(url.origin);
        const authorization = await this.answer(reply.header('www-authenticate') ?? '', url);
        if (authorization === undefined) return reply;
        await reply.body.dump();
        this.authorizations.set(url.origin, authorization);
      } else {
        return reply;
      }
    }
    const remedy = "ask the registry's owner to fix the loop";
    throw new OpsynthError(this.request.image, `${this.host} redirects more than ${MOST_REDIRECTS} times`, remedy);
  }

  private async exchange(url: URL, headers: Record<string, string | undefined>, form?: string): Promise<Reply> {
    try {
      const dispatcher = this.transport.dispatcherFor(url);
      const options = {
        method: form ? ('POST' as const) : ('GET' as const),
        body: form,
        headers: { 'user-agent': 'opsynth', ...headers },
      };
      const response = await send(url, { ...options, dispatcher });
      this.hasAnswered = true;
      // A body that is never read must not take the process down when its connection breaks.
      response.body.on('error', () => undefined);
      const header = (name: string): string | undefined =>
        [response.headers[name] ?? []].flat().join(', ') || undefined;
      return { url, status: response.statusCode, body: response.body, header };
    } catch (error) {
      const isGuess = !this.hasAnswered && url.protocol === 'https:' && isLoopback(url);
      if (!isGuess || !mayBePlain(error, url)) throw networkError(error, this.request.image, url);
      this.base = new URL(`http://${this.host}`);
      return this.exchange(new URL(url.pathname, this.base), headers, form);
    }
  }

  /** Checks a URL that a server sends us to. Messages show its host alone, since its query is often a signature. */
  private destination(location: string, from: URL): URL {
    const url = URL.canParse(location, from.href) ? new URL(location, from) : undefined;
    if (!url || !/^https?:$/.test(url.protocol)) {
      throw new OpsynthError(
        this.request.image,
        `${from.host} refers to something that is not an HTTP address`,
        "tell the registry's owner",
      );
    }
    if (url.origin === this.base.origin || this.isListedPlain(url) || (isLoopback(url) && isLoopback(this.base))) {
      return url;
    }
    if (isLoopback(url) || /^(?:169\.254\.|0\.0\.0\.0$|\[(?:fe[89ab]|::))/.test(url.hostname)) {
      const remedy = "tell the registry's owner";
      throw new OpsynthError(
        this.request.image,
        `${from.host} refers to ${url.host}, which is local to this machine`,
        remedy,
      );
    }
    if (url.protocol === 'https:') return url;
    const remedy = `to allow that, list ${url.host} in pull.plainHttp or OPSYNTH_PLAIN_HTTP`;
    throw new OpsynthError(this.request.image, `${from.host} refers to ${url.host} over plain HTTP`, remedy);
  }

  private isListedPlain(url: URL): boolean {
    return this.request.plainHttp.some((host) =>
      [url.host, url.hostname, url.port ? '' : `${url.hostname}:80`].includes(host.toLowerCase()),
    );
  }

  /** The Authorization header that meets a challenge. Only the registry's own challenge is met with credentials. */
  private async answer(challenge: string, from: URL): Promise<string | undefined> {
    const credentials =
      from.origin === this.base.origin ? (this.credentials ??= findCredentials(this.host, this.repository)) : {};
    const bearer = /(?:^|,)\s*bearer\s(.*)/i.exec(challenge)?.[1];
    if (bearer === undefined) return credentials.basic ? `Basic ${credentials.basic}` : undefined;
    if (credentials.registryToken) return `Bearer ${credentials.registryToken}`;
    const parameter = (name: string): string | undefined =>
      new RegExp(`(?:^|[\\s,])${name}\\s*=\\s*(?:"([^"]*)"|([^\\s,]+))`, 'i')
        .exec(bearer)
        ?.slice(1)
        .find((value) => value !== undefined);
    const realm = parameter('realm');
    if (realm === undefined) return undefined;
    const scope = parameter('scope') ?? `repository:${this.repository}:pull`;
    const query = new URLSearchParams({ service: parameter('service') ?? from.host, scope });
    const reply = await this.askForToken(this.destination(realm, from), query, credentials);
    if (reply.status !== 200) throw await this.refusal(reply);
    const body = parseOrNothing((await this.readAll(reply, MOST_REPLY_BYTES)).toString());
    const token = stringAt(body, 'token') || stringAt(body, 'access_token');
    if (!token || /[^\x20-\x7E]/.test(token)) {
      throw new OpsynthError(
        this.request.image,
        `the token server ${reply.url.host} gave no token`,
        "tell the registry's owner",
      );
    }
    return `Bearer ${token}`;
  }

  private async askForToken(realm: URL, query: URLSearchParams, { basic, identityToken }: Credentials): Promise<Reply> {
    if (identityToken) {
      const grant = { grant_type: 'refresh_token', client_id: 'opsynth', refresh_token: identityToken };
      const form = new URLSearchParams({ ...Object.fromEntries(query), ...grant });
      return this.exchange(realm, { 'content-type': 'application/x-www-form-urlencoded' }, form.toString());
    }
    let url = new URL(realm);
    for (const [name, value] of query) url.searchParams.set(name, value);
    for (let redirects = 0; ; redirects++) {
      const reply = await this.exchange(url, {
        authorization: basic && url.origin === realm.origin ? `Basic ${basic}` : undefined,
      });
      if (!isRedirect(reply) || redirects === MOST_REDIRECTS) return reply;
      await reply.body.dump();
      url = this.destination(reply.header('location')!, url);
    }
  }

  /** `path` is absent for the token server, whose words are not shown: it has seen the credentials. */
  private async refusal(reply: Reply, path?: string): Promise<OpsynthError> {
    const { image } = this.request;
    const { status, url } = reply;
    const body = parseOrNothing((await this.readAll(reply, MOST_REPLY_BYTES).catch(() => '')).toString());
    const isDenied = status === 401 || status === 403 || (path === undefined && status === 400);
    const detail =
      path === undefined || isDenied ? '' : excerpt(stringAt(objectsAt(body, 'errors'), 0, 'message') ?? '');
    const said = `${url.host} answered ${status}${detail && ` (${detail})`}`;
    if (status === 429 || status === 408 || status >= 500) {
      const remedy = status === 429 ? 'run again later, or log in for a higher rate limit' : 'run again later';
      return new TransientError(image, said, remedy, retryAfterMs(reply.header('retry-after')));
    }
    if (status === 404 && path !== undefined) {
      const missing = path.startsWith('manifests/') ? 'there is no such image' : 'a part of the image is missing';
      return new OpsynthError(image, `${missing}: ${said}`, 'check the name and the tag or digest, or push it again');
    }
    if (!isDenied) return new OpsynthError(image, said, 'check that it is a registry');
    const { origin, trouble } = this.credentials ?? {};
    const how = origin
      ? ` with the credentials from ${origin}`
      : `, and there are no credentials${trouble ? ` (${trouble})` : ''}`;
    const remedy = `run 'docker login ${this.host}'${origin ? ' again' : ''}, or check the image's name`;
    return new OpsynthError(image, `access is denied${how}: ${said}`, remedy);
  }
}

/** Whether a failure to speak TLS could come from a server that speaks plain HTTP, on this port or on port 80. */
function mayBePlain(error: unknown, url: URL): boolean {
  const code = codeOf(error);
  return (
    isNotTls(error) ||
    code === 'ECONNRESET' ||
    code === 'UND_ERR_CONNECT_TIMEOUT' ||
    (code === 'ECONNREFUSED' && !url.port)
  );
}

function isRedirect(reply: Reply): boolean {
  return [301, 302, 303, 307, 308].includes(reply.status) && reply.header('location') !== undefined;
}
