// The branch of an upgrade: one commit on top of the checkout. The checkout's own branch and index never move.
const { Buffer } = require('node:buffer');
const { mkdtempSync, rmSync } = require('node:fs');
const { tmpdir } = require('node:os');
const { join } = require('node:path');
const { gitWith, isShallow } = require('./git');
const { keyOf } = require('./github');
const { env, Failure, token } = require('./runner');

const [NAME, EMAIL] = ['github-actions[bot]', '41898282+github-actions[bot]@users.noreply.github.com'];
const IDENTITY = {
  GIT_AUTHOR_NAME: NAME,
  GIT_AUTHOR_EMAIL: EMAIL,
  GIT_COMMITTER_NAME: NAME,
  GIT_COMMITTER_EMAIL: EMAIL,
};

function must(args, more = {}, advice = '') {
  const { status, stdout, stderr, error } = gitWith({ GIT_LITERAL_PATHSPECS: '1', ...more }, ...args);
  if (status === 0) return stdout.trim();
  throw new Failure(`git ${args[0]} failed${advice && `; ${advice}`}.\n${stderr ?? error.message}`);
}

/** Gives git the token for one command. The empty header drops the one that actions/checkout may have stored. */
function login() {
  const first = Number(env.GIT_CONFIG_COUNT ?? 0);
  const headers = ['', `Authorization: Basic ${Buffer.from(`x-access-token:${token}`).toString('base64')}`];
  const settings = headers.flatMap((header, index) => [
    [`GIT_CONFIG_KEY_${first + index}`, `http.${env.GITHUB_SERVER_URL}/.extraheader`],
    [`GIT_CONFIG_VALUE_${first + index}`, header],
  ]);
  return { ...Object.fromEntries(settings), GIT_CONFIG_COUNT: first + headers.length, GIT_TERMINAL_PROMPT: 0 };
}

/** The branch that is checked out, if these paths are as it has them. */
function checkedOut(paths) {
  const ref = must(['rev-parse', '--symbolic-full-name', 'HEAD']);
  if (!ref.startsWith('refs/heads/')) {
    throw new Failure("The checkout is on no branch; give actions/checkout the 'ref' that the pull requests are for.");
  }
  for (const path of paths) {
    if (!must(['ls-files', '--', path])) {
      throw new Failure(
        `${path} is not committed; run 'opsynth build' and commit it, or check the 'config' and 'paths' inputs.`,
      );
    }
    if (must(['status', '--porcelain', '--untracked-files=all', '--', path])) {
      throw new Failure(`An earlier step has changed ${path}; run this step on a clean checkout.`);
    }
  }
  return ref.slice('refs/heads/'.length);
}

/** Puts these paths back as they were checked out. */
function restore(paths) {
  must(['restore', '--', ...paths]);
  must(['clean', '-d', '--force', '--', ...paths]);
}

/** No other commit has this line: one that is amended has another tree, and one that is rebased another parent. */
function sealOf(tree, parents) {
  return `Opsynth-Seal: ${keyOf(tree, parents)}`;
}

/** Commits these paths. Two commits have the same `change` if they turn the same files into the same files. */
function commit(paths, subject) {
  const folder = mkdtempSync(join(env.RUNNER_TEMP || tmpdir(), 'opsynth-action-'));
  try {
    const index = { GIT_INDEX_FILE: join(folder, 'index') };
    must(['read-tree', 'HEAD'], index);
    must(['add', '--all', '--', ...paths], index);
    const [tree, parent] = [must(['write-tree'], index), must(['rev-parse', 'HEAD'])];
    const change = keyOf(must(['diff-tree', '-r', parent, tree]));
    const trailers = `Opsynth-Change: ${change}\n${sealOf(tree, [parent])}`;
    return { change, sha: must(['commit-tree', tree, '-p', parent, '-m', subject, '-m', trailers], IDENTITY) };
  } finally {
    rmSync(folder, { recursive: true });
  }
}

/** The last commit of a branch on the server, if there is one. `isOurs` tells that nobody else has worked on it. */
function tipOf(branch) {
  const ref = `refs/heads/${branch}`;
  if (!must(['ls-remote', 'origin', ref], login())) return undefined;
  must(
    ['fetch', '--no-tags', '--no-recurse-submodules', ...(isShallow() ? ['--depth=1'] : []), 'origin', ref],
    login(),
  );
  const sha = must(['rev-parse', 'FETCH_HEAD']);
  const text = must(['cat-file', 'commit', sha]);
  const [header] = text.split('\n\n');
  const fields = (name) => [...header.matchAll(new RegExp(`^${name} (.*)`, 'gm'))].map(([, value]) => value);
  const isSealed = text.endsWith(sealOf(fields('tree')[0], fields('parent')));
  return {
    sha,
    isOurs: isSealed && fields('committer')[0].startsWith(`${NAME} <${EMAIL}>`),
    change: /^Opsynth-Change: (\w+)$/m.exec(text)?.[1],
  };
}

/** The server refuses if the branch has moved since `tip` was read. No hook runs, since it would see the token. */
function push(branch, sha, tip) {
  const ref = `refs/heads/${branch}`;
  const args = ['push', '--no-verify', `--force-with-lease=${ref}:${tip?.sha ?? ''}`, 'origin', `${sha}:${ref}`];
  must(args, login(), "unless someone has just pushed to the branch, give the job the permission 'contents: write'");
}

module.exports = { checkedOut, commit, push, restore, tipOf };
