/** Runs the real Helm on copies of charts, with no cluster, no network and none of the user's settings. */
import { randomUUID } from 'node:crypto';
import { devNull } from 'node:os';
import { join } from 'node:path';
import { OpsynthError } from '../../base/errors';
import type { JsonObject } from '../../base/json';
import { LIMITS, mebibytes } from '../../base/limits';
import { remembered } from '../../base/remember';
import { inScratch, run as runProgram, type Outcome } from '../../base/run';
import { toYaml } from '../../base/yaml/write';
import { Cache, cacheDir, digestOf } from '../../registry/cache';
import { refersElsewhere, SCHEMA } from './cautions';
import { filesOfChart, writeChart, type Change, type Chart } from './chart';
import { isTemplate } from './templates';
import { withoutValues } from './values';

/** One run of `helm template`. With Helm's version, it is all that decides what is printed. */
export interface Job {
  readonly chart: Chart;
  readonly release: string;
  readonly values: JsonObject;
  readonly flags: readonly string[];
  /** Each gives the content that a template has in the copy, one after the other. */
  readonly edits: readonly ((template: Buffer) => Buffer)[];
}

export interface Helm {
  readonly version: string;
  /** The version with its commit, which tells two builds of it apart. */
  readonly build: string;
}

export async function findHelm(place: string): Promise<Helm> {
  // Helm only looks into its home here, so one that does not exist will do.
  const env = environmentOf(`/opsynth-${randomUUID()}`);
  const { end, stdout } = await runProgram('helm', ['version', '--short'], { env });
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
  private readonly fresh = new Map<string, Buffer>();

  constructor(private readonly helm: Helm) {}

  /** What Helm printed, or why it failed. Another `attempt` at the same job is another run. */
  public async print(job: Job, attempt = 'first'): Promise<Buffer | OpsynthError> {
    const { chart, release, flags, edits } = job;
    const change: Change = (path, content) => {
      if (path === SCHEMA && refersElsewhere(content)) return undefined;
      return isTemplate(path) ? edits.reduce((template, edit) => edit(template), content) : content;
    };
    const files = filesOfChart(chart, change).map(([path, content]) => [path, digestOfFile(content)]);
    const input = toYaml(job.values);
    const inputs = JSON.stringify([this.helm.build, attempt, release, input, flags, files]);
    const kept = this.cache.readResult(inputs);
    if (kept) return kept;
    return inScratch(
      (folder) => writeChart(chart, join(folder, 'chart'), change),
      async (folder) => {
        // The values may hold passwords, so they are never written to a file.
        const args = ['template', release, join(folder, 'chart'), '--values=-', ...flags];
        const outcome = await runProgram('helm', args, { env: environmentOf(join(folder, 'home')), input });
        if (outcome.end !== 'done') return failureOf(job, outcome, folder);
        this.fresh.set(inputs, outcome.stdout);
        return outcome.stdout;
      },
    );
  }

  /** Puts what was printed into the cache. */
  public keep(): void {
    for (const [inputs, printed] of this.fresh) this.cache.keepResult(inputs, printed);
  }
}

const digestOfFile = remembered((content: Buffer) => digestOf(content));

function failureOf({ chart, values }: Job, { end, stderr }: Outcome, folder: string): OpsynthError {
  if (end === 'too-long' || end === 'too-large') {
    const cause = `helm ran for more than ten minutes, or printed more than the limit of ${mebibytes(LIMITS.sourceBytes)}`;
    return new OpsynthError(chart.place, cause, 'look for a loop in the templates');
  }
  const error = stderr
    .slice(Math.max(0, stderr.search(/^Error: /m)))
    .replace(/^Error: |^Use --debug.*/gm, '')
    .replaceAll(folder, '');
  const said = withoutValues(error, values, chart).replace(/\s+/g, ' ').trim();
  return new OpsynthError(
    chart.place,
    `helm could not render it: ${said.slice(0, 1500)}`,
    said.includes('requires kubeVersion')
      ? "set 'kubeVersion' to your cluster's version"
      : "check the values against the chart's values.yaml and README",
  );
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
