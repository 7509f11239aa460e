/** `npm run bench [-- PART...]` runs the PARTS below. docs/performance.md has the method and the current figures. */
import { cpSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { cpus, tmpdir } from 'node:os';
import { join } from 'node:path';
import { toYaml } from '../lib/base/yaml/write';
import { withCharts } from './charts';
import { compareExpansion } from './expand';
import { compareGrowth } from './growth';
import { comparisonInputs, makeInput, writeCrds, writeSmallObjects, writeWidget, type Input } from './inputs';
import { inTurns, type Cost, type Job } from './measure';
import { compareHelmfile, measureMemory } from './platform';
import { opsynth, program } from './programs';
import { heading, ratio, row, shown } from './table';
import { compareUpgrades } from './upgrades';
import { compareVerify } from './verify';

const scratch = mkdtempSync(join(tmpdir(), 'opsynth-bench-'));
const ALL_OUTPUTS = { helm: {}, olm: {} };
let projects = 0;

function build(input: Input, config: object): Job {
  const [file, outdir] = [join(scratch, `project-${projects++}.yaml`), join(scratch, 'dist')];
  writeFileSync(file, toYaml({ source: input.folder, version: '1.0.0', namespace: 'moved', ...config }));
  return {
    ...opsynth('build', '-c', file, '-o', outdir),
    before: () => rmSync(outdir, { recursive: true, force: true }),
  };
}

const size = ({ name, bytes }: Input): string => `${name}, ${(bytes / 1e6).toFixed(1)} MB`;

function compareRender(inputs: readonly Input[]): void {
  heading('Input', 'kustomize', 'opsynth', 'Time', 'Memory');
  for (const input of inputs) {
    const jobs = [
      { command: [program('kustomize'), 'build', join(input.folder, '..')] },
      opsynth('render', input.folder, '-n', 'moved'),
    ];
    const [theirs, ours] = inTurns(jobs, input.bytes < 1e6 ? 15 : 5, scratch) as [Cost, Cost];
    row(
      size(input),
      shown(theirs),
      shown(ours),
      ratio(ours.seconds, theirs.seconds),
      ratio(ours.mebibytes, theirs.mebibytes),
    );
  }
}

/** A next release: every CRD has one description changed, so that review can take no CRD as unchanged. */
function nextRelease(input: Input): string {
  const folder = `${input.folder}-next`;
  cpSync(input.folder, folder, { recursive: true });
  for (const file of readdirSync(folder, { recursive: true, encoding: 'utf8' })
    .filter((path) => path.endsWith('.yaml'))
    .map((path) => join(folder, path))) {
    writeFileSync(
      file,
      readFileSync(file, 'utf8')
        .split('\n---\n')
        .map((text) => text.replace(/description: (?=[A-Za-z])/, 'description: New '))
        .join('\n---\n'),
    );
  }
  return folder;
}

function compareOutputs(inputs: readonly Input[]): void {
  heading('Input', 'build, YAML alone', 'build, all three', 'Time', 'render', 'review', 'Time');
  for (const input of inputs) {
    const jobs = [
      build(input, {}),
      build(input, { outputs: ALL_OUTPUTS }),
      opsynth('render', input.folder),
      opsynth('review', input.folder, nextRelease(input), '--fail-on', 'never'),
    ];
    const [yaml, all, render, review] = inTurns(jobs, 3, scratch) as [Cost, Cost, Cost, Cost];
    row(
      size(input),
      shown(yaml),
      shown(all),
      ratio(all.seconds, yaml.seconds),
      shown(render),
      shown(review),
      ratio(review.seconds, render.seconds),
    );
  }
}

function compareSizes(): void {
  const crds = (count: number): Job =>
    opsynth(
      'render',
      makeInput(scratch, `crds ${count}`, (folder) => writeCrds(folder, count, 'large')).folder,
      '-n',
      'moved',
    );
  const objects = (count: number): Job =>
    build(
      makeInput(scratch, `objects ${count}`, (folder) => writeSmallObjects(folder, count)),
      { scope: 'namespaced', outputs: { helm: {} } },
    );
  const tenants = (count: number): Job => {
    const watch = { namespaces: Array.from({ length: count }, (_, index) => `team-${index}`) };
    return build(makeInput(scratch, `tenants ${count}`, writeWidget), {
      scope: 'namespaced',
      watch,
      outputs: { helm: {} },
    });
  };
  compareGrowth(scratch, [
    ['render 10 large CRDs', crds, 10],
    ['chart of 500 small objects', objects, 500],
    ['chart of 20 watched namespaces', tenants, 20],
  ]);
}

let inputs: Input[] | undefined;
const PARTS: Record<string, () => void | Promise<void>> = {
  render: () => compareRender((inputs ??= comparisonInputs(scratch))),
  outputs: () => compareOutputs((inputs ??= comparisonInputs(scratch))),
  scale: compareSizes,
  upgrades: () => compareUpgrades(scratch),
  platform: () => withCharts(scratch, (releases) => compareHelmfile(scratch, releases)),
  memory: () => withCharts(scratch, (releases) => measureMemory(scratch, releases)),
  expand: () => withCharts(scratch, (releases) => compareExpansion(scratch, releases)),
  verify: () => compareVerify(scratch),
};

async function runParts(names: readonly string[]): Promise<void> {
  const unknown = names.find((name) => !Object.hasOwn(PARTS, name));
  if (unknown) throw new Error(`the benchmark has no part '${unknown}': choose from ${Object.keys(PARTS).join(', ')}`);
  console.log(`Node ${process.version}, ${cpus().length} × ${cpus()[0]?.model}. Medians. Peak memory needs GNU time.`);
  for (const name of names) await PARTS[name]!();
}

void runParts(process.argv.length > 2 ? process.argv.slice(2) : Object.keys(PARTS)).finally(() =>
  rmSync(scratch, { recursive: true, force: true }),
);
