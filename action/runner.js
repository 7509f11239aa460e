// What a step has from the runner: its inputs, its log and its files.
const { appendFileSync } = require('node:fs');
const { delimiter, resolve } = require('node:path');

/** The commands that the step runs get `env`, and so never see the token. */
const { INPUT_TOKEN: token, ...env } = process.env;
env.PATH = [resolve('node_modules/.bin'), env.PATH].join(delimiter);

/** A fault whose message is meant for the user. */
class Failure extends Error {}

function messageOf(error) {
  return error instanceof Failure ? error.message : String(error.stack);
}

function annotate(level, message) {
  console.log(`::${level}::${message.replaceAll('%', '%25').replaceAll('\r', '%0D').replaceAll('\n', '%0A')}`);
}

function append(file, text) {
  if (file) appendFileSync(file, text);
}

function linesOf(input = '') {
  return input
    .split('\n')
    .map((line) => line.trim())
    .filter(Boolean);
}

module.exports = { annotate, append, env, Failure, linesOf, messageOf, token };
