// The update mode: updates, builds, reviews and verifies each operator by itself, and keeps one pull request for each.
const { Buffer } = require('node:buffer');
const { dirname, join, relative } = require('node:path');
const { checkedOut, commit, push, restore, tipOf } = require('./branch');
const { BODY_BYTES, keyOf } = require('./github');
const { judgeAll, opsynth, wantsVerify, withSummary, worstOf } = require('./opsynth');
const { declinedAmong, pullsFrom, setStatus, withdraw, writePull } = require('./pull-request');
const { annotate, append, env, Failure, linesOf, messageOf, token } = require('./runner');

const MOST_TABLE_CHARACTERS = 15_000;
const FOOTER =
  'opsynth keeps this pull request current until someone adds a commit to it. Close it to skip these versions.\n';

function projectOf() {
  const [output, ...others] = linesOf(env.INPUT_PATHS || 'dist');
  if (!output || others.length > 0) throw new Failure("To update, the 'paths' input must name one output folder.");
  if (!token) throw new Failure("To update, the 'token' input must not be empty.");
  const config = env.INPUT_CONFIG || 'opsynth.yaml';
  const written = [join(dirname(config), 'opsynth.lock'), output];
  return { config, output, written, verify: wantsVerify(true), base: checkedOut([config, ...written]) };
}

/** A file with `source` has one operator, with no name. */
function operatorsOf({ config }) {
  const all = linesOf(opsynth('update', config, [`--config=${config}`, '--list']).text);
  const chosen = linesOf(env.INPUT_OPERATORS);
  const unknown = chosen.find((name) => !all.includes(name));
  if (unknown) throw new Failure(`The 'operators' input names ${unknown}, which ${config} does not enable.`);
  return all.length === 0 ? [undefined] : all.filter((name) => chosen.length === 0 || chosen.includes(name));
}

/** Made of the project's own names, which are DNS labels. The key keeps other projects and base branches apart. */
function branchOf({ base, config }, operator) {
  const key = keyOf(base, relative(env.GITHUB_WORKSPACE ?? '.', config), env.INPUT_ENV ?? '', operator ?? '');
  return `opsynth/${[env.INPUT_ENV, operator ?? 'update', key.slice(0, 6)].filter(Boolean).join('-')}`;
}

/** GitHub acts on words in a title or a commit, so a source's name and version are given only where they are plain. */
function subjectOf(operator, moved) {
  const only = (values, plain) => (new Set(values).size === 1 && plain.test(values[0]) ? values[0] : undefined);
  const name =
    operator ??
    only(
      moved.map((one) => one.name),
      /^[a-z][a-z\d.-]{0,62}$/,
    );
  const versions = moved.map(({ to }) => to).filter((to) => !to.startsWith('sha256:'));
  const version = only(versions, /^v?\d[\w.+-]{0,62}$/);
  const parts = [
    `Update ${name ?? 'the operator'}`,
    version && `to ${version}`,
    env.INPUT_ENV && `in ${env.INPUT_ENV}`,
  ];
  return parts.filter(Boolean).join(' ');
}

function shortened(tables) {
  if (tables.length <= MOST_TABLE_CHARACTERS) return tables;
  const kept = tables.slice(0, tables.lastIndexOf('\n', MOST_TABLE_CHARACTERS));
  return `${kept}\n\nThe rest is left out. \`opsynth images\` lists every image.\n`;
}

/** The review is of the committed output, so it needs no old version that a server may have dropped. */
function judged({ output, verify }, tables) {
  const room = BODY_BYTES - Buffer.byteLength(tables);
  const results = judgeAll('HEAD', [output], verify, { summary: room, comment: room });
  const unverified = verify ? [] : ['This upgrade was not tried on an API server.\n'];
  return {
    verdict: worstOf(results),
    failed: results.some(({ failed }) => failed),
    text: [tables, ...results.map(({ comment }) => comment), '---\n', ...unverified, FOOTER].join('\n'),
  };
}

