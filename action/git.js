const { spawnSync } = require('node:child_process');
const { env } = require('./runner');

/** Runs git with more variables. */
function gitWith(more, ...args) {
  return spawnSync('git', args, { env: { ...env, ...more }, encoding: 'utf8', maxBuffer: 1 << 28 });
}

function git(...args) {
  return gitWith({}, ...args);
}

function commitOf(name) {
  return git('rev-parse', '--verify', '--quiet', '--end-of-options', `${name}^{commit}`).stdout?.trim();
}

function isShallow() {
  return git('rev-parse', '--is-shallow-repository').stdout?.trim() === 'true';
}

module.exports = { commitOf, git, gitWith, isShallow };
