// The GitHub Action. It may run from a checkout of this repository that is not built, so it uses nothing of lib/.
const { reviewChange } = require('./review');
const { annotate, env, Failure, messageOf } = require('./runner');
const { proposeUpdates } = require('./update');

async function main() {
  const mode = env.INPUT_MODE || 'review';
  if (mode === 'review') return reviewChange();
  if (mode === 'update') return proposeUpdates();
  throw new Failure("The 'mode' input must be review or update.");
}

main().then(
  (status) => (process.exitCode = status),
  (error) => {
    annotate('error', messageOf(error));
    process.exitCode = 2;
  },
);
