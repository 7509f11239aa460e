/** The operator's chart, and the charts for its CRDs where it needs any. */
import { OpsynthError } from '../../base/errors';
import { unique } from '../../base/json';
import { listed } from '../../base/words';
import { toYaml } from '../../base/write-yaml';
import type { Reporter } from '../../diagnostics/report';
import { groupOf, identityOf, isCrd, nameOf, type Manifest } from '../../kube/manifest';
import { fitName } from '../../kube/names';
import { isBuiltInGroup, resourceOfCrd } from '../../kube/resources';
import type { Operator } from '../../operator/operator';
import type { Rendering } from '../../operator/rendering';
import { markPrefixOf } from '../elsewhere';
import { HEADER, type Files } from '../output';
import { namespaceMarksOf, refusedAtFirst, warnOfHelm } from './cautions';
import { ChartDraft, draftsOf, type ObjectDraft } from './draft';
import { crdReadme, installCommand, notesOf, operatorReadme, sizeSentence, withSize, type Guide } from './guides';
import { installsOf, relocatable, type ChartInstall } from './installs';
import { hasVersion, metadataOf, type ChartMetadata } from './metadata';
import type { HelmOptions } from './options';
import { joined, packed, weighed, type Shard } from './size/shards';
import { kibibytes, MOST_FILE_BYTES, MOST_SECRET_BYTES, releaseBytes, type Stored, type Template } from './size/size';
import { prepareCrd } from './template/crds';
import { Marks } from './template/marks';
import { fileNamer, guardAgainstTwins, templateOf } from './template/objects';
import { addScopeAndCrds, addSwitches } from './values/switches';
import { addAdminObjects } from './values/tenant';
import { addWorkloadValues } from './values/workloads';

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

export function helmFiles(operator: Operator, options: HelmOptions, reporter: Reporter): Files {
  return new Map(
    helmCharts(operator, options, reporter).flatMap(({ name, files }) =>
      [...files].map(([path, text]) => [`helm/${name}/${path}`, text] as const),
    ),
  );
}

/** In the order that they are installed. */
export function helmCharts(operator: Operator, options: HelmOptions, reporter: Reporter): HelmChart[] {
  const base = operator.render();
  const metadata = metadataOf(base, options);
  const marks = new Marks(markPrefixOf(base));
  const installs = installsOf(operator, base, marks, reporter.warn);
  const { charts, reason } = new Charts(base, installs, marks, metadata).write(options.separateCrds ?? false);

  warnOfHelm(base, reporter.warn);
  if (!hasVersion(base, options)) {
    const given = base.version === undefined ? 'unknown' : `'${base.version}'`;
    const cause = `the operator's version is ${given}, so the chart has the version ${metadata.version}`;
    const remedy = "set 'version' to three numbers, such as 1.2.3";
    reporter.warn({ id: 'helm-version-unknown', place: 'outputs.helm', cause, remedy });
  }
  for (const { name, bytes } of charts) reporter.detail(`helm/${name} ${sizeSentence(bytes)}`);
  if (installs[0]!.cautions.length > 0) {
    reporter.detail(
      `helm/${metadata.name}/README.md lists what does not change when it is installed in another namespace`,
    );
  }
  const lines = charts.map(({ name }) => installCommand(name, './helm/', base.namespace, name !== metadata.name));
  const why = reason ? `The CRDs are not in the operator's chart, because ${reason}. ` : '';
  reporter.detail([`${why}To install or upgrade with Helm, run in the output folder:`, ...lines].join('\n  '));
  return charts;
}

class Charts {
  private readonly built: ReadonlyMap<string, Manifest>;
  private readonly pathOf: (object: Manifest) => string;
  private readonly drafts: readonly ObjectDraft[];
  private readonly crds: readonly ObjectDraft[];
  /** The CRDs' templates. They call no helper, so they suit any chart. */
  private readonly crdOf = new Map<Template, ObjectDraft>();
  private readonly runs: readonly Shard[];

