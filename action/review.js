// The review mode: reviews each path against the base revision, verifies it if asked, checks for drift, and posts one report.
const { spawnSync } = require('node:child_process');
const { existsSync, readFileSync } = require('node:fs');
const { relative } = require('node:path');
const { baseOf } = require('./base');
const { postComment } = require('./comment');
const { BODY_BYTES, keyOf, RUN_URL } = require('./github');
const { judgeAll, wantsVerify, worstOf } = require('./opsynth');
const { annotate, append, env, linesOf, token } = require('./runner');

/** GitHub takes 1 MiB in a step summary. */
const SUMMARY_BYTES = 1_000_000;
const DRIFT_COMMAND = 'opsynth build --check';

/** A repository of Flux or Argo CD objects has neither a project file nor an output folder, so it has nothing to build. */
function isBuiltHere(paths) {
  const outputs = paths.map((path) => `${path}/*.opsynth-files`);
  return existsSync('opsynth.yaml') || spawnSync('git', ['ls-files', '--', ...outputs]).stdout?.length !== 0;
}

function hasDrifted(paths) {
  const given = env.INPUT_DRIFT_COMMAND?.trim();
  if (!given || (given === DRIFT_COMMAND && !isBuiltHere(paths))) return false;
  const command = given === DRIFT_COMMAND && env.INPUT_ENV ? `${given} --env="$INPUT_ENV"` : given;
  const stdio = ['ignore', 'inherit', 'inherit'];
  return spawnSync('bash', ['-e', '-o', 'pipefail', '-c', command], { env, stdio }).status !== 0;
}

async function reviewChange() {
  const event = env.GITHUB_EVENT_PATH ? JSON.parse(readFileSync(env.GITHUB_EVENT_PATH, 'utf8')) : {};
  const paths = linesOf(env.INPUT_PATHS || 'dist');
  const base = baseOf(event);
  // Review first: the drift command may rewrite the files.
  const reviews = judgeAll(base, paths, wantsVerify(false), { summary: SUMMARY_BYTES, comment: BODY_BYTES });
  const drift = hasDrifted(paths);

  if (drift) {
    annotate(
      'error',
      'The drift check failed; its message is above. If the output is stale, build again and commit it.',
    );
  }
  for (const line of reviews.flatMap(({ annotations }) => annotations)) console.log(line);
  const notes = [
    ...(drift ? ['> **The drift check failed.** The committed output may be stale: build again and commit it.\n'] : []),
    ...(base ? [] : ["Nothing was reviewed, since this event has no base revision. The 'base' input names one.\n"]),
  ];
  append(env.GITHUB_STEP_SUMMARY, [...notes, ...reviews.map(({ summary }) => summary)].join('\n'));
  append(env.GITHUB_OUTPUT, `verdict=${worstOf(reviews)}\ndrift=${drift}\n`);

  // A pull request from a fork gets a token that cannot write.
  const pull = event.pull_request;
  if (token && pull && pull.head.repo?.full_name === env.GITHUB_REPOSITORY) {
    const key = keyOf(relative(env.GITHUB_WORKSPACE ?? '.', '.'), paths, ...linesOf(env.INPUT_ENV));
    await postComment({
      number: pull.number,
      marker: `<!-- opsynth-review ${key} -->`,
      text: [...notes, ...reviews.map(({ comment }) => comment), `[Full report](${RUN_URL})\n`].join('\n'),
      onlyUpdate: !drift && !reviews.some(({ changed }) => changed),
    }).catch((error) =>
      annotate('warning', `The comment was not posted: ${error.message}. The step summary has the review.`),
    );
  }
  return drift || reviews.some(({ failed }) => failed) ? 1 : 0;
}

module.exports = { reviewChange };
