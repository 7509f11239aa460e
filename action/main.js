// The GitHub Action: reviews each path against the base revision, verifies it if asked, checks for drift, and posts one report.
// It may run from a checkout of this repository with nothing installed, so it uses only Node's own modules.
const { Buffer } = require('node:buffer');
const { spawnSync } = require('node:child_process');
const { createHash } = require('node:crypto');
const { appendFileSync, existsSync, mkdtempSync, readFileSync, rmSync } = require('node:fs');
const { tmpdir } = require('node:os');
const { delimiter, join, relative, resolve } = require('node:path');
const { postComment } = require('./comment');

const SEVERITIES = ['breaking', 'risky', 'info'];
/** GitHub takes 65,536 characters in a comment and 1 MiB in a step summary. */
const COMMENT_BYTES = 60_000;
const SUMMARY_BYTES = 1_000_000;

const { INPUT_TOKEN: token, ...env } = process.env;
env.PATH = [resolve('node_modules/.bin'), env.PATH].join(delimiter);

class Failure extends Error {}

function annotate(level, message) {
  console.log(`::${level}::${message.replaceAll('%', '%25').replaceAll('\r', '%0D').replaceAll('\n', '%0A')}`);
}

function git(...args) {
  return spawnSync('git', args, { env, encoding: 'utf8' });
}

function commitOf(name) {
  return git('rev-parse', '--verify', '--quiet', '--end-of-options', `${name}^{commit}`).stdout?.trim();
}

function isShallow() {
  return git('rev-parse', '--is-shallow-repository').stdout?.trim() === 'true';
}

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

function linesOf(input = '') {
  return input
    .split('\n')
    .map((line) => line.trim())
    .filter(Boolean);
}

/** The path as it is here and in any revision. */
function fromHere(path) {
  return `./${relative('.', path)}`;
}

function review(base, path, flags, stderr) {
  return opsynth('review', path, [`${base}:${fromHere(path)}`, fromHere(path), ...flags], stderr);
}

/** Runs `opsynth review` or `opsynth verify`, which exit with 1 for findings and with more for faults. */
function opsynth(command, path, given, stderr = 'pipe') {
  const args = [command, ...given, ...(env.INPUT_WAIVERS ? ['--waivers', env.INPUT_WAIVERS] : [])];
  const options = { env, encoding: 'utf8', maxBuffer: 1 << 30, stdio: ['ignore', 'pipe', stderr] };
  const { status, stdout } = spawnSync(
    'bash',
    ['-c', `${(env.INPUT_COMMAND || 'opsynth').trim()} "$@"`, 'opsynth', ...args],
    options,
  );
  if (status === 127) {
    throw new Failure("opsynth is not installed; run 'npm ci' in an earlier step, or set the 'command' input.");
  }
  if ((status !== 0 && status !== 1) || !stdout) {
    throw new Failure(`opsynth could not ${command} ${path}; its message is above.`);
  }
  return { failed: status === 1, text: stdout };
}

function heading(path, lead = '') {
  return `# ${lead}<code>${path.replace(/[^a-zA-Z0-9/.-]/gu, (char) => `&#${char.codePointAt(0)};`)}</code>\n\n`;
}

const AS_ANNOTATIONS = ['--format', 'github', '--fail-on', env.INPUT_FAIL_ON || 'breaking'];

function resultOf({ failed, text }) {
  return {
    failed,
    annotations: text.split('\n').filter((line) => line.startsWith('::')),
    verdict: /^Verdict: (\w+)/m.exec(text)?.[1],
    changed: !/^Verdict: no (changes|findings)/m.test(text),
  };
}

function reviewed(base, path, shareOf) {
  const result = resultOf(review(base, path, AS_ANNOTATIONS, 'inherit'));
  const markdown = (bytes) =>
    heading(path) + review(base, path, ['--format', 'markdown', '--max-bytes', String(shareOf(bytes))]).text;
  const summary = markdown(SUMMARY_BYTES);
  const comment = Buffer.byteLength(summary) <= shareOf(COMMENT_BYTES) ? summary : markdown(COMMENT_BYTES);
  return { ...result, summary, comment };
}

