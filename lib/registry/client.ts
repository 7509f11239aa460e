/** GET requests to one repository of a registry, with its authentication, redirects and retries. */
import { codeOf, OpsynthError } from '../base/errors';
import { objectsAt, stringAt } from '../base/json';
import { findCredentials, parseOrNothing, type Credentials } from './credentials';
import { excerpt, isNotTls, networkError, withRetries } from './failures';
import { Http, isRedirect, MOST_REDIRECTS, MOST_REPLY_BYTES, type Headers, type Reply } from './http';
import { NO_SUCH_IMAGE, type PullRequest } from './options';
import { isLoopback } from './transport';

export class RegistryClient {
  public readonly http: Http;
  private base: URL;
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
    this.http = new Http(request, request.image, host);
    if (this.http.isListedPlain(this.base)) this.base = new URL(`http://${host}`);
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

  private async follow(path: string, accept: string): Promise<Reply> {
    const challenged = new Set<string>();
    let url = new URL(path, this.base);
    for (let redirects = 0; redirects <= MOST_REDIRECTS;) {
      const reply = await this.exchange(url, { accept, authorization: this.authorizations.get(url.origin) });
      url = reply.url;
      if (isRedirect(reply)) {
        await this.http.rest(reply);
        url = this.http.destination(reply.header('location')!, url, this.base);
        redirects++;
      } else if (reply.status === 401 && !challenged.has(url.origin)) {
        challenged.add(url.origin);
        const authorization = await this.answer(reply.header('www-authenticate') ?? '', url);
        if (authorization === undefined) return reply;
        await this.http.rest(reply);
        this.authorizations.set(url.origin, authorization);
      } else {
        return reply;
      }
    }
    throw this.http.redirectLoop(this.base);
  }

  private async exchange(url: URL, headers: Headers, form?: string): Promise<Reply> {
    try {
      const reply = await this.http.send(url, headers, form);
      this.hasAnswered = true;
      return reply;
    } catch (error) {
      const isGuess = !this.hasAnswered && url.protocol === 'https:' && isLoopback(url);
      if (!isGuess || !mayBePlain(error, url)) throw networkError(error, this.request.image, url);
      this.base = new URL(`http://${this.host}`);
      return this.exchange(new URL(url.pathname + url.search, this.base), headers, form);
    }
  }

  /** The Authorization header that meets a challenge. Only the registry's own challenge is met with credentials. */
  private async answer(challenge: string, from: URL): Promise<string | undefined> {
    const credentials =
      from.origin === this.base.origin
        ? (this.credentials ??= findCredentials(this.host, this.repository, this.request.kind))
        : {};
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
    const reply = await this.askForToken(this.http.destination(realm, from, this.base), query, credentials);
    if (reply.status !== 200) throw await this.refusal(reply);
    const body = parseOrNothing((await this.http.readAll(reply, MOST_REPLY_BYTES)).toString());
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
      await this.http.rest(reply);
      url = this.http.destination(reply.header('location')!, url, this.base);
    }
  }

  /** `path` is absent for the token server, whose words are not shown: it has seen the credentials. */
  private async refusal(reply: Reply, path?: string): Promise<OpsynthError> {
    const { image } = this.request;
    const { status, url } = reply;
    const body = parseOrNothing(await this.http.rest(reply));
    const isDenied = status === 401 || status === 403 || (path === undefined && status === 400);
    const detail =
      path === undefined || isDenied ? '' : excerpt(stringAt(objectsAt(body, 'errors'), 0, 'message') ?? '');
    const said = `${url.host} answered ${status}${detail && ` (${detail})`}`;
    const busy = this.http.busy(reply, said);
    if (busy) return busy;
    if (status === 404 && path !== undefined) {
      const missing = path.startsWith('blobs/') ? 'a part of the image is missing' : NO_SUCH_IMAGE;
      return new OpsynthError(image, `${missing}: ${said}`, 'check the name and the tag or digest, or push it again');
    }
    if (!isDenied) return new OpsynthError(image, said, 'check that it is a registry');
    if (path !== undefined && url.origin !== this.base.origin) {
      const cause = `${this.host} redirects to another host, which denies access: ${said}`;
      return new OpsynthError(
        image,
        cause,
        `check that this network may reach ${url.host}, or tell the registry's owner`,
      );
    }
    const { origin, trouble } = this.credentials ?? {};
    const how = origin
      ? ` with the credentials from ${origin}`
      : `, and there are no credentials${trouble ? ` (${trouble})` : ''}`;
    const remedy = `run '${this.request.kind === 'chart' ? 'helm registry' : 'docker'} login ${this.host}'${origin ? ' again' : ''}, or check the image's name`;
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
