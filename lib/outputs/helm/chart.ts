/** The operator's chart, and the charts for its CRDs where it needs any. */
import { atOption, OpsynthError } from '../../base/errors';
import { unique } from '../../base/json';
import { listed } from '../../base/words';
import type { Reporter } from '../../diagnostics/report';
import type { Warn } from '../../diagnostics/warning';
import { about } from '../../kube/object/about';
import { groupKindOf, identityOf, isCrd, nameOf, type Manifest } from '../../kube/object/manifest';
import { fitName } from '../../kube/object/names';
import { crdsByKind } from '../../kube/ordering/needs';
import { resourceOfCrd } from '../../kube/schema/resources';
import type { Renderable, Rendering } from '../../operator/pipeline/rendering';
import type { Files } from '../output';
import { markPrefixOf } from '../placeholder-render';
import { warnOfHelm } from './cautions';
import { toChartFiles } from './chart-files';
import { ChartDraft, draftsOf, type ObjectDraft } from './draft';
import { crdReadme, installCommand, sizeSentence, withSize, type Guide } from './guides';
import { relocatable, renderInstalls, type ChartInstall } from './installs';
import { chartMetadata, hasVersion, parseChartRepository, type ChartMetadata } from './metadata';
import { nameReboundBindings, Names } from './names/names';
import { allowHelmAsManager, keepSelectors } from './names/selectors';
import { operatorChart } from './operator-chart';
import type { HelmOptions } from './options';
import { withOwnFiles, type HelmInputs } from './own-files';
import { joinShards, measureCrds, packShards, type Shard } from './size/shards';
import { kibibytes, MOST_FILE_BYTES, MOST_SECRET_BYTES, releaseBytes, type ChartFiles } from './size/size';
import { prepareCrd } from './template/crds';
import { Marks } from './template/marks';
import { fileNamer, templateOf } from './template/objects';
import { addEarlierValues } from './values/earlier';
import { addScopeAndCrds } from './values/switches';

/** CRDs stay in the operator's chart up to this size. The rest is for the user's values and the error of the estimate. */
const ROOMY = MOST_SECRET_BYTES * 0.95;
/** Node's gzip and Go's differ by up to 1%. */
const FULL = MOST_SECRET_BYTES * 0.985;
/** Helm 4 stores the time of each file, and those may all differ. */
const FILE_TIME_BYTES = 8;

interface HelmChart {
  readonly name: string;
  /** By their path in the chart. */
  readonly files: Files;
  /** The estimated size of its release's Secret, with default values. */
  readonly bytes: number;
}

export function helmFiles(operator: Renderable, options: HelmOptions, reporter: Reporter, inputs: HelmInputs): Files {
  return new Map(
    helmCharts(operator, options, reporter, inputs).flatMap(({ name, files }) =>
      [...files].map(([path, text]) => [`helm/${name}/${path}`, text] as const),
    ),
  );
}

/** In the order that they are installed. */
export function helmCharts(
  operator: Renderable,
  options: HelmOptions,
  reporter: Reporter,
  inputs: HelmInputs = {},
): HelmChart[] {
  const base = operator.render();
  const metadata = chartMetadata(base, options);
  const marks = new Marks(markPrefixOf(base));
  const installs = renderInstalls(operator, base, marks, options, reporter.warn);
  const { charts, reason } = new Charts(base, installs, marks, metadata, options, inputs, reporter.warn).write();

  warnOfHelm(base, reporter.warn);
  if (!hasVersion(base, options)) {
    const given = base.version === undefined ? 'unknown' : `'${base.version}'`;
    const cause = `the operator's version is ${given}, so the chart has the version ${metadata.version}`;
    const remedy = "set 'version' to three numbers, such as 1.2.3";
    reporter.warn({ id: 'helm-version-unknown', ...atOption('outputs', 'helm'), cause, remedy });
  }
  for (const { name, bytes } of charts) reporter.detail(`helm/${name} ${sizeSentence(bytes)}`);
  if (installs[0]!.cautions.length > 0) {
    reporter.detail(
      `helm/${metadata.name}/README.md lists what does not change when it is installed in another namespace`,
    );
  }
  const lines = charts.map(({ name }) =>
    installCommand(name, `./helm/${name}`, base.namespace, name !== metadata.name),
  );
  const why = reason ? `The CRDs are not in the operator's chart, because ${reason}. ` : '';
  reporter.detail([`${why}To install or upgrade with Helm, run in the output folder:`, ...lines].join('\n  '));
  return charts;
}

class Charts {
  private readonly built: ReadonlyMap<string, Manifest>;
  private readonly pathOf: (object: Manifest) => string;
  private readonly drafts: readonly ObjectDraft[];
  private readonly crds: readonly ObjectDraft[];
  private readonly chart: ChartDraft;
  private readonly names: Names;
  /** Has the helpers that the CRDs' templates call. They have the same names in every chart, so the templates suit any. */
  private readonly ofCrds: ChartDraft;
  /** By the path of its template. */
  private readonly crdOf = new Map<string, ObjectDraft>();
  private readonly runs: readonly Shard[];

