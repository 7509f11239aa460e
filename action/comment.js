// Keeps one comment on a pull request.
const { call, PAGE, REPOSITORY } = require('./github');

/** Updates our comment that starts with `marker`. Where there is none it adds one, unless `onlyUpdate` is set. */
async function postComment({ number, marker, text, onlyUpdate }) {
  // Anyone can write the marker, so the author must be us. The token of a workflow or an app has no user: it is a bot.
  const me = await call('GET', '/user').catch(() => undefined);
  const isOurs = ({ body, user }) => body?.startsWith(marker) && (me ? user?.login === me.login : user?.type === 'Bot');
  const issues = `${REPOSITORY}/issues`;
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