  constructor(
    private readonly base: Rendering,
    private readonly installs: readonly ChartInstall[],
    private readonly marks: Marks,
    private readonly metadata: ChartMetadata,
  ) {
    this.built = new Map(base.objects.filter(isCrd).map((crd) => [identityOf(crd), crd]));
    this.pathOf = fileNamer(marks);
    this.drafts = draftsOf(installs, (object, { rendering }) => relocatable(object, rendering, base.namespace, marks));
    this.crds = this.drafts.filter(({ object }) => isCrd(object));
    const chart = this.newChart(metadata.name);
    this.runs = weighed(
      this.crds.map((draft) => {
        const rendered = this.built.get(identityOf(draft.object));
        prepareCrd(draft, rendered);
        const template = {
          path: this.pathOf(draft.object),
          text: templateOf(chart, draft),
          rendered,
          group: resourceOfCrd(draft.object).group,
        };
        this.crdOf.set(template, draft);
        return template;
      }),
    );
  }

  /** `reason` says why the CRDs are in charts of their own, if they are. */
  public write(separate: boolean): { charts: HelmChart[]; reason?: string } {
    const kinds = new Set(
      this.crds.map(({ object }) => resourceOfCrd(object)).map(({ group, kind }) => `${group}/${kind}`),
    );
    const instance = this.drafts.find(({ object }) => kinds.has(`${groupOf(object)}/${object.kind}`));
    const operatorChart = this.operatorChart(kinds);
    let reason = separate
      ? "'separateCrds' is set"
      : instance &&
        `Helm cannot install a CRD and a custom resource of it (${this.marks.shown(nameOf(instance.object))}) in one release`;
    if (!reason || this.crds.length === 0) {
      const all = joined(this.runs);
      const whole = this.finish(operatorChart(all, []), all);
      if (whole.bytes + whole.files.size * FILE_TIME_BYTES <= ROOMY || this.crds.length === 0) {
        return { charts: [checked(whole)] };
      }
      reason = `one release would take about ${kibibytes(whole.bytes)}`;
    }
    const shards = packed(this.runs);
    // The first keeps its name when a second is needed.
    const names = shards.map(
      (_shard, index) => `${fitName(this.metadata.name, 44)}-crds${index > 0 ? `-${index + 1}` : ''}`,
    );
    const isAlone = this.crds.length === this.drafts.length;
    const charts = shards.map((shard, index) =>
      this.finish(this.crdChart(names[index]!, shard, names, isAlone), shard),
    );
    const none = joined([]);
    return {
      charts: [...charts, ...(isAlone ? [] : [this.finish(operatorChart(none, names, reason), none)])].map(checked),
      reason,
    };
  }

  private newChart(name: string): ChartDraft {
    return new ChartDraft(name, this.installs, this.marks, this.metadata.appVersion);
  }

