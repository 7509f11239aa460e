// Finds the commit that a review compares with.
const { commitOf, git, isShallow } = require('./git');
const { env, Failure } = require('./runner');

/** The commit of that name, fetched if the checkout lacks it. */
function fetched(name) {
  const known = commitOf(name) || commitOf(`origin/${name}`);
  if (known) return known;
  const depth = isShallow() ? ['--depth=1'] : [];
  const fetch = git('fetch', '--no-tags', ...depth, '--end-of-options', 'origin', name.replace(/^origin\//, ''));
  if (fetch.status === 0) return commitOf('FETCH_HEAD');
  throw new Failure(
    `${name} is not in the checkout, and cannot be fetched; check out with fetch-depth: 0.\n${fetch.stderr ?? ''}`,
  );
}

/** The event's own base may be older or newer than what is checked out, and would bring in others' changes. */
function baseOfPull({ base, head }) {
  // The commit itself names its parents even where a shallow clone hides them.
  const [header = ''] = (git('cat-file', 'commit', 'HEAD').stdout ?? '').split('\n\n');
  const [first, second] = [...header.matchAll(/^parent (\w+)$/gm)].map(([, parent]) => parent);
  const isBranch = commitOf('HEAD') === head.sha;
  // By default actions/checkout gives GitHub's merge of the pull request into the base branch.
  if (second && !isBranch && (second === head.sha || commitOf('HEAD') === env.GITHUB_SHA)) return fetched(first);
  const tip = fetched(base.sha);
  if (!isBranch) return tip;
  if (isShallow()) git('fetch', '--no-tags', '--unshallow', '--end-of-options', 'origin', tip, head.sha);
  const forkPoint = git('merge-base', tip, 'HEAD').stdout?.trim();
  if (forkPoint) return forkPoint;
  throw new Failure('The checkout does not show where this branch left its base; check out with fetch-depth: 0.');
}

/** The commit to compare with. Undefined for a first push or a run by hand. */
function baseOf(event) {
  if (!env.INPUT_BASE && event.pull_request) return baseOfPull(event.pull_request);
  const base = env.INPUT_BASE || event.merge_group?.base_sha || event.before;
  return base && !/^0+$/.test(base) ? fetched(base) : undefined;
}

module.exports = { baseOf };
