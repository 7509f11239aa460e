/** What can go wrong on the network, in the user's terms, and whether to try again. */
import { setTimeout as delay } from 'node:timers/promises';
import { codeOf, OpsynthError } from '../base/errors';
import { proxyFor } from './transport';

const ATTEMPTS = 4;
const FIRST_WAIT_MS = 250;
const LONGEST_WAIT_MS = 60_000;

/** A failure that another attempt may not meet. */
export class TransientError extends OpsynthError {
  /** `weight` is the number of attempts that it uses up. */
  constructor(
    place: string,
    cause: string,
    remedy: string,
    public readonly waitMs = 0,
    public readonly weight = 1,
  ) {
    super(place, cause, remedy);
  }
}

export async function withRetries<T>(attempt: () => Promise<T>): Promise<T> {
  for (let [count, used] = [1, 0]; ; count++) {
    try {
      return await attempt();
    } catch (error) {
      if (!(error instanceof TransientError)) throw error;
      const { place, cause, remedy } = error.problem;
      used += error.weight;
      if (error.waitMs > LONGEST_WAIT_MS) {
        throw new OpsynthError(place, `${cause}, and asks to wait ${Math.round(error.waitMs / 1000)} s`, remedy);
      }
      if (used >= ATTEMPTS) throw new OpsynthError(place, `${cause} (tried ${count} times)`, remedy);
      await delay(Math.max(error.waitMs, FIRST_WAIT_MS * 2 ** (count - 1)));
    }
  }
}

/** A Retry-After header is seconds or a date. */
export function retryAfterMs(header = ''): number {
  return (/^\d+$/.test(header) ? Number(header) * 1000 : Date.parse(header) - Date.now()) || 0;
}

/** Whether the other side answered a TLS greeting with something else. */
export function isNotTls(error: unknown): boolean {
  return /^(?:ERR_SSL_(?:WRONG_VERSION_NUMBER|PACKET_LENGTH_TOO_LONG)|EPROTO)$/.test(codeOf(error) ?? '');
}

export function networkError(error: unknown, place: string, url: URL): OpsynthError {
  if (error instanceof OpsynthError) return error;
  const code = codeOf(error) ?? '';
  const reason = excerpt((error as Error).message || code);
  const proxy = proxyFor(url);
  const peer = proxy ? `${url.host} (through the proxy ${new URL(proxy).host})` : url.host;
  if (isNotTls(error)) {
    const remedy = `to use plain HTTP, list ${url.host} in pull.plainHttp or OPSYNTH_PLAIN_HTTP`;
    return new OpsynthError(place, `${peer} does not speak TLS`, remedy);
  }
  if (/CERT|SIGNATURE|^ERR_(?:TLS|SSL)_/.test(code)) {
    const remedy = "name its authority's PEM file in pull.caFile or SSL_CERT_FILE";
    return new OpsynthError(place, `the certificate of ${peer} is not trusted: ${reason}`, remedy);
  }
  if (
    /^(?:ECONNREFUSED|ENOTFOUND|EHOSTUNREACH|ENETUNREACH|EADDRNOTAVAIL)$/.test(code) ||
    /^Proxy response \(4/.test(reason)
  ) {
    const remedy =
      'check the name, the network and HTTPS_PROXY; only a locked source that is in the cache needs no network';
    return new OpsynthError(place, `cannot reach ${peer}: ${reason}`, remedy);
  }
  if (/TIMEOUT|TIMEDOUT/.test(code)) {
    return new TransientError(place, `${peer} timed out`, 'check the network, or raise pull.timeoutSeconds', 0, 2);
  }
  return new TransientError(place, `the connection to ${peer} was cut: ${reason}`, 'check the network and run again');
}

/** The start of a text from the other side, on one line. */
export function excerpt(text: string): string {
  return text
    .replace(/[\s\p{Cc}]+/gu, ' ')
    .trim()
    .slice(0, 200);
}
