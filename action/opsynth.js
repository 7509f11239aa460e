// Runs opsynth's commands, and reads their answers.
const { Buffer } = require('node:buffer');
const { spawnSync } = require('node:child_process');
const { existsSync, mkdtempSync, readFileSync, rmSync } = require('node:fs');
const { tmpdir } = require('node:os');
const { join, relative } = require('node:path');
const { env, Failure, linesOf } = require('./runner');

const SEVERITIES = ['breaking', 'risky', 'info'];
const AS_ANNOTATIONS = ['--format', 'github', '--fail-on', env.INPUT_FAIL_ON || 'breaking'];
const NOT_EXPANDED = '> Some unchanged objects could not be expanded. The log names them.\n\n';
const WAIVERS = env.INPUT_WAIVERS ? ['--waivers', env.INPUT_WAIVERS] : [];
const RESOURCES = linesOf(env.INPUT_RESOURCES).map((one) => `--resources=${one}`);

/** A command exits with 1 for findings, and with more for faults. `subject` is what the message of a fault names. */
function opsynth(command, subject, given, { quiet, keepsLog } = {}) {
  const args = [command, ...given, ...(env.INPUT_ENV ? [`--env=${env.INPUT_ENV}`] : [])];
  const { status, stdout, stderr } = spawnSync(
    'bash',
    ['-c', `${(env.INPUT_COMMAND || 'opsynth').trim()} "$@"`, 'opsynth', ...args],
    { env, encoding: 'utf8', maxBuffer: 1 << 30, stdio: ['ignore', 'pipe', quiet || keepsLog ? 'pipe' : 'inherit'] },
  );
  if (keepsLog) process.stderr.write(stderr);
  if (status === 127) {
    throw new Failure("opsynth is not installed; run 'npm ci' in an earlier step, or set the 'command' input.");
  }
  if (status !== 0 && (status !== 1 || !stdout)) {
    throw new Failure(`opsynth could not ${command} ${subject}; its message is above.`);
  }
  return { failed: status === 1, text: stdout, log: stderr };
}

/** Runs a command that is too costly to run twice, and also gives its answer as Markdown. */
function withSummary(command, subject, given) {
  const folder = mkdtempSync(join(env.RUNNER_TEMP || tmpdir(), 'opsynth-action-'));
  const file = join(folder, 'summary.md');
  try {
    return { ...opsynth(command, subject, [...given, `--summary=${file}`]), markdown: readFileSync(file, 'utf8') };
  } finally {
    rmSync(folder, { recursive: true });
  }
}

/** The path as it is here and in any revision. */
function fromHere(path) {
  return `./${relative('.', path)}`;
}

function heading(path, lead = '') {
  const text = env.INPUT_ENV ? `${path} (${env.INPUT_ENV})` : path;
  return `# ${lead}<code>${text.replace(/[^a-zA-Z0-9/.-]/gu, (char) => `&#${char.codePointAt(0)};`)}</code>\n\n`;
}

function resultOf({ failed, text }, path) {
  const verdict = /^Verdict: (\w+)/m.exec(text)?.[1];
  if (!verdict) throw new Failure(`The command gave no verdict on ${path}; check the 'command' input.`);
  const annotations = text.split('\n').filter((line) => line.startsWith('::'));
  return { failed, annotations, verdict, changed: !/^Verdict: no (changes|findings)/m.test(text) };
}

function reviewed(base, path, bytes) {
  const review = (flags, options) =>
    opsynth('review', path, [`${base}:${fromHere(path)}`, fromHere(path), ...WAIVERS, ...RESOURCES, ...flags], options);
  const answer = review(AS_ANNOTATIONS, { keepsLog: true });
  const lead = heading(path) + (answer.log.includes('[not-expanded]') ? NOT_EXPANDED : '');
  const markdown = (most) => lead + review(['--format=markdown', `--max-bytes=${most}`], { quiet: true }).text;
  const result = resultOf(answer, path);
  const summary = markdown(bytes.summary);
  return {
    ...result,
    summary,
    comment: Buffer.byteLength(summary) <= bytes.comment ? summary : markdown(bytes.comment),
  };
}

function verified(base, path, bytes) {
  const answer = withSummary('verify', path, [
    fromHere(path),
    ...(base ? [`--upgrade-from=${base}:${fromHere(path)}`] : []),
    ...RESOURCES,
    ...linesOf(env.INPUT_VERIFY_RESOURCES).map((one) => `--resources=${one}`),
    ...linesOf(env.INPUT_VERIFY_WITH).map((one) => `--with=${one}`),
    ...linesOf(env.INPUT_VERIFY_POD_SECURITY).map((level) => `--pod-security=${level}`),
    `--max-bytes=${bytes.comment}`,
    ...WAIVERS,
    ...AS_ANNOTATIONS,
  ]);
  const summary = heading(path, 'On an API server: ') + answer.markdown;
  return { ...resultOf(answer, path), summary, comment: summary };
}

/** The 'verify' input, or else the mode's own choice. */
function wantsVerify(byDefault) {
  if (!/^(true|false|)$/i.test(env.INPUT_VERIFY ?? '')) throw new Failure("The 'verify' input must be true or false.");
  return env.INPUT_VERIFY ? /true/i.test(env.INPUT_VERIFY) : byDefault;
}

/** Reviews and verifies each path. The results' `summary` texts together fit in `bytes.summary`, and so for `comment`. */
function judgeAll(base, paths, verify, bytes) {
  const toReview = base ? paths : [];
  // The review reports a path that is deleted, which leaves nothing to install.
  const toVerify = verify ? paths.filter((path) => !base || existsSync(path)) : [];
  const shareOf = (all) => Math.max(1000, Math.floor(all / (toReview.length + toVerify.length)) - 200);
  const share = { summary: shareOf(bytes.summary), comment: shareOf(bytes.comment) };
  return [
    ...toReview.map((path) => reviewed(base, path, share)),
    ...toVerify.map((path) => verified(base, path, share)),
  ];
}

function worstOf(results) {
  return SEVERITIES.find((severity) => results.some(({ verdict }) => verdict === severity)) ?? 'none';
}

module.exports = { judgeAll, opsynth, wantsVerify, withSummary, worstOf };
