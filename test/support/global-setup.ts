import { mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { CORPUS, hasCorpus } from './corpus';
import { prepareNode } from './node/programs';
import { onPath, prepareTools, UNIT_TIER } from './tools';

export default function setUp() {
  const scratch = realpathSync(mkdtempSync(join(tmpdir(), 'opsynth-test-')));
  process.env.OPSYNTH_TEST_SCRATCH = scratch;
  process.env.OPSYNTH_CACHE_DIR = join(scratch, 'cache');
  process.env.DOCKER_CONFIG = join(scratch, 'docker');
  process.on('exit', () => rmSync(scratch, { recursive: true, force: true }));
  if (UNIT_TIER) return;
  // The tests start thousands of short Go programs, which spend much of their time collecting garbage.
  process.env.GOGC ??= '300';

  const missing = prepareTools();
  if (missing.length > 0) {
    const advice = `missing: ${missing.join(', ')}. Put them on PATH, or install micromamba, and the next run installs them into .tools/.`;
    if (process.env.CI === 'true') throw new Error(`Programs that the tests need are ${advice}`);
    console.error(`\nSkipping the tests whose programs are ${advice}`);
  }
  const obstacle = prepareNode();
  process.env.OPSYNTH_TEST_NODE = String(!obstacle);
  if (obstacle) console.error(`\nSkipping the tests on real pods: ${obstacle}.`);
  if (!onPath('opm') || !onPath('operator-sdk')) {
    console.error("\nSkipping OLM's validators: opm and operator-sdk are not both on PATH.");
  }
  if (!hasCorpus) {
    console.error(`\nSkipping the corpus suite: there is no ${CORPUS}. OPSYNTH_CORPUS names another place.`);
  }
}
