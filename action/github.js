// Calls GitHub's REST API.
const { createHash } = require('node:crypto');
const { setTimeout } = require('node:timers/promises');
const { env, Failure, token } = require('./runner');

/** GitHub takes 65,536 characters in a comment or the body of a pull request. */
const BODY_BYTES = 60_000;
/** The most that GitHub gives in one page. */
const PAGE = 100;
const REPOSITORY = `/repos/${env.GITHUB_REPOSITORY}`;
const RUN_URL = `${env.GITHUB_SERVER_URL}/${env.GITHUB_REPOSITORY}/actions/runs/${env.GITHUB_RUN_ID}`;

/** GitHub asks for a minute's pause where it names none. A limit that lasts longer than this is not waited for. */
const [USUAL_PAUSE, LONGEST_PAUSE] = [60, 300];

/** How many seconds a rate limit lasts. Undefined where the answer is not one. */
function pauseOf({ status, headers }, said) {
  if (status !== 403 && status !== 429) return undefined;
  if (headers.has('retry-after')) return Number(headers.get('retry-after')) || 0;
  if (headers.get('x-ratelimit-remaining') === '0') {
    return Math.max(0, Number(headers.get('x-ratelimit-reset')) - Date.now() / 1000);
  }
  return status === 429 || /rate limit/i.test(said) ? USUAL_PAUSE : undefined;
}

async function callOnce(method, path, body, advice) {
  const { EnvHttpProxyAgent, fetch } = require('undici');
  const request = {
    method,
    headers: {
      accept: 'application/vnd.github+json',
      authorization: `Bearer ${token}`,
      'content-type': 'application/json',
      // This process waits for its commands, and would not see the server close a connection meanwhile.
      connection: 'close',
    },
    body: body && JSON.stringify(body),
    dispatcher: Object.keys(env).some((name) => /^https?_proxy$/i.test(name)) ? new EnvHttpProxyAgent() : undefined,
    signal: globalThis.AbortSignal.timeout(30_000),
  };
  const response = await fetch(env.GITHUB_API_URL + path, request).catch((error) => {
    throw new Failure(`GitHub did not answer ${method} ${path} (${(error.cause ?? error).message})`);
  });
  if (response.ok) return response.json();
  const { status } = response;
  const { message, errors = [] } = await response.json().catch(() => ({}));
  const said = [message, ...errors.map((error) => error.message ?? error.code ?? error)].filter(Boolean).join(': ');
  const pause = pauseOf(response, said);
  const remedy = pause === undefined ? (status === 403 ? `; ${advice}` : '') : '; run the job again later';
  const failure = new Failure(`GitHub answered ${status} to ${method} ${path}${said && ` (${said})`}${remedy}`);
  throw Object.assign(failure, { status, pause });
}

/** Tries again after a rate limit or a fault of the server. `advice` is what to do if the call is forbidden. */
async function call(method, path, body, advice = "give the job the permission 'pull-requests: write'") {
  const { default: retry } = await import('p-retry');
  // A call that fails may have been carried out all the same, and a comment would then be posted twice.
  const mayRepeat = method !== 'POST' || !path.endsWith('/comments');
  return retry(() => callOnce(method, path, body, advice), {
    retries: 3,
    minTimeout: 500,
    shouldRetry: async ({ error: { status = 500, pause } }) => {
      if (pause === undefined) return status >= 500 && mayRepeat;
      return pause <= LONGEST_PAUSE && setTimeout(pause * 1000, true);
    },
  });
}

/** A short name for these values, by which a later run knows what an earlier one wrote. */
function keyOf(...values) {
  return createHash('sha256').update(JSON.stringify(values)).digest('hex').slice(0, 12);
}

module.exports = { BODY_BYTES, call, keyOf, PAGE, REPOSITORY, RUN_URL };