/** A build that stops writes no output, so there is nothing to review, and the commit holds only the lock. */
function stopped(tables, log) {
  const stops = log.split(/[\r\n]/).filter((line) => line.startsWith('stop: '));
  const advice =
    '**This upgrade does not build, so only the lock has changed.** Check out the branch, mend or accept what stops it, run `opsynth build` and commit the result.\n';
  // Indented lines are code, whatever they hold.
  const code = stops
    .slice(0, 20)
    .map((line) => `    ${line.slice(0, 500)}\n`)
    .join('');
  return { verdict: 'breaking', failed: true, text: [tables, advice, code, '---\n', FOOTER].join('\n') };
}

/** Gives what happened, in words, and the open pull request and its verdict where it is ours. */
async function propose(project, operator) {
  const { base, config, output, written } = project;
  const flags = [`--config=${config}`, '--format=json', '--no-review'];
  const update = withSummary('update', operator ?? config, operator ? [operator, ...flags] : flags);
  const { moved } = JSON.parse(update.text);
  const branch = branchOf(project, operator);
  const pulls = await pullsFrom(branch);
  const open = pulls.find(({ state }) => state === 'open');
  if (moved.length === 0) {
    if (!open || !tipOf(branch)?.isOurs) return { outcome: 'is up to date' };
    await withdraw(open);
    return { outcome: `is up to date, so #${open.number} was closed` };
  }

  const versions = keyOf(...new Set(moved.map(({ name, to }) => `${name} ${to}`).sort()));
  const declined = !open && declinedAmong(pulls, versions);
  if (declined) return { outcome: `was skipped, since #${declined.number} had these versions and was closed` };
  const tip = tipOf(branch);
  if (tip && !tip.isOurs && !pulls.some(({ merged_at, head }) => merged_at && head.sha === tip.sha)) {
    const outcome = `was left alone, since someone has worked on ${branch}; merge or delete that branch`;
    annotate('warning', `${operator ?? config} ${outcome}.`);
    return { outcome };
  }

  // An upgrade can change the order of the operators and what they share, so all are built.
  const build = opsynth('build', operator ?? config, [`--config=${config}`, `--output=${output}`], { keepsLog: true });
  const tables = shortened(update.markdown);
  const { verdict, failed, text } = build.failed ? stopped(tables, build.log) : judged(project, tables);
  const subject = subjectOf(operator, moved);
  const made = commit(written, subject);
  // A push would dismiss approvals, so the same change is not pushed again for a newer base.
  const isPushed = open && tip?.change === made.change;
  if (!isPushed) push(branch, made.sha, tip);
  const title = ['breaking', 'risky'].includes(verdict) ? `${subject} (${verdict})` : subject;
  const { sha } = isPushed ? tip : made;
  const pull = await writePull(open, { base, branch, sha, versions, title, text });
  const isSame = isPushed && !pull;
  await setStatus(sha, verdict, failed);
  const { number } = open ?? pull;
  const done = open ? (isSame ? 'is current' : 'was refreshed') : 'was opened';
  return { outcome: `has an upgrade: #${number} ${done} (verdict: ${verdict})`, number, verdict };
}

async function proposeUpdates() {
  const project = projectOf();
  const results = [];
  for (const operator of operatorsOf(project)) {
    const result = await propose(project, operator).catch((error) => {
      annotate('error', `${operator ?? project.config}: ${messageOf(error)}`);
      return { outcome: 'failed; the log says why', isFault: true };
    });
    restore(project.written);
    const line = `${operator ? `\`${operator}\`` : 'The operator'} ${result.outcome}.`;
    console.log(line);
    append(env.GITHUB_STEP_SUMMARY, `- ${line}\n`);
    results.push(result);
  }
  const numbers = results.flatMap(({ number }) => number ?? []);
  append(env.GITHUB_OUTPUT, `verdict=${worstOf(results)}\npull-requests=${JSON.stringify(numbers)}\n`);
  return results.some(({ isFault }) => isFault) ? 2 : 0;
}

module.exports = { proposeUpdates };
