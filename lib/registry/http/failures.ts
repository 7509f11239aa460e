/** What can go wrong on the network, in the user's terms, and whether to try again. */
import { setTimeout as delay } from 'node:timers/promises';
import { codeOf, OpsynthError } from '../../base/errors';
import { proxyFor } from './transport';

const ATTEMPTS = 4;
const FIRST_WAIT_MS = 250;
const LONGEST_WAIT_MS = 60_000;

/** The first row whose codes match applies. Naming an authority helps only where that is what is missing. */
const TLS_FAILURES: readonly (readonly [codes: RegExp, cause: string, remedy: string])[] = [
  [
    /^CERT_(?:HAS_EXPIRED|NOT_YET_VALID)$/,
    'the certificate of PEER is not valid today',
    "check this machine's clock, or ask the server's owner to renew it",
  ],
  [
    /ALTNAME|HOSTNAME_MISMATCH|^UND_ERR_PRX_TLS$/,
    'the certificate of PEER is for another name',
    "use a name that the certificate has, or tell the server's owner",
  ],
  [
    /^ERR_SSL_.*(?:CERTIFICATE_REQUIRED|BAD_CERTIFICATE)/,
    'PEER asks for a client certificate',
    'opsynth cannot give one: copy the source to another server',
  ],
  [
    /^ERR_(?:TLS|SSL)_/,
    'PEER offers no TLS that Node accepts',
    "ask the server's owner to turn on TLS 1.2 or later, with current ciphers",
  ],
  [
    /CERT|SIGNATURE/,
    'the certificate of PEER is not trusted',
    "name its authority's PEM file in pull.caFile or SSL_CERT_FILE",
  ],
];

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
  const [, fact, remedy] = TLS_FAILURES.find(([codes]) => codes.test(code)) ?? [];
  if (fact && remedy) return new OpsynthError(place, `${fact.replace('PEER', () => peer)}: ${reason}`, remedy);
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
