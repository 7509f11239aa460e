/** Requests to one server and to wherever it redirects, with the same guards for images, charts and files. */
import type { Readable } from 'node:stream';
import { gunzipSync } from 'node:zlib';
import { request as send, type Dispatcher } from 'undici';
import { codeOf, OpsynthError } from '../../base/errors';
import { mebibytes } from '../../base/limits';
import type { Connection } from '../options';
import { networkError, retryAfterMs, TransientError } from './failures';
import { isLoopback, Transport } from './transport';

export const MOST_REDIRECTS = 10;
export const MOST_REPLY_BYTES = 1 << 20;
/** A server must send this much, or all that it has, in each `timeoutSeconds`. One that drips would never time out. */
const LEAST_BYTES = 1 << 16;

export interface Reply {
  readonly url: URL;
  readonly status: number;
  readonly body: Dispatcher.ResponseData['body'];
  header(name: string): string | undefined;
}

export type Headers = Record<string, string | undefined>;

export interface Sending {
  readonly method: 'GET' | 'HEAD' | 'POST' | 'PUT';
  /** Called for each attempt, since a stream can be sent only once. */
  readonly body?: () => string | Buffer | Readable;
}

export class Http {
  private readonly transport: Transport;

  /** `place` is what messages name. */
  constructor(
    private readonly connection: Connection,
    private readonly place: string,
    host: string,
  ) {
    this.transport = new Transport(connection, host);
  }

  /** One request. Its errors are the system's: pass them to `networkError`. */
  public async send(url: URL, headers: Headers, { method, body }: Sending = { method: 'GET' }): Promise<Reply> {
    const response = await send(url, {
      method,
      body: body?.(),
      headers: { 'user-agent': 'opsynth', ...headers },
      dispatcher: this.transport.dispatcherFor(url),
    });
    // A body that is never read must not take the process down when its connection breaks.
    response.body.on('error', () => undefined);
    const header = (name: string): string | undefined => [response.headers[name] ?? []].flat().join(', ') || undefined;
    return { url, status: response.statusCode, body: response.body, header };
  }

  public async *chunksOf({ body, url }: Reply): AsyncGenerator<Buffer> {
    const { timeoutSeconds } = this.connection;
    let [since, received] = [Date.now(), 0];
    try {
      for await (const chunk of body as AsyncIterable<Buffer>) {
        if ((received += chunk.length) >= LEAST_BYTES) [since, received] = [Date.now(), 0];
        if (Date.now() - since > timeoutSeconds * 1000) {
          const cause = `${url.host} timed out: it sent less than ${LEAST_BYTES >> 10} KiB in ${timeoutSeconds} s`;
          throw new TransientError(this.place, cause, 'check the network, or raise pull.timeoutSeconds', 0, 2);
        }
        yield chunk;
      }
    } catch (error) {
      throw networkError(error, this.place, url);
    }
  }

  public async readAll(reply: Reply, most: number, report?: (bytes: number) => void): Promise<Buffer> {
    const tooLarge = (): OpsynthError =>
      new OpsynthError(
        this.place,
        `${reply.url.host} sent more than the limit of ${mebibytes(most)}`,
        'check the address',
      );
    if (Number(reply.header('content-length')) > most) throw tooLarge();
    const chunks: Buffer[] = [];
    let size = 0;
    for await (const chunk of this.chunksOf(reply)) {
      if ((size += chunk.length) > most) throw tooLarge();
      chunks.push(chunk);
      report?.(size);
    }
    const body = Buffer.concat(chunks);
    if (size === 0 || !/^(?:x-)?gzip$/i.test(reply.header('content-encoding') ?? '')) return body;
    try {
      const decoded = gunzipSync(body, { maxOutputLength: most });
      // Servers also give this header to a .tgz that they send as it is.
      return decoded.toString('latin1', 257, 262) === 'ustar' ? body : decoded;
    } catch (error) {
      if (codeOf(error) === 'ERR_BUFFER_TOO_LARGE') throw tooLarge();
      throw new OpsynthError(
        this.place,
        `${reply.url.host} says that it sent gzip, and did not`,
        "tell the server's owner",
      );
    }
  }

  /** The text of a reply that is not the one we wanted. Reading it frees the connection. */
  public async rest(reply: Reply): Promise<string> {
    return (await this.readAll(reply, MOST_REPLY_BYTES).catch(() => '')).toString();
  }

  /**
   * Checks a URL that a server sends us to; `start` is the one that the user named. Messages show its host alone, since its
   * query is often a signature.
   */
  public destination(location: string, from: URL, start: URL): URL {
    const url = URL.canParse(location, from.href) ? new URL(location, from) : undefined;
    const refuse = (what: string, remedy = "tell the server's owner"): OpsynthError =>
      new OpsynthError(this.place, `${from.host} refers to ${what}`, remedy);
    if (!url || !/^https?:$/.test(url.protocol)) throw refuse('something that is not an HTTP address');
    if (url.origin === start.origin || this.isListedPlain(url) || (isLoopback(url) && isLoopback(start))) return url;
    if (isLoopback(url) || /^(?:169\.254\.|0\.0\.0\.0$|\[(?:fe[89ab]|::))/.test(url.hostname)) {
      throw refuse(`${url.host}, which is local to this machine`);
    }
    if (url.protocol === 'https:') return url;
    throw refuse(`${url.host} over plain HTTP`, allowPlain(url));
  }

  public isListedPlain(url: URL): boolean {
    return this.connection.plainHttp.some((host) =>
      [url.host, url.hostname, url.port ? '' : `${url.hostname}:80`].includes(host.toLowerCase()),
    );
  }

  /** The error for a status that says to try again; undefined for any other. */
  public busy({ status, header }: Reply, said: string): TransientError | undefined {
    const isLimited = status === 429 || (status === 403 && header('retry-after') !== undefined);
    if (!isLimited && status !== 408 && status < 500) return undefined;
    const remedy = isLimited ? 'run again later, or log in for a higher rate limit' : 'run again later';
    return new TransientError(this.place, said, remedy, retryAfterMs(header('retry-after')));
  }

  public redirectLoop({ host }: URL): OpsynthError {
    const remedy = "ask the server's owner to fix the loop";
    return new OpsynthError(this.place, `${host} redirects more than ${MOST_REDIRECTS} times`, remedy);
  }
}

export function allowPlain({ host }: URL): string {
  return `to allow that, list ${host} in pull.plainHttp or OPSYNTH_PLAIN_HTTP`;
}

export function isRedirect(reply: Reply): boolean {
  return [301, 302, 303, 307, 308].includes(reply.status) && reply.header('location') !== undefined;
}
