/** Gives a chart the subcharts that its Chart.yaml and Chart.lock ask for, as `helm dependency build` would. */
import { OpsynthError } from '../../base/errors';
import { at, equal, type JsonObject } from '../../base/json';
import { toYaml } from '../../base/yaml/write';
import type { Warn } from '../../diagnostics/warning';
import { repositoryNamed } from '../../registry/auth/helm-config';
import { mostUnpackedBytes } from '../../registry/request';
import { pathFrom } from '../local/files';
import type { SourceContext } from '../source-kind';
import { chartOfFolder, type Chart, type Dependency } from './chart';
import { findRelease, isInRange, locationOf, openRelease, type Found, type Location } from './repository';
import type { ChartRelease } from './source';
import { isEnabled, mergeValues } from './values';

const MOST_DEPTH = 20;

/** Downloads charts at the versions that the lock holds, and records those that it lacks. */
export class Downloads {
  public readonly used: ChartRelease[] = [];

  /** For the account of an update. */
  public readonly notes: string[] = [];

  /**
   * @param former what an update starts from
   * @param force takes an archive whose digest is not the one in the index
   */
  constructor(
    private readonly pinned: readonly ChartRelease[],
    public readonly context: SourceContext,
    private readonly former: readonly ChartRelease[] = [],
    private readonly force = false,
  ) {}

  public async open(location: Location, range: string | undefined, place: string): Promise<Chart> {
    const fits = ({ chart, repo, version }: ChartRelease): boolean =>
      chart === location.chart && repo === location.repo && (!range || isInRange(version, range, place));
    const held = [...this.used, ...this.pinned].find(fits);
    const { release, beyondRange }: Found = held
      ? { release: held }
      : await findRelease(location, range ? [range] : [], this.context, this.former.find(fits), this.force);
    if (beyondRange) this.notes.push(`${place} keeps out ${location.chart} ${beyondRange}`);
    if (!this.used.some((other) => equal(other, release))) this.used.push(release);
    return openRelease(release, this.context);
  }
}

export interface Assembly {
  readonly chart: Chart;
  /** The chart, and the subcharts that the values leave on. */
  readonly enabled: readonly Chart[];
  /** The values of each of those, with its defaults. */
  readonly values: readonly JsonObject[];
}

export async function assemble(root: Chart, given: JsonObject, downloads: Downloads, warn: Warn): Promise<Assembly> {
  const [enabled, merged]: [Chart[], JsonObject[]] = [[], []];
  const tags = mergeValues(root.defaults, given).tags;
  const complete = async (chart: Chart, own: unknown, depth: number): Promise<Chart> => {
    if (depth > MOST_DEPTH) {
      throw new OpsynthError(chart.place, 'the chart depends on itself', 'remove that dependency');
    }
    const values = mergeValues(chart.defaults, own);
    const inner = (subchart: Chart, key: string): Promise<Chart> =>
      complete(subchart, mergeValues(at(values, key), { global: values.global }), depth + 1);
    const [on, off, absent]: [Chart[], Chart[], Dependency[]] = [[], [], []];
    for (const dependency of chart.dependencies) {
      const isOn = (subchart?: Chart): boolean =>
        isEnabled(dependency, mergeValues({ [dependency.key]: subchart?.defaults }, values), tags);
      const vendored = vendoredOf(chart, dependency);
      const wanted = isOn(vendored);
      const subchart = vendored ?? (wanted ? await obtain(chart, dependency, downloads, warn) : undefined);
      if (subchart && isOn(subchart)) on.push(await inner(subchart, dependency.key));
      else if (subchart) off.push(subchart);
      else if (!wanted) absent.push(dependency);
    }
    const isListed = ({ name }: Chart): boolean => chart.dependencies.some((dependency) => dependency.name === name);
    for (const one of chart.subcharts) if (!isListed(one)) on.push(await inner(one, one.name));
    enabled.push(chart);
    merged.push(values);
    return { ...chart, subcharts: withoutTwins([...on, ...off], absent) };
  };
  return { chart: await complete(root, given, 0), enabled, values: merged };
}