  constructor(
    private readonly base: Rendering,
    private readonly installs: readonly ChartInstall[],
    private readonly marks: Marks,
    private readonly metadata: ChartMetadata,
    private readonly options: HelmOptions,
    private readonly inputs: HelmInputs,
    private readonly warn: Warn,
  ) {
    this.built = new Map(base.objects.filter(isCrd).map((crd) => [identityOf(crd), crd]));
    this.pathOf = fileNamer(marks);
    this.drafts = draftsOf(installs, (object, { rendering }) => relocatable(object, rendering, base.namespace, marks));
    this.crds = this.drafts.filter(({ object }) => isCrd(object));
    this.ofCrds = this.newChart(metadata.name);
    this.chart = this.newChart(metadata.name);
    this.names = new Names(this.chart, this.drafts, options.names);
    for (const { forms } of this.drafts) for (const { tree, install } of forms) this.names.apply(tree, install);
    this.names.warnOfOldNames(this.drafts, warn);
    nameReboundBindings(this.chart, this.drafts);
    keepSelectors(this.chart, this.drafts, options.selectors);
    allowHelmAsManager(this.drafts);
    this.runs = measureCrds(
      this.crds.map((draft) => {
        const rendered = this.built.get(identityOf(draft.object));
        prepareCrd(draft, rendered);
        const path = this.pathOf(draft.object);
        this.crdOf.set(path, draft);
        const { group } = resourceOfCrd(draft.object);
        return { path, text: templateOf(this.ofCrds, draft), rendered, group, home: this.homeOf(path) };
      }),
    );
  }

  /** `reason` says why the CRDs are in charts of their own, if they are. */
  public write(): { charts: HelmChart[]; reason?: string } {
    const kinds = new Set(crdsByKind(this.crds.map(({ object }) => object)).keys());
    const instance = this.drafts.find(({ object }) => kinds.has(groupKindOf(object)));
    const { options, inputs, pathOf, warn } = this;
    this.chart.helpers.adopt(this.ofCrds.helpers);
    const others = this.drafts.filter(({ object }) => !isCrd(object));
    const store = operatorChart(this.chart, others, {
      options,
      inputs,
      names: this.names,
      ownKinds: kinds,
      pathOf,
      warn,
    });
    const main = (shard: Shard, crdCharts: readonly string[], crdReason?: string): HelmChart =>
      this.finish(
        store(this.draftsIn(shard), { ...this.guide(this.metadata, shard, crdCharts), crdReason }),
        shard,
        inputs,
      );
    let reason = options.separateCrds
      ? "'separateCrds' is set"
      : instance &&
        `Helm cannot install a CRD and a custom resource of it (${this.marks.shown(nameOf(instance.object))}) in one release`;
    const wasSeparate = options.separateCrds === undefined && this.runs.some(({ templates }) => templates[0]!.home);
    if (!reason || this.crds.length === 0) {
      const whole = main(joinShards(this.runs), []);
      const fits = whole.bytes + whole.files.size * FILE_TIME_BYTES <= ROOMY;
      if ((fits && !wasSeparate) || this.crds.length === 0) return { charts: [checkChart(whole)] };
      reason = fits ? 'an earlier version has them there' : 'one release would be too large for Helm to store';
    }
    const packed = packShards(this.runs);
    const [shards, names] = [[...packed.values()], [...packed.keys()].map((number) => this.crdChartName(number))];
    this.warnOfMoves(packed);
    const isAlone = this.crds.length === this.drafts.length;
    const charts = shards.map((shard, index) =>
      this.finish(this.crdChart(names[index]!, shard, names, isAlone), shard),
    );
    return {
      charts: [...charts, ...(isAlone ? [] : [main(joinShards([]), names, reason)])].map(checkChart),
      reason,
    };
  }

  /** The first keeps its name when a second is needed. */
  private crdChartName(number: number): string {
    return `${fitName(this.metadata.name, 44)}-crds${number > 1 ? `-${number}` : ''}`;
  }

  private homeOf(path: string): number | undefined {
    const name = this.inputs.crdCharts?.get(path);
    const number = Number(/-(\d+)$/.exec(name ?? '')?.[1] ?? 1);
    return name === this.crdChartName(number) ? number : undefined;
  }

