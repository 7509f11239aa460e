// Calls GitHub's REST API.
const { createHash } = require('node:crypto');
const { env, Failure, token } = require('./runner');

/** GitHub takes 65,536 characters in a comment or the body of a pull request. */
const BODY_BYTES = 60_000;
/** The most that GitHub gives in one page. */
const PAGE = 100;
const REPOSITORY = `/repos/${env.GITHUB_REPOSITORY}`;
const RUN_URL = `${env.GITHUB_SERVER_URL}/${env.GITHUB_REPOSITORY}/actions/runs/${env.GITHUB_RUN_ID}`;

/** `advice` is what to do if the call is forbidden. */
async function call(method, path, body, advice = "give the job the permission 'pull-requests: write'") {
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
    signal: globalThis.AbortSignal.timeout(30_000),
  };
  const response = await globalThis.fetch(env.GITHUB_API_URL + path, request).catch((error) => {
    throw new Failure(`GitHub did not answer ${method} ${path} (${(error.cause ?? error).message})`);
  });
  if (response.ok) return response.json();
  const { message, errors = [] } = await response.json().catch(() => ({}));
  const said = [message, ...errors.map((error) => error.message ?? error.code ?? error)].filter(Boolean).join(': ');
  throw new Failure(
    `GitHub answered ${response.status} to ${method} ${path}${said && ` (${said})`}${response.status === 403 ? `; ${advice}` : ''}`,
  );
}

/** A short name for these values, by which a later run knows what an earlier one wrote. */
function keyOf(...values) {
  return createHash('sha256').update(JSON.stringify(values)).digest('hex').slice(0, 12);
}

module.exports = { BODY_BYTES, call, keyOf, PAGE, REPOSITORY, RUN_URL };
