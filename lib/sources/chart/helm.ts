/** Runs the real Helm on copies of charts, with no cluster, no network and none of the user's settings. */
import { mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { devNull, tmpdir } from 'node:os';
import { join } from 'node:path';
import { onFile, OpsynthError } from '../../base/errors';
import { LIMITS, mebibytes } from '../../base/limits';
import { readText } from '../../base/text';
import type { Warn } from '../../diagnostics/warning';
import { withoutRepeats } from '../../kube/read';
import type { Manifest } from '../../kube/manifest';
import { withHooksSettled } from '../hooks';
import type { Command, Memo, Outcome, Task } from '../task';
import { refersElsewhere, SCHEMA, templateUses, warnOfChance, warnOfTemplates, type Use } from './cautions';
import { writeChart, type Chart } from './chart';
import { withInventedMarked } from './invented';
import { isTemplate, PROBED, probeOf, type Probe } from './templates';

/** One way to render some charts: `helm template`, or a kustomization. */
export interface Renderer {
  /** What messages name. */
  readonly place: string;
  /** The charts and subcharts that are turned on. */
  readonly enabled: readonly Chart[];
  /** Puts what the program needs into an empty folder, writing each chart with `write`, and gives its command line. */
  prepare(folder: string, write: (chart: Chart, into: string) => void): readonly [program: string, ...args: string[]];
  /** The objects in what the program printed. */
  read(text: string, warn: Warn): readonly Manifest[];
  /** What to do about an error that the program printed. */
  remedyFor(said: string): string;
}

export interface Rendered {
  readonly objects: readonly Manifest[];
  /** The version of Helm. */
  readonly helm: string;
}

/** Renders at least twice, so that a value which the chart makes up is found. */
export function* render(renderer: Renderer, memo: Memo, warn: Warn): Task<Rendered> {
  const scratch = onFile(tmpdir(), () => mkdtempSync(join(tmpdir(), 'opsynth-')));
  try {
    const helm = yield* memo.shared('helm version', helmVersion(scratch, renderer.place));
    const uses = templateUses(renderer.enabled);
    warnOfTemplates(renderer.enabled, uses, warn);
    const [text, ...others] = yield* renders(renderer, uses, scratch, warn);
    const objectsOf = (printed: string, tell: Warn = () => {}): readonly Manifest[] =>
      withHooksSettled(renderer.read(printed, tell), tell);
    let objects = objectsOf(text, warn);
    for (const other of others.filter((one) => one !== text)) {
      objects = withInventedMarked(objects, objectsOf(other), renderer.place);
    }
    return { objects: withoutRepeats(objects), helm };
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}

/** What the program prints for the charts as they are, and then what it could as well have printed. */
function* renders(renderer: Renderer, uses: readonly Use[], scratch: string, warn: Warn): Task<[string, ...string[]]> {
  const usersOf = (probe: Probe): Use[] =>
    uses.filter(({ functions }) => [...functions].some((name) => PROBED[probe].test(name)));
  const probesOf = (...probes: Probe[]): Command[] =>
    probes
      .filter((probe) => usersOf(probe).length > 0)
      .map((probe) => commandOf(renderer, join(scratch, probe), probe));
  const plain = commandOf(renderer, join(scratch, 'plain'));
  const again = { ...plain, output: `${plain.output}-again` };
  const [extremes, [single]] = [probesOf('low', 'high'), probesOf('single')];
  const others = extremes.length > 0 ? extremes : [again];
  const commands = [plain, ...others, ...(single ? [single] : [])];
  const outcomes = yield commands;
  if (outcomes[0]!.end !== 'done') throw failure(renderer, plain, outcomes[0]!, scratch);
  const text = readText(plain.output);
  const isDone = (command: Command): boolean => outcomes[commands.indexOf(command)]!.end === 'done';
  if (single && !(isDone(single) && readText(single.output) === text)) {
    for (const { file } of usersOf('single')) warnOfChance(file, warn);
  }
  if (others.every(isDone)) return [text, ...others.map(({ output }) => readText(output))];
  // A template may refuse the changed result of a function, so chance alone must show whether it varies.
  for (const { file } of usersOf('low')) warnOfChance(file, warn);
  const [outcome] = yield [again];
  if (outcome!.end !== 'done') throw failure(renderer, again, outcome!, scratch);
  return [text, readText(again.output)];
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

function* helmVersion(scratch: string, place: string): Task<string> {
  const output = join(scratch, 'version');
  const [outcome] = yield [
    { program: 'helm', args: ['version', '--short'], env: environmentOf(join(scratch, 'home')), output },
  ];
  const version = outcome!.end === 'done' ? /v(\d+\.\d+(?:\.\d+)?)/.exec(readText(output))?.[1] : undefined;
  if (version !== undefined && parseInt(version) >= 3) return version;
  const cause =
    outcome!.end === 'missing' ? 'helm is not on PATH' : "the helm on PATH is older, or 'helm version' fails";
  throw new OpsynthError(
    place,
    `rendering a chart needs Helm 3 or 4, and ${cause}`,
    'install it: https://helm.sh/docs/intro/install/',
  );
}

function commandOf(renderer: Renderer, folder: string, probe?: Probe): Command {
  const change = (path: string, content: Buffer): Buffer | undefined => {
    if (path === SCHEMA && refersElsewhere(content)) return undefined;
    return probe && isTemplate(path) ? Buffer.from(probeOf(content.toString('latin1'), probe), 'latin1') : content;
  };
  const [program, ...args] = onFile(tmpdir(), () => {
    mkdirSync(folder);
    return renderer.prepare(folder, (chart, into) => writeChart(chart, into, change));
  });
  return { program, args, env: environmentOf(`${folder}-home`), output: `${folder}-output` };
}

function failure(renderer: Renderer, { program }: Command, { end, stderr }: Outcome, scratch: string): OpsynthError {
  if (end === 'stopped') {
    const cause = `${program} ran for more than ten minutes, or printed more than the limit of ${mebibytes(LIMITS.sourceBytes)}`;
    return new OpsynthError(renderer.place, cause, 'look for a loop in the templates');
  }
  const said = stderr
    .slice(Math.max(0, stderr.search(/^Error: /m)))
    .replace(/^Error: |^Use --debug.*/gm, '')
    .replaceAll(scratch, '')
    .replace(/\s+/g, ' ')
    .trim();
  return new OpsynthError(
    renderer.place,
    `${program} could not render it: ${said.slice(0, 1500)}`,
    renderer.remedyFor(said),
  );
}