/** Each run starts a server, so one run gives both the annotations and the Markdown. */
function verified(base, path, shareOf) {
  const folder = mkdtempSync(join(env.RUNNER_TEMP || tmpdir(), 'opsynth-action-'));
  const file = join(folder, 'summary.md');
  const flags = [
    ...(base ? [`--upgrade-from=${base}:${fromHere(path)}`] : []),
    ...linesOf(env.INPUT_VERIFY_RESOURCES).map((one) => `--resources=${one}`),
    ...linesOf(env.INPUT_VERIFY_WITH).map((one) => `--with=${one}`),
    ...linesOf(env.INPUT_VERIFY_POD_SECURITY).map((level) => `--pod-security=${level}`),
    `--summary=${file}`,
    `--max-bytes=${shareOf(COMMENT_BYTES)}`,
  ];
  try {
    const result = resultOf(opsynth('verify', path, [fromHere(path), ...flags, ...AS_ANNOTATIONS], 'inherit'));
    const summary = heading(path, 'On an API server: ') + readFileSync(file, 'utf8');
    return { ...result, summary, comment: summary };
  } finally {
    rmSync(folder, { recursive: true });
  }
}

function judgeAll(base, paths) {
  if (!/^(true|false|)$/i.test(env.INPUT_VERIFY ?? '')) throw new Failure("The 'verify' input must be true or false.");
  const toReview = base ? paths : [];
  // The review reports a path that is deleted, which leaves nothing to install.
  const toVerify = /true/i.test(env.INPUT_VERIFY ?? '') ? paths.filter((path) => !base || existsSync(path)) : [];
  const shareOf = (bytes) => Math.max(1000, Math.floor(bytes / (toReview.length + toVerify.length)) - 200);
  return [
    ...toReview.map((path) => reviewed(base, path, shareOf)),
    ...toVerify.map((path) => verified(base, path, shareOf)),
  ];
}

function hasDrifted() {
  if (!env.INPUT_DRIFT_COMMAND?.trim()) return false;
  const { status } = spawnSync('bash', ['-e', '-o', 'pipefail', '-c', env.INPUT_DRIFT_COMMAND], {
    env,
    stdio: ['ignore', 'inherit', 'inherit'],
  });
  return status !== 0;
}

async function main() {
  const event = env.GITHUB_EVENT_PATH ? JSON.parse(readFileSync(env.GITHUB_EVENT_PATH, 'utf8')) : {};
  const paths = linesOf(env.INPUT_PATHS || 'dist');
  const base = baseOf(event);
  // Review first: the drift command may rewrite the files.
  const reviews = judgeAll(base, paths);
  const drift = hasDrifted();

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
  const append = (file, text) => file && appendFileSync(file, text);
  append(env.GITHUB_STEP_SUMMARY, [...notes, ...reviews.map(({ summary }) => summary)].join('\n'));
  const verdict = SEVERITIES.find((severity) => reviews.some((one) => one.verdict === severity)) ?? 'none';
  append(env.GITHUB_OUTPUT, `verdict=${verdict}\ndrift=${drift}\n`);

  // A pull request from a fork gets a token that cannot write.
  const pull = event.pull_request;
  if (token && pull && pull.head.repo?.full_name === env.GITHUB_REPOSITORY) {
    const run = `${env.GITHUB_SERVER_URL}/${env.GITHUB_REPOSITORY}/actions/runs/${env.GITHUB_RUN_ID}`;
    const key = createHash('sha256')
      .update(JSON.stringify([relative(env.GITHUB_WORKSPACE ?? '.', '.'), paths]))
      .digest('hex')
      .slice(0, 12);
    await postComment({
      api: env.GITHUB_API_URL,
      token,
      repository: env.GITHUB_REPOSITORY,
      number: pull.number,
      marker: `<!-- opsynth-review ${key} -->`,
      text: [...notes, ...reviews.map(({ comment }) => comment), `[Full report](${run})\n`].join('\n'),
      onlyUpdate: !drift && !reviews.some(({ changed }) => changed),
    }).catch((error) =>
      annotate('warning', `The comment was not posted: ${error.message}. The step summary has the review.`),
    );
  }
  return drift || reviews.some(({ failed }) => failed) ? 1 : 0;
}

main().then(
  (status) => (process.exitCode = status),
  (error) => {
    annotate('error', error instanceof Failure ? error.message : String(error.stack));
    process.exitCode = 2;
  },
);