/** One chart under two aliases is there once. A subchart that is turned off and absent gets a stand-in, and no download. */
function withoutTwins(subcharts: readonly Chart[], absent: readonly Dependency[]): Chart[] {
  const all = [...subcharts, ...absent.filter(({ name }) => !subcharts.some((one) => one.name === name)).map(standIn)];
  return all.filter(
    (one, index) => all.findIndex(({ name, version }) => name === one.name && version === one.version) === index,
  );
}

/** Helm wants every dependency to be there. Should it render this one after all, it fails rather than leave objects out. */
function standIn(dependency: Dependency): Chart {
  const { name } = dependency;
  const numbers = dependency.range.match(/\d+(?:\.\d+){0,2}(?:-[\w.-]+)?/g) ?? [];
  const candidates = [
    ...dependency.locked,
    ...numbers,
    ...numbers.map((text) => `${text.split('.', 2).concat('0').slice(0, 2).join('.')}.999`),
    '0.0.0',
    '999.0.0',
  ];
  const version = candidates.find((text) => isInRange(text, dependency.range, name)) ?? '0.0.0';
  const files = new Map([
    ['Chart.yaml', Buffer.from(toYaml({ apiVersion: 'v2', name, version }))],
    ['templates/missing.yaml', Buffer.from(`{{ fail "this subchart is missing: run 'helm dependency build'" }}`)],
  ]);
  return { place: name, name, version, defaults: {}, dependencies: [], files, subcharts: [] };
}

/** The version in Chart.lock, unless Chart.yaml has moved on since that was written. */
function wantedOf({ place }: Chart, { locked, range }: Dependency): string {
  return locked.find((version) => isInRange(version, range, `${place}/Chart.yaml`)) ?? range;
}

function vendoredOf(chart: Chart, dependency: Dependency): Chart | undefined {
  const wanted = wantedOf(chart, dependency);
  return chart.subcharts.find(
    ({ name, version }) => name === dependency.name && isInRange(version, wanted, `${chart.place}/Chart.yaml`),
  );
}

async function obtain(
  chart: Chart,
  dependency: Dependency,
  downloads: Downloads,
  warn: Warn,
): Promise<Chart | undefined> {
  const { name, repository } = dependency;
  const [wanted, other] = [wantedOf(chart, dependency), chart.subcharts.find((one) => one.name === name)];
  const place = `${chart.place}/${dependency.locked.includes(wanted) ? 'Chart.lock' : 'Chart.yaml'}`;
  const fact = `it asks for the subchart ${`${name} ${wanted}`.trim()}, but the charts folder has ${other ? other.version : 'none'}`;
  const fail = (reason: string, remedy: string): OpsynthError =>
    new OpsynthError(place, `${fact}, and ${reason}`, remedy);
  // A published archive is used as its authors packed it, and cannot send us to other servers or to this machine's files.
  if (!chart.folder) {
    const cause = `${fact}, and a packaged chart is used as it is`;
    warn({ id: 'subchart-version', place, cause, remedy: "tell the chart's authors" });
    return other;
  }
  if (repository === '') throw fail('no repository is named for it', 'put that version into the charts folder');
  let found: Chart;
  try {
    found = repository.startsWith('file://')
      ? chartOfFolder(
          pathFrom(chart.folder, repository.slice('file://'.length)),
          mostUnpackedBytes('chart', downloads.context),
        )
      : await downloads.open(locationOf(name, addressOf(repository)), wanted, place);
  } catch (error) {
    if (!(error instanceof OpsynthError)) throw error;
    throw fail(`${repository} did not give it: ${error.problem.cause}`, error.problem.remedy);
  }
  if (!isInRange(found.version, wanted, place)) {
    throw fail(`${repository} has ${found.version}`, "run 'helm dependency update'");
  }
  if (other) {
    warn({
      id: 'subchart-version',
      place,
      cause: `${fact}, so ${found.version} from ${repository} is used`,
      remedy: "run 'helm dependency build'",
    });
  }
  return found;
}

/** `@name` and `alias:name` mean a repository that `helm repo add` has stored. */
function addressOf(repository: string): string {
  const name = /^(?:@|alias:)(.+)/.exec(repository)?.[1];
  const address = name === undefined ? repository : repositoryNamed(name);
  if (address === undefined) {
    throw new OpsynthError(repository, 'Helm knows no repository of that name', 'write its URL in Chart.yaml');
  }
  return address;
}
