/** Requests to one repository of a registry, with its authentication, redirects and retries. */
import { codeOf, OpsynthError } from '../../base/errors';
import { objectsAt, stringAt } from '../../base/json';
import { findCredentials, parseOrNothing, type Credentials } from '../auth/credentials';
import { excerpt, isNotTls, networkError, withRetries } from '../http/failures';
import {
  Http,
  isRedirect,
  MOST_REDIRECTS,
  MOST_REPLY_BYTES,
  type Headers,
  type Reply,
  type Sending,
} from '../http/http';
import { isLoopback } from '../http/transport';
import type { PullRequest } from '../options';

export interface Call extends Sending {
  /** A path below `/v2/<repository>/`, or an address that the registry gave. */
  readonly to: string | URL;
  readonly headers?: Headers;
  /** The statuses that are no failure. */
  readonly expect: readonly number[];
}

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
    /** Whether tokens are asked for with the right to push. Some registries hide a new repository from any other token. */
    private readonly isPushing = false,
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
    return withRetries(() => this.attempt({ method: 'GET', to: path, headers: { accept }, expect: [200] }, read));
  }

  /** One attempt, for a caller that has to repeat several requests together. */
  public async attempt<T>(call: Call, read: (reply: Reply) => Promise<T>): Promise<T> {
    const reply = await this.follow(call);
    try {
      if (!call.expect.includes(reply.status) || this.http.busy(reply, '')) throw await this.refusal(reply, call);
      return await read(reply);
    } catch (error) {
      throw networkError(error, this.request.image, reply.url);
    }
  }

  /** The address in a reply's Location header, once it is known to be safe to go there. */
  public locationOf(reply: Reply): URL {
    const location = reply.header('location');
    if (location !== undefined) return this.http.destination(location, reply.url, this.base);
    throw new OpsynthError(
      this.request.image,
      `${reply.url.host} gave no address to upload to`,
      'check that it is a registry',
    );
  }

  private async follow(call: Call): Promise<Reply> {
    const challenged = new Set<string>();
    let url = call.to instanceof URL ? call.to : new URL(`/v2/${this.repository}/${call.to}`, this.base);
    for (let redirects = 0; redirects <= MOST_REDIRECTS;) {
      const reply = await this.exchange(
        url,
        { ...call.headers, authorization: this.authorizations.get(url.origin) },
        call,
      );
      url = reply.url;
      if (isRedirect(reply)) {
        await this.http.rest(reply);
        url = this.locationOf(reply);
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

  private async exchange(url: URL, headers: Headers, sending?: Sending): Promise<Reply> {
    try {
      const reply = await this.http.send(url, headers, sending);
      this.hasAnswered = true;
      return reply;
    } catch (error) {
      const isGuess = !this.hasAnswered && url.protocol === 'https:' && isLoopback(url);
      if (!isGuess || !mayBePlain(error, url)) throw networkError(error, this.request.image, url);
      this.base = new URL(`http://${this.host}`);
      return this.exchange(new URL(url.pathname + url.search, this.base), headers, sending);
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
    const own = `repository:${this.repository}:pull`;
    const scope = this.isPushing && from.origin === this.base.origin ? `${own},push` : (parameter('scope') ?? own);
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
      return this.exchange(
        realm,
        { 'content-type': 'application/x-www-form-urlencoded' },
        { method: 'POST', body: () => form.toString() },
      );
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

  /** `call` is absent for the token server, whose words are not shown: it has seen the credentials. */
  private async refusal(reply: Reply, call?: Call): Promise<OpsynthError> {
    const { image } = this.request;
    const { status, url } = reply;
    const body = parseOrNothing(await this.http.rest(reply));
    const isDenied = status === 401 || status === 403 || (!call && status === 400);
    const detail = !call || isDenied ? '' : excerpt(stringAt(objectsAt(body, 'errors'), 0, 'message') ?? '');
    const said = `${url.host} answered ${status}${detail && ` (${detail})`}`;
    const busy = this.http.busy(reply, said);
    if (busy) return busy;
    const isWrite = call?.method === 'POST' || call?.method === 'PUT';
    if (isWrite && !isDenied) {
      const remedy =
        'check that the repository exists, where the registry creates none itself, and that it takes OCI images';
      return new OpsynthError(image, `the upload was refused: ${said}`, remedy);
    }
    if (status === 404 && call) {
      const remedy = 'check the name and the tag or digest, or push it again';
      return String(call.to).startsWith('blobs/')
        ? new OpsynthError(image, `a part of the image is missing: ${said}`, remedy)
        : new OpsynthError(image, `there is no such image: ${said}`, remedy, 'no-such-image');
    }
    if (!isDenied) return new OpsynthError(image, said, 'check that it is a registry');
    if (call && url.origin !== this.base.origin) {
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
    const remedy = `run '${this.request.kind === 'chart' ? 'helm registry' : 'docker'} login ${this.host}'${this.isPushing ? ' with an account that may push there' : origin ? ' again' : ''}, or check the image's name`;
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