  private warnOfMoves(charts: ReadonlyMap<number, Shard>): void {
    const { crdCharts, isRelease } = this.inputs;
    if (isRelease && charts.size > 1 && !crdCharts?.size) {
      this.warn({
        id: 'helm-crd-moves',
        ...atOption('outputs', 'helm'),
        cause: 'the output folder has no charts of an earlier release, so the CRDs are divided among charts afresh',
        remedy: "unless this is the first release, build into the last one's output folder, such as by committing it",
      });
    }
    for (const [number, { templates }] of charts) {
      for (const { path } of templates.filter((one) => (this.homeOf(one.path) ?? number) !== number)) {
        this.warn({
          id: 'helm-crd-moves',
          ...about(this.crdOf.get(path)!.object),
          cause: `its chart is full, so this CRD moves to ${this.crdChartName(number)}`,
          remedy: 'tell users to upgrade the CRD charts with --take-ownership',
        });
      }
    }
  }

  private newChart(name: string): ChartDraft {
    return new ChartDraft(
      name,
      this.installs,
      this.marks,
      this.metadata.appVersion,
      this.base.namespace,
      this.metadata.name,
    );
  }

  private guide(metadata: ChartMetadata, shard: Shard, crdCharts: readonly string[]): Omit<Guide, 'earlier'> {
    const crds = shard.templates.map(({ path }) => this.crdOf.get(path)!.object.metadata.name);
    return {
      metadata,
      repository: parseChartRepository(this.options),
      namespace: this.base.namespace,
      crdCharts,
      crds,
      needs: [],
      instances: [],
      refused: [],
      namespaceMarks: { label: [], annotate: [] },
      adminObjects: new Map(),
    };
  }

  private crdChart(name: string, shard: Shard, names: readonly string[], isAlone: boolean): ChartFiles {
    const chart = this.newChart(name);
    const groups = listed(unique(shard.templates.map(({ group }) => group)), 3);
    const base = this.guide(
      { ...this.metadata, name, description: `The CRDs of ${this.base.name}: ${groups}.` },
      shard,
      names,
    );
    if (this.options.names) this.checkNoReleaseName(shard);
    chart.helpers.adopt(this.ofCrds.helpers);
    addScopeAndCrds(chart, this.draftsIn(shard));
    const guide = { ...base, earlier: addEarlierValues(chart, this.options, true) };
    return toChartFiles(chart, guide, crdReadme(chart, guide, isAlone ? undefined : this.metadata.name), []);
  }

  private checkNoReleaseName({ templates }: Shard): void {
    const tied = templates.find(({ text }) => / \$\)? (\| quote )?}}|{{ \$\.Release\.Name /.test(text));
    if (!tied) return;
    const cause = `${nameOf(this.crdOf.get(tied.path)!.object)} is in a chart of its own, so it cannot refer to an object that is named for the operator's release`;
    throw new OpsynthError(
      atOption('outputs', 'helm', 'names'),
      cause,
      "give its webhook's Service and Certificate names with no placeholder",
    );
  }

  private draftsIn({ templates }: Shard): ObjectDraft[] {
    return templates.map(({ path }) => this.crdOf.get(path)!);
  }

  private finish(chart: ChartFiles, crds: Shard, own?: HelmInputs): HelmChart {
    const templates = [...chart.templates, ...crds.templates].map(({ path, text }) => [path, text] as const);
    const bytes = releaseBytes({ ...chart, files: withOwnFiles(chart.files, own) }, crds);
    const readme = ['README.md', withSize(chart.files.get('README.md')!, bytes)] as const;
    const files = withOwnFiles(new Map([...chart.files, readme, ...templates]), own);
    for (const [path, text] of files) {
      if (/^templates\/(.*\/)?[^_/][^/]*$/.test(path)) files.set(path, chart.preamble + text);
    }
    return { name: String(chart.metadata.name), files, bytes };
  }
}

/** Refuses a chart that Helm could not load or store. */
function checkChart(chart: HelmChart): HelmChart {
  const sizes = [...chart.files]
    .map(([path, text]) => ({ path, bytes: Buffer.byteLength(text) }))
    .sort((a, b) => b.bytes - a.bytes);
  const largest = listed(sizes.slice(0, 3).map(({ path, bytes }) => `${path} (${kibibytes(bytes)})`));
  const remedy =
    "make those objects smaller ('crds.descriptions: false' does so for CRDs), leave them out of the source, or use the combined YAML";
  const fail = (cause: string): OpsynthError =>
    new OpsynthError(
      atOption('outputs', 'helm'),
      `the chart ${chart.name} could not be installed: ${cause}. Its largest files are ${largest}`,
      remedy,
    );
  if (sizes[0]!.bytes > MOST_FILE_BYTES) throw fail(`Helm loads no file over ${kibibytes(MOST_FILE_BYTES)}`);
  if (chart.bytes + chart.files.size * FILE_TIME_BYTES > FULL) {
    throw fail(
      `its release would take about ${kibibytes(chart.bytes)}, and a Secret holds ${kibibytes(MOST_SECRET_BYTES)}`,
    );
  }
  return chart;
}
