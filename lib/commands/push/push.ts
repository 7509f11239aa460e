/** Publishes an output folder. Everything that can refuse a release is asked before the first byte is uploaded. */
import { dirname, join } from 'node:path';
import { OpsynthError, type Problem } from '../../base/errors';
import { statIfThere } from '../../base/files';
import { build, type BuildOptions } from '../../build/build';
import { readPublishedFolders } from '../../build/olm-previous';
import { folderOf } from '../../config/failures';
import type { OutputOptions } from '../../config/output-options';
import { readProject } from '../../config/read';
import { chooseReleased } from '../../config/release';
import { recordedRelease, type ReleaseValues } from '../../config/release-values';
import { Report, type Reporter } from '../../diagnostics/report';
import { bytesOf } from '../../folder/plan';
import type { Published } from '../../outputs/olm/catalog/published';
import type { OlmOptions } from '../../outputs/olm/options';
import { parseCatalogBase, parseImageRepository } from '../../outputs/olm/release';
import type { Contents } from '../../registry/oci/pack';
import { latestOf, pinsOf, planCatalog, type CatalogPlan } from './catalogs';
import { below, chartsIn, olmIn } from './contents';
import { filesIn, Remote, type Step } from './remote';
import { planBundle, planChart, planEarlierBundle } from './versions';

interface PushOptions extends Pick<BuildOptions, 'configFile' | 'outdir' | 'environment' | 'operators'> {
  /** Ask the registries for no more than the right to read. */
  readonly dryRun?: boolean;
  /** Move `latest` even where users of an earlier release then have no upgrade. */
  readonly dropReleases?: boolean;
}

interface PushPlan {
  readonly outdir: string;
  /** What the folder was built with. */
  readonly release?: ReleaseValues;
  /** How the folder differs from a build, a line each. With any, there are no steps. */
  readonly drift: readonly string[];
  /** In the order in which they must be taken. */
  readonly steps: readonly Step[];
  take(step: Step): Promise<void>;
}

export async function planPush(options: PushOptions, report: Report): Promise<PushPlan> {
  const { configFile, outdir = join(dirname(configFile), 'dist') } = options;
  const project = readProject(configFile);
  const released = chooseReleased(project, options);
  const { outputs = {}, pull } = released.settings;
  requireDestination(outputs, configFile, report);
  const folder = join(outdir, folderOf(released));
  if (!statIfThere(folder)) {
    throw new OpsynthError(
      folder,
      'there is no such folder',
      "run 'opsynth build' first, or name the output folder with -o",
    );
  }

  const release = recordedRelease(folder);
  const rebuilt = new RecordingReport();
  const { tree, drift } = await build({ ...options, outdir, release, check: true }, rebuilt);
  refuseMadeUp(rebuilt.all, outputs);
  const remote = new Remote({ baseDir: project.baseDir, pull }, !options.dryRun);
  const plan = { outdir, release, steps: [], take: (step: Step) => take(step, remote) };
  if (drift.length > 0) return { ...plan, drift };
  // What is packed is the build, and not the files on disk, which git may have checked out with other line ends.
  const output = below(new Map([...tree].map(([path, content]) => [path, bytesOf(content)])), folderOf(released));
  const [charts, { bundles, catalogs }] = [chartsIn(output, outputs.helm), olmIn(output, outputs.olm)];
  const strays = [...charts, ...bundles, ...catalogs].flatMap(({ path }) =>
    straysIn(join(folder, path), below(output, path)),
  );
  if (strays.length > 0) return { ...plan, drift: strays };

  const steps: Step[] = [];
  for (const chart of charts) {
    steps.push(await planChart(chart, remote, (release?.chartVersion ?? outputs.helm?.version) !== undefined));
  }
  if (catalogs.length > 0) {
    const { previous } = outputs.olm!;
    const earlier =
      previous && readPublishedFolders(previous, bundles.at(-1)!.package, { outdir, baseDir: project.baseDir });
    steps.push(
      ...(await planOlm(
        { bundles, catalogs, earlier: earlier || [] },
        outputs.olm!,
        { ...options, note: report.note },
        remote,
      )),
    );
  }
  return { ...plan, drift, steps };
}

