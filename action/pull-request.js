// The pull request of an upgrade. Its first line is a comment by which a later run knows what it proposes and says.
const { call, keyOf, PAGE, REPOSITORY, RUN_URL } = require('./github');
const { annotate, env } = require('./runner');

const PULLS = `${REPOSITORY}/pulls`;
const MARKER = /^<!-- opsynth-update (\w+) (\w+)(?: (\w+))? -->/;
const MAY_NOT_CREATE =
  "give the job the permission 'pull-requests: write', and turn on 'Allow GitHub Actions to create and approve pull requests' in the repository's settings";

/** The latest pull requests from a branch of this repository, open or not. */
async function pullsFrom(branch) {
  const head = encodeURIComponent(`${env.GITHUB_REPOSITORY.split('/')[0]}:${branch}`);
  const pulls = await call('GET', `${PULLS}?state=all&head=${head}&per_page=${PAGE}`);
  return pulls.filter((pull) => pull.head.ref === branch);
}

/**
 * The one with these versions that someone closed without merging it. GitHub also closes a pull request whose branch is deleted,
 * which is how a branch that someone has worked on is handed back. So only one that ends in our own commit counts.
 */
function declinedAmong(pulls, versions) {
  return pulls.find(({ state, merged_at, body, head }) => {
    const [, proposed, , sha = head.sha] = MARKER.exec(body) ?? [];
    return state === 'closed' && !merged_at && proposed === versions && sha === head.sha;
  });
}

/** Opens or rewrites the pull request. It gives nothing where `open` was last written with the same text and commit. */
async function writePull(open, { base, branch, sha, versions, title, text }) {
  const marker = `<!-- opsynth-update ${versions} ${keyOf(title, text)} ${sha} -->`;
  if (open?.body?.startsWith(marker)) return undefined;
  const body = `${marker}\n${text}`;
  if (open) return call('PATCH', `${PULLS}/${open.number}`, { title, body });
  return call('POST', PULLS, { title, body, base, head: branch }, MAY_NOT_CREATE).catch(async (error) => {
    // An earlier try, whose answer was lost, may have opened it.
    const made = error.status === 422 && (await pullsFrom(branch)).find(({ state }) => state === 'open');
    if (!made) throw error;
    return made;
  });
}

/** The marker goes, so that this is not taken for a person's refusal. */
function withdraw({ number }) {
  const body = 'opsynth closed this, because the base branch has no such upgrade to take any more.';
  return call('PATCH', `${PULLS}/${number}`, { state: 'closed', body });
}

/** A push with the workflow's own token starts no workflow, so this status is the only check that the commit gets. */
async function setStatus(sha, verdict, failed) {
  const status = {
    state: failed ? 'failure' : 'success',
    context: 'opsynth',
    description: `Verdict: ${verdict}`,
    target_url: RUN_URL,
  };
  const { statuses = [] } = await call('GET', `${REPOSITORY}/commits/${sha}/status?per_page=${PAGE}`).catch(() => ({}));
  if (statuses.some((one) => ['context', 'state', 'description'].every((key) => one[key] === status[key]))) return;
  await call('POST', `${REPOSITORY}/statuses/${sha}`, status, "give the job the permission 'statuses: write'").catch(
    (error) => annotate('warning', `The commit's status was not set: ${error.message}.`),
  );
}

module.exports = { declinedAmong, pullsFrom, setStatus, withdraw, writePull };
