/** Renders a chart so that nothing which it leaves to chance passes as fixed. */
import { OpsynthError } from '../../base/errors';
import { remembered } from '../../base/remember';
import { together } from '../../base/run';
import type { Job, Runs } from './runs';
import { functionsIn, PROBED, probeOf, type Probe } from './templates';
import type { Text } from './texts';

export interface Renders {
  /** What Helm printed for the chart as it is. */
  readonly plain: Buffer;
  /** What it could as well have printed. */
  readonly others: readonly Buffer[];
  /** The files whose use of chance could not be tested. */
  readonly untested: readonly string[];
}

const functionsOf = remembered((content: Buffer) => [...functionsIn(content.toString('latin1'))]);

/** Renders at least twice, so that a value which the chart makes up is found. */
export async function renderWithProbes(runs: Runs, job: Job, texts: readonly Text[]): Promise<Renders> {
  const usersOf = (probe: Probe): Text[] =>
    texts.filter(({ content }) => functionsOf(content).some((name) => PROBED[probe].test(name)));
  const needed = (...probes: Probe[]): Probe[] => probes.filter((probe) => usersOf(probe).length > 0);
  const forTpl = texts.filter(({ isForTpl, content }) => isForTpl && functionsOf(content).length > 0);
  const print = (probe: Probe): Promise<Buffer | OpsynthError> => {
    const given = forTpl.map(({ content }) => content.toString('latin1'));
    const edit = (template: Buffer): Buffer =>
      functionsOf(template).length > 0 || (given.length > 0 && template.includes('tpl'))
        ? Buffer.from(probeOf(template.toString('latin1'), probe, given), 'latin1')
        : template;
    return runs.print({ ...job, edits: [...job.edits, edit] }, probe);
  };
  const extremes = needed('low', 'high');
  const [first, ...rest] = await together([
    runs.print(job),
    ...(extremes.length > 0 ? extremes.map(print) : [runs.print(job, 'again')]),
    ...needed('single').map(print),
  ]);
  const plain = outputOf(first!);
  const single = needed('single').length > 0 ? rest.pop() : plain;
  const untested = Buffer.isBuffer(single) && single.equals(plain) ? [] : usersOf('single').map(({ file }) => file);
  if (rest.every((one) => Buffer.isBuffer(one))) return { plain, others: rest, untested };
  // A template may refuse the changed result of a function, so chance alone must show whether it varies.
  const others = [outputOf(await runs.print(job, 'again'))];
  return { plain, others, untested: [...untested, ...usersOf('low').map(({ file }) => file)] };
}

export function outputOf(printed: Buffer | OpsynthError): Buffer {
  if (printed instanceof OpsynthError) throw printed;
  return printed;
}
