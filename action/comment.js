// Keeps one comment on a pull request.
const PAGE = 100;

/** Updates our comment that starts with `marker`. Where there is none it adds one, unless `onlyUpdate` is set. */
async function postComment({ api, token, repository, number, marker, text, onlyUpdate }) {
  const call = async (method, path, body) => {
    const response = await globalThis.fetch(api + path, {
      method,
      headers: {
        accept: 'application/vnd.github+json',
        authorization: `Bearer ${token}`,
        'content-type': 'application/json',
      },
      body: body && JSON.stringify(body),
      signal: globalThis.AbortSignal.timeout(30_000),
    });
    if (response.ok) return response.json();
    const advice = response.status === 403 ? "; give the job the permission 'pull-requests: write'" : '';
    throw new Error(`GitHub answered ${response.status} to ${method} ${path}${advice}`);
  };

  // Anyone can write the marker, so the author must be us. The token of a workflow or an app has no user: it is a bot.
  const me = await call('GET', '/user').catch(() => undefined);
  const isOurs = ({ body, user }) => body?.startsWith(marker) && (me ? user?.login === me.login : user?.type === 'Bot');
  const issues = `/repos/${repository}/issues`;
  const body = `${marker}\n${text}`;
  for (let page = 1, more = true; more; page++) {
    const comments = await call('GET', `${issues}/${number}/comments?per_page=${PAGE}&page=${page}`);
    const ours = comments.find(isOurs);
    if (ours) return call('PATCH', `${issues}/comments/${ours.id}`, { body });
    more = comments.length === PAGE;
  }
  return onlyUpdate ? undefined : call('POST', `${issues}/${number}/comments`, { body });
}

module.exports = { postComment };