  private guide(metadata: ChartMetadata, shard: Shard, crdCharts: readonly string[]): Guide {
    const crds = shard.templates.map((template) => this.crdOf.get(template)!.object.metadata.name);
    return {
      metadata,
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

  /** Writes the templates once, and gives a function that makes the chart of them, with the CRDs or without. */
  private operatorChart(
    ownKinds: ReadonlySet<string>,
  ): (shard: Shard, crdCharts: readonly string[], crdReason?: string) => Stored {
    const chart = this.newChart(this.metadata.name);
    const given = this.drafts.filter(({ object }) => !isCrd(object));
    const { accounts, added } = addWorkloadValues(chart, given);
    const drafts = [...given, ...added];
    addSwitches(chart, drafts);
    const adminObjects = addAdminObjects(chart, given, accounts);
    guardAgainstTwins(chart, drafts);
    const templates = drafts.map((draft, index) => {
      const isDefault = index < given.length && draft.forms[0]!.install === this.installs[0];
      return {
        path: this.pathOf(draft.object),
        text: templateOf(chart, draft),
        rendered: isDefault ? draft.object : undefined,
      };
    });
    const foreign = given
      .map(({ object }) => object)
      .filter((object) => !isBuiltInGroup(groupOf(object)) && !ownKinds.has(`${groupOf(object)}/${object.kind}`));
    const instances = given
      .map(({ object }) => object)
      .filter((object) => ownKinds.has(`${groupOf(object)}/${object.kind}`));
    const more = {
      instances: instances.map(nameOf),
      refused: refusedAtFirst(this.installs[0]!.rendering).map(nameOf),
      needs: unique(foreign.map(groupOf)).sort(),
      namespaceMarks: namespaceMarksOf(this.installs[0]!.rendering),
      adminObjects,
    };
    return (shard, crdCharts, crdReason) => {
      addScopeAndCrds(chart, [...drafts, ...this.draftsIn(shard)], adminObjects.size > 0);
      const guide = { ...this.guide(this.metadata, shard, crdCharts), ...more, crdReason };
      return stored(chart, guide, operatorReadme(chart, guide), templates);
    };
  }

  private crdChart(name: string, shard: Shard, names: readonly string[], isAlone: boolean): Stored {
    const chart = this.newChart(name);
    const groups = listed(unique(shard.templates.map(({ group }) => group)), 3);
    const guide = this.guide(
      { ...this.metadata, name, description: `The CRDs of ${this.base.name}: ${groups}.` },
      shard,
      names,
    );
    addScopeAndCrds(chart, this.draftsIn(shard));
    return stored(chart, guide, crdReadme(chart, guide, isAlone ? undefined : this.metadata.name), []);
  }

  private draftsIn({ templates }: Shard): ObjectDraft[] {
    return templates.map((template) => this.crdOf.get(template)!);
  }

  private finish(chart: Stored, crds: Shard): HelmChart {
    const templates = [...chart.templates, ...crds.templates].map(({ path, text }) => [path, text] as const);
    const bytes = releaseBytes(chart, crds);
    const readme = ['README.md', withSize(chart.files.get('README.md')!, bytes)] as const;
    return { name: String(chart.metadata.name), files: new Map([...chart.files, readme, ...templates]), bytes };
  }
}

function stored(chart: ChartDraft, guide: Guide, readme: string, templates: readonly Template[]): Stored {
  const { values, helpers } = chart;
  const schema = values.toSchema();
  // A parent chart passes the first, and turns its subcharts on and off with the second.
  const properties = { ...(schema.properties as object), global: { type: 'object' }, enabled: { type: 'boolean' } };
  const notes = notesOf(chart, guide);
  const files = new Map([
    ['Chart.yaml', HEADER + toYaml(guide.metadata)],
    ['values.yaml', `${HEADER}\n${values.toYaml() || '{}\n'}`],
    [
      'values.schema.json',
      `${JSON.stringify({ $schema: 'http://json-schema.org/draft-07/schema#', ...schema, properties }, null, 2)}\n`,
    ],
    ['README.md', readme],
    ['templates/NOTES.txt', notes],
  ]);
  if (helpers.toFile()) files.set('templates/_helpers.tpl', helpers.toFile());
  return { metadata: guide.metadata, values: values.toJson(), files, templates };
}

/** Refuses a chart that Helm could not load or store. */
function checked(chart: HelmChart): HelmChart {
  const sizes = [...chart.files]
    .map(([path, text]) => ({ path, bytes: Buffer.byteLength(text) }))
    .sort((a, b) => b.bytes - a.bytes);
  const largest = listed(sizes.slice(0, 3).map(({ path, bytes }) => `${path} (${kibibytes(bytes)})`));
  const remedy =
    "make those objects smaller ('crds.descriptions: false' does so for CRDs), leave them out of the source, or use the combined YAML";
  const fail = (cause: string): OpsynthError =>
    new OpsynthError(
      'outputs.helm',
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
