/** Keeps the unit tier in one process: no program can start, and a test that tries is reported as skipped. */
const childProcess = require('node:child_process');
const { TestEnvironment } = require('jest-environment-node');

const STARTERS = ['spawn', 'spawnSync', 'exec', 'execSync', 'execFile', 'execFileSync', 'fork'];
const ORIGINALS = Object.fromEntries(STARTERS.map((name) => [name, childProcess[name]]));

module.exports = class UnitEnvironment extends TestEnvironment {
  /** The test or `describe` block whose code is running. */
  running;
  /** The tests, and the blocks with a `beforeAll`, that asked for a program. */
  asked = new Set();

  async setup() {
    await super.setup();
    for (const name of STARTERS) {
      childProcess[name] = (program) => {
        this.asked.add(this.running);
        throw new Error(
          `The unit tier cannot start ${program}. Start it inside a test or a hook, which is then skipped.`,
        );
      };
    }
  }

  async teardown() {
    Object.assign(childProcess, ORIGINALS);
    await super.teardown();
  }

  handleTestEvent({ name, test, hook }) {
    if (name === 'test_start') this.running = test;
    if (name === 'hook_start' && hook.type.endsWith('All')) this.running = hook.parent;
    if (['test_done', 'test_skip'].includes(name) && this.needsProgram(test)) {
      Object.assign(test, { status: 'skip', errors: [] });
    }
  }

  needsProgram(node) {
    return Boolean(node) && (this.asked.has(node) || this.needsProgram(node.parent));
  }
};
