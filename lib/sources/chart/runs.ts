/** Runs the real Helm on copies of charts, with no cluster, no network and none of the user's settings. */
import { mkdirSync } from 'node:fs';
import { devNull, tmpdir } from 'node:os';
import { join } from 'node:path';
import { onFile, OpsynthError } from '../../base/errors';
import { LIMITS, mebibytes } from '../../base/limits';
import { remembered } from '../../base/remember';
import { run as runProgram, together, type Outcome } from '../../base/run';
import { Cache, cacheDir, digestOf } from '../../registry/cache';
import { refersElsewhere, SCHEMA } from './cautions';
import { filesOfChart, writeChart, type Change, type Chart } from './chart';
import { isTemplate, probeOf, type Probe } from './templates';

/** A program that prints the objects of some charts: `helm template`, or kustomize. */
export interface Printer {
  /** What messages name. */
  readonly place: string;
  /** All that decides what it prints, beside Helm's version. Where that is known, the cache keeps what it printed. */
  readonly inputs?: { readonly chart: Chart; readonly settings: readonly string[] };
  /** Puts what the program needs into an empty folder, writing each chart with `write`, and gives its command line. */
  prepare(folder: string, write: (chart: Chart, into: string) => void): readonly [program: string, ...args: string[]];
  /** What to do about an error that the program printed. */
  remedyFor(said: string): string;
}

/** The charts as they are, the same once more, or with a probe in their templates. */
export type Run = 'plain' | 'again' | Probe;

export interface Helm {
  readonly version: string;
  /** The version with its commit, which tells two builds of it apart. */
  readonly build: string;
}

export async function findHelm(scratch: string, place: string): Promise<Helm> {
  const { end, stdout } = await runProgram('helm', ['version', '--short'], {
    env: environmentOf(join(scratch, 'home')),
  });
  const build = end === 'done' ? String(stdout) : '';
  const version = /v(\d+\.\d+(?:\.\d+)?)/.exec(build)?.[1];
  if (version !== undefined && parseInt(version) >= 3) return { version, build };
  const cause = end === 'missing' ? 'helm is not on PATH' : "the helm on PATH is older, or 'helm version' fails";
  throw new OpsynthError(
    place,
    `rendering a chart needs Helm 3 or 4, and ${cause}`,
    'install it: https://helm.sh/docs/intro/install/',
  );
}

export class Runs {
  private readonly cache = new Cache(cacheDir());
  private readonly prepared = new Map<Run, readonly [program: string, ...args: string[]]>();

  constructor(
    private readonly printer: Printer,
    private readonly helm: Helm,
    private readonly scratch: string,
  ) {}

  /** What each run printed, or why it failed. Those that the cache does not have go side by side. */
  public async print(runs: readonly Run[]): Promise<Map<Run, Buffer | OpsynthError>> {
    return new Map(await together(runs.map(async (run) => [run, await this.printOne(run)] as const)));
  }

  public async printOne(run: Run): Promise<Buffer | OpsynthError> {
    const key = this.keyOf(run);
    const kept = key && this.cache.readResult(key);
    if (kept) return kept;
    const [program, ...args] = this.prepare(run === 'again' ? 'plain' : run);
    const outcome = await runProgram(program, args, { env: environmentOf(join(this.scratch, `${run}-home`)) });
    if (outcome.end !== 'done') return this.failure(program, outcome);
    if (key) this.cache.keepResult(key, outcome.stdout);
    return outcome.stdout;
  }

  private keyOf(run: Run): string | undefined {
    const { inputs } = this.printer;
    if (!inputs) return undefined;
    const files = filesOfChart(inputs.chart, changeFor(run)).map(([path, content]) => [path, digestOfFile(content)]);
    return digestOf(JSON.stringify([this.helm.build, run, inputs.settings, files]));
  }

  /** Writes the charts for a run, and gives its command line. */
  private prepare(run: Run): readonly [program: string, ...args: string[]] {
    if (!this.prepared.has(run)) {
      const folder = join(this.scratch, run);
      const command = onFile(tmpdir(), () => {
        mkdirSync(folder);
        return this.printer.prepare(folder, (chart, into) => writeChart(chart, into, changeFor(run)));
      });
      this.prepared.set(run, command);
    }
    return this.prepared.get(run)!;
  }

  private failure(program: string, { end, stderr }: Outcome): OpsynthError {
    const { printer } = this;
    if (end === 'too-long' || end === 'too-large') {
      const cause = `${program} ran for more than ten minutes, or printed more than the limit of ${mebibytes(LIMITS.sourceBytes)}`;
      return new OpsynthError(printer.place, cause, 'look for a loop in the templates');
    }
    const said = stderr
      .slice(Math.max(0, stderr.search(/^Error: /m)))
      .replace(/^Error: |^Use --debug.*/gm, '')
      .replaceAll(this.scratch, '')
      .replace(/\s+/g, ' ')
      .trim();
    return new OpsynthError(
      printer.place,
      `${program} could not render it: ${said.slice(0, 1500)}`,
      printer.remedyFor(said),
    );
  }
}

const digestOfFile = remembered((content: Buffer) => digestOf(content));

const probing = (probe: Probe): ((template: Buffer) => Buffer) =>
  remembered((template) => Buffer.from(probeOf(template.toString('latin1'), probe), 'latin1'));
const WITH_PROBE = { low: probing('low'), high: probing('high'), single: probing('single') };

function changeFor(run: Run): Change {
  return (path, content) => {
    if (path === SCHEMA && refersElsewhere(content)) return undefined;
    return run === 'plain' || run === 'again' || !isTemplate(path) ? content : WITH_PROBE[run](content);
  };
}

/** HELM_NAMESPACE and its like, plugins and the time zone would all reach the output. */
function environmentOf(home: string): NodeJS.ProcessEnv {
  const inherited = Object.entries(process.env).filter(([name]) => !/^HELM_/i.test(name));
  return {
    ...Object.fromEntries(inherited),
    HELM_CONFIG_HOME: home,
    HELM_CACHE_HOME: home,
    HELM_DATA_HOME: home,
    KUBECONFIG: devNull,
    TZ: 'UTC',
  };
}