/** Bundles, then each catalog under its version, and last `latest`, which is all that a cluster follows. */
async function planOlm(
  { bundles, catalogs, earlier }: ReturnType<typeof olmIn> & { earlier: readonly Published[] },
  options: OlmOptions,
  settings: Pick<CatalogPlan, 'dropReleases' | 'note'>,
  remote: Remote,
): Promise<Step[]> {
  const repository = parseImageRepository(options);
  const latests = await Promise.all(catalogs.map((catalog) => latestOf(catalog, remote)));
  const published = latests.at(-1)!;
  const steps: Step[] = [];
  for (const one of earlier) {
    const isThisRelease = bundles.some(({ name }) => name === one.csv.metadata.name);
    if (!isThisRelease) steps.push(...(await planEarlierBundle(one, repository, remote)));
  }
  for (const bundle of bundles) {
    steps.push(await planBundle(bundle, remote, published.history.bundle(bundle.package, bundle.name) !== undefined));
  }
  const pins = await pinsOf(catalogs.at(-1)!.blobs, steps, published, remote, repository);
  const common = { ...settings, pins, platforms: await basePlatforms(parseCatalogBase(options), remote) };
  const pairs = [];
  for (const [index, catalog] of catalogs.entries()) {
    pairs.push(await planCatalog(catalog, { ...common, latest: latests[index]! }, remote));
  }
  return [...steps, ...pairs.map(([versioned]) => versioned), ...pairs.map(([, latest]) => latest)];
}

/** Keeps an operator's warnings, accepted or not. */
class RecordingReport extends Report {
  public readonly all: Problem[] = [];

  public override forFolder(...args: Parameters<Report['forFolder']>): Reporter {
    const reporter = super.forFolder(...args);
    const relay: Reporter['relay'] = (warnings) => {
      this.all.push(...warnings);
      reporter.relay(warnings);
    };
    return { ...reporter, relay, warn: (warning) => relay([warning]) };
  }
}

/** A project may accept these for its daily builds, but a release cannot be taken back. */
function refuseMadeUp(warnings: readonly Problem[], { helm, olm }: OutputOptions): void {
  const remedies = new Map<string | undefined, string | undefined>([
    ['image-placeholder', 'build with --image CONTAINER=IMAGE'],
    ['helm-version-unknown', helm?.repository && 'build with --release VERSION'],
    ['olm-version-unknown', olm?.imageRepository && 'build with --release VERSION'],
  ]);
  const found = warnings.find(({ id }) => remedies.get(id));
  if (found) throw new OpsynthError(found, found.cause, `nothing was pushed; ${remedies.get(found.id)}`);
}

function requireDestination({ helm, olm }: OutputOptions, configFile: string, { note }: Report): void {
  if (helm?.repository === undefined && olm?.imageRepository === undefined) {
    const remedy =
      "set 'outputs.helm.repository' for the chart, or 'outputs.olm.imageRepository' for the bundles and the catalog";
    throw new OpsynthError(configFile, 'it does not say where to push', remedy);
  }
  if (helm && helm.repository === undefined) {
    note("The chart is not pushed, since 'outputs.helm.repository' is not set.");
  }
  if (olm && olm.imageRepository === undefined) {
    note("No bundle is pushed, since 'outputs.olm.imageRepository' is not set.");
  }
}

/** A file that was added by hand works when the folder is tried, and would be missing from the release. */
function straysIn(folder: string, built: Contents): string[] {
  return filesIn(folder)
    .filter((path) => !built.has(path) && !/(^|\/)\.|~$/.test(path))
    .map(
      (path) =>
        `${join(folder, path)}: the build does not write this file; delete it, or move it out of the output folder`,
    );
}

/** The default is in no project file, so a message must say why that image is wanted. */
function basePlatforms(image: string, remote: Remote): ReturnType<Remote['platformsOf']> {
  return remote.platformsOf(image).catch((error: unknown) => {
    if (!(error instanceof OpsynthError)) throw error;
    const { place, cause, remedy } = error.problem;
    throw new OpsynthError(`outputs.olm.catalogBaseImage: ${place}`, cause, remedy);
  });
}

/** A registry cannot lock a tag. Looking again just before it moves leaves a rival job only a moment. */
async function take({ name, kind, image, before }: Step, remote: Remote): Promise<void> {
  if (!image) return;
  const now = await remote.digestOf(name, kind);
  if (now !== before && now !== image.digest) {
    throw new OpsynthError(
      name,
      'something else pushed to this tag in the meantime',
      'build and push again, and run one release job at a time',
    );
  }
  await remote.push(name, kind, image);
}
