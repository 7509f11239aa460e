/** Runs the real Helm on copies of charts, with no cluster, no network and none of the user's settings. */
import { mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { devNull, tmpdir } from 'node:os';
import { join } from 'node:path';
import { onFile, OpsynthError } from '../../base/errors';
import { at, visitStrings, type JsonObject } from '../../base/json';
import { LIMITS, mebibytes } from '../../base/limits';
import { readText } from '../../base/text';
import type { Warn } from '../../diagnostics/warning';
import { withoutRepeats } from '../../kube/read';
import type { Manifest } from '../../kube/manifest';
import { parseOrNothing } from '../../registry/credentials';
import { withHooksSettled } from '../hooks';
import type { Command, Memo, Outcome, Task } from '../task';
import { writeChart, type Chart } from './chart';
import { withInventedMarked } from './invented';
import { functionsIn, isTemplate, probeOf } from './templates';

const SCHEMA = 'values.schema.json';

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
    const usesAny = (...names: string[]): boolean =>
      uses.some(({ functions }) => names.some((name) => functions.has(name)));
    const probed = uses.filter(({ functions }) => [...functions].some((name) => !['lookup', 'values'].includes(name)));
    const plain = commandOf(renderer, join(scratch, 'plain'));
    const again = { ...plain, output: `${plain.output}-again` };
    const extremes =
      probed.length === 0 ? [] : usesAny('keys', 'randInt') ? (['low', 'high'] as const) : (['low'] as const);
    const probes = extremes.map((extreme) => commandOf(renderer, join(scratch, extreme), extreme));
    let others = probes.length > 0 ? probes : [again];
    const outcomes = yield [plain, ...others];
    if (outcomes[0]!.end !== 'done') throw failure(renderer, plain, outcomes[0]!, scratch);
    if (outcomes.some(({ end }) => end !== 'done')) {
      // A template may refuse the changed result of a function, so chance alone must show whether it varies.
      for (const { file } of probed) warnOfChance(file, warn);
      others = [again];
      const [outcome] = yield others;
      if (outcome!.end !== 'done') throw failure(renderer, again, outcome!, scratch);
    }
    const text = readText(plain.output);
    const objectsOf = (printed: string, tell: Warn): readonly Manifest[] =>
      withHooksSettled(renderer.read(printed, tell), tell);
    const first = objectsOf(text, (warning) => warn(warning));
    const differing = others.map(({ output }) => readText(output)).filter((other) => other !== text);
    const objects = differing.reduce(
      (before, other) =>
        withInventedMarked(
          before,
          objectsOf(other, () => {}),
          renderer.place,
        ),
      first,
    );
    return { objects: withoutRepeats(objects), helm };
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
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

function commandOf(renderer: Renderer, folder: string, extreme?: 'low' | 'high'): Command {
  const change = (path: string, content: Buffer): Buffer | undefined => {
    if (path === SCHEMA && refersElsewhere(content)) return undefined;
    return extreme && isTemplate(path) ? Buffer.from(probeOf(content.toString('latin1'), extreme), 'latin1') : content;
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

/** Whether Helm would download something, or read another file, to check values against this schema. */
function refersElsewhere(content: Buffer): boolean {
  const schema = parseOrNothing(content.toString().replace(/^\uFEFF/, ''));
  if (typeof schema !== 'object' || schema === null) return false;
  const [ids, references] = [new Set(['']), [] as string[]];
  visitStrings(schema as JsonObject, (text, path) => {
    const address = text.split('#')[0]!;
    if (path.at(-1) === '$id') ids.add(address);
    if (path.at(-1) === '$ref') references.push(address);
  });
  const dialect = String(at(schema, '$schema') ?? '');
  return references.some((address) => !ids.has(address)) || !/^$|^https?:\/\/json-schema\.org\//.test(dialect);
}

interface Use {
  readonly file: string;
  readonly functions: ReadonlySet<string>;
}

function templateUses(charts: readonly Chart[]): Use[] {
  return charts.flatMap(({ place, files }) =>
    [...files]
      .filter(([path]) => isTemplate(path))
      .map(([path, content]) => ({ file: `${place}/${path}`, functions: functionsIn(content.toString('latin1')) })),
  );
}

function warnOfTemplates(charts: readonly Chart[], uses: readonly Use[], warn: Warn): void {
  for (const { file, functions } of uses) {
    if (functions.has('values')) warnOfChance(file, warn);
    if (!functions.has('lookup')) continue;
    warn({
      id: 'chart-lookup',
      place: file,
      cause:
        "this template calls 'lookup', which finds nothing without a cluster, so it renders as for a first install",
      remedy: 'if it would keep or reuse something from the cluster, give that in the values',
    });
  }
  for (const { place } of charts.filter(({ files }) => files.has(SCHEMA) && refersElsewhere(files.get(SCHEMA)!))) {
    warn({
      id: 'chart-schema-skipped',
      place: `${place}/${SCHEMA}`,
      cause:
        'the values are not checked against this schema, because it refers to another that Helm would have to download',
      remedy: "check them with 'helm lint' when you change them",
    });
  }
}

function warnOfChance(file: string, warn: Warn): void {
  warn({
    id: 'chart-may-vary',
    place: file,
    cause:
      'this template uses the time, a random value or the order of a mapping, so two renders may agree only by chance',
    remedy: "if 'opsynth build --check' finds changes that you did not make, set the values that this template reads",
  });
}
