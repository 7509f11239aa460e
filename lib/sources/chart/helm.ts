/** Renders charts so that nothing which they leave to chance passes as fixed. */
import { mkdtempSync, rmSync } from 'node:fs';
import { availableParallelism, tmpdir } from 'node:os';
import { join } from 'node:path';
import pLimit from 'p-limit';
import { onFile, OpsynthError } from '../../base/errors';
import type { Memo } from '../../base/remember';
import type { Warn } from '../../diagnostics/warning';
import type { Manifest } from '../../kube/object/manifest';
import { withoutRepeats } from '../../kube/object/read';
import { withHooksSettled } from '../hooks';
import { templateUses, warnOfChance, warnOfTemplates, type Use } from './cautions';
import type { Chart } from './chart';
import { withInventedMarked } from './invented';
import { findHelm, Runs, type Printer, type Run } from './runs';
import { PROBED, type Probe } from './templates';

/** One way to render some charts: `helm template`, or a kustomization. */
export interface Renderer extends Printer {
  /** The charts and subcharts that are turned on. */
  readonly enabled: readonly Chart[];
  /** Whether the templates are known to give the same objects every time. */
  readonly isPure?: boolean;
  /** The objects in what the program printed. */
  read(printed: Buffer, warn: Warn): readonly Manifest[];
}

export interface Rendered {
  readonly objects: readonly Manifest[];
  /** The version of Helm. */
  readonly helm: string;
}

/** One chart is read while Helm renders others on every core. With more, what Helm printed would pile up in memory. */
const inTurn = pLimit(availableParallelism() + 1);

/** Unless the templates are known to be pure, renders at least twice, so that a value which the chart makes up is found. */
export function render(renderer: Renderer, memo: Memo, warn: Warn): Promise<Rendered> {
  return inTurn(renderNow, renderer, memo, warn);
}

async function renderNow(renderer: Renderer, memo: Memo, warn: Warn): Promise<Rendered> {
  const scratch = onFile(tmpdir(), () => mkdtempSync(join(tmpdir(), 'opsynth-')));
  try {
    const helm = await memo.once('helm version', () => findHelm(scratch, renderer.place));
    const uses = templateUses(renderer.enabled);
    warnOfTemplates(renderer.enabled, uses, warn);
    const runs = new Runs(renderer, helm, scratch);
    const [plain, ...others] = renderer.isPure
      ? [outputOf(await runs.printOne('plain'))]
      : await renders(runs, uses, warn);
    const objectsOf = (printed: Buffer, tell: Warn = () => {}): readonly Manifest[] =>
      withHooksSettled(renderer.read(printed, tell), tell);
    let objects = objectsOf(plain, warn);
    for (const other of others.filter((one) => !one.equals(plain))) {
      objects = withInventedMarked(objects, objectsOf(other), renderer.place);
    }
    return { objects: withoutRepeats(objects), helm: helm.version };
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}

/** What the program prints for the charts as they are, and then what it could as well have printed. */
async function renders(runs: Runs, uses: readonly Use[], warn: Warn): Promise<[Buffer, ...Buffer[]]> {
  const usersOf = (probe: Probe): Use[] =>
    uses.filter(({ functions }) => [...functions].some((name) => PROBED[probe].test(name)));
  const needed = (...probes: Probe[]): Probe[] => probes.filter((probe) => usersOf(probe).length > 0);
  const extremes = needed('low', 'high');
  const others: Run[] = extremes.length > 0 ? extremes : ['again'];
  const printed = await runs.print(['plain', ...others, ...needed('single')]);
  const [plain, single] = [outputOf(printed.get('plain')!), printed.get('single')];
  if (!Buffer.isBuffer(single) || !single.equals(plain)) {
    for (const { file } of usersOf('single')) warnOfChance(file, warn);
  }
  const outputs = others.map((run) => printed.get(run)!);
  if (outputs.every((one) => Buffer.isBuffer(one))) return [plain, ...outputs];
  // A template may refuse the changed result of a function, so chance alone must show whether it varies.
  for (const { file } of usersOf('low')) warnOfChance(file, warn);
  return [plain, outputOf(await runs.printOne('again'))];
}

function outputOf(printed: Buffer | OpsynthError): Buffer {
  if (printed instanceof OpsynthError) throw printed;
  return printed;
}
