/** Says what `helm upgrade` from a published chart to one of ours would refuse, delete or ignore. */
import { OpsynthError } from '../../base/errors';
import type { JsonObject } from '../../base/json';
import { Memo } from '../../base/remember';
import { together } from '../../base/run';
import { decodeText, readText } from '../../base/text';
import { parseYaml } from '../../base/yaml/read';
import { toYaml } from '../../base/yaml/write';
import type { Reporter } from '../../diagnostics/report';
import { isCrd, type Manifest } from '../../kube/object/manifest';
import { KEPT_NAMESPACE } from '../../outputs/helm/own-files';
import { findingOf, type Finding, type Review } from '../../review/finding';
import { judge } from '../../review/judge';
import { parseWaivers } from '../../review/waivers';
import type { Chart } from '../../sources/chart/chart';
import { chart as chartKind, openChart } from '../../sources/chart/kind';
import { renderChart } from '../../sources/chart/render';
import type { ChartSource } from '../../sources/chart/source';
import { Downloads } from '../../sources/chart/subcharts';
import { mergeValues, valuesOf } from '../../sources/chart/values';
import type { SourceContext } from '../../sources/source-kind';
import { objectFindings } from './objects';
import { proposalFor } from './proposal';
import { accepted, offeredBy, valuesReadIn, type ValueFate } from './values';

interface CompareOptions {
  readonly published: Pick<ChartSource, 'chart' | 'repo' | 'version'>;
  /** The operator's chart, and any charts of its CRDs. */
  readonly ours: readonly string[];
  readonly release: string;
  readonly namespace: string;
  /** A user's values, as the published chart takes them. */
  readonly valuesFiles: readonly string[];
  readonly apiVersions: readonly string[];
  readonly takesOwnership: boolean;
  readonly waivers?: string;
}

/** What the rendering of the published chart says that bears on the comparison. */
const RELEVANT = ['chart-lookup', 'chart-may-vary'];

export async function compareCharts(options: CompareOptions, reporter: Reporter): Promise<Review> {
  const { release, namespace, apiVersions, takesOwnership } = options;
  const waivers = options.waivers === undefined ? [] : parseWaivers(readText(options.waivers), options.waivers);
  const context: SourceContext = { namespace, memo: new Memo() };
  const open = async (spec: ChartSource): Promise<Chart> =>
    openChart(spec, (await chartKind.resolve(spec, context, {})).pin, context);
  const old = await open(options.published);
  const { main, others } = sorted(await together(options.ours.map((chart) => open({ chart }))));

  const given = valuesOf({ chart: old.place, valuesFiles: options.valuesFiles });
  const fates: ValueFate[] = [];
  const known = { schema: schemaOf(main), defaults: main.defaults };
  // The maintainer's templates may read a key of `global` without declaring it.
  const globals = valuesReadIn(main).filter((name) => name.startsWith('global.'));
  accepted(mergeValues(offeredBy(old), given), known, (fate) => {
    if (!globals.some((name) => `${fate.name}.`.startsWith(`${name}.`))) fates.push(fate);
  });
  const render = (chart: Chart, values: JsonObject): ReturnType<typeof renderChart> =>
    renderChart(chart, { chart: chart.place, releaseName: release, values, apiVersions }, new Downloads([], context));
  const [before, after, ...beside] = (
    await together([
      render(old, given),
      render(
        main,
        accepted(given, known, () => {}),
      ),
      ...others.map((chart) => render(chart, {})),
    ])
  ).map(({ source }) => source);
  reporter.relay(before!.warnings.filter(({ id }) => RELEVANT.includes(id ?? '')));

  const change = {
    before: before!.objects,
    after: after!.objects,
    beside: beside.flatMap(({ objects }) => objects.filter(isCrd)),
    keptNamespace: main.files.has(KEPT_NAMESPACE) ? namespace : undefined,
    takesOwnership,
  };
  const proposal = proposalFor(change, { release, namespace, chart: old.name }, main.name);
  if (proposal) {
    reporter.note(
      `These settings may let the new chart take over. Check each pair before you add them to opsynth.yaml:\n\n${toYaml({ outputs: { helm: proposal } })}`,
    );
  }
  const review = judge([...objectFindings(change), ...fates.map(valueFinding)], waivers, 'compare-chart');
  review.unusedWaivers.forEach(reporter.warn);
  return review;
}

function sorted(charts: readonly Chart[]): { main: Chart; others: Chart[] } {
  const [main, second] = charts.filter(({ name }) => charts.length === 1 || !/-crds(-\d+)?$/.test(name));
  if (!main || second) {
    throw new OpsynthError(
      (second ?? charts[0]!).place,
      "exactly one of the new charts must be the operator's",
      'name it and its charts of CRDs, as in dist/helm/*',
    );
  }
  return { main, others: charts.filter((chart) => chart !== main) };
}

function schemaOf({ files, place }: Chart): unknown {
  const [content, file] = [files.get('values.schema.json'), `${place}/values.schema.json`];
  if (content) return [...parseYaml(decodeText(content, file), file)][0]?.value;
  throw new OpsynthError(
    place,
    'this chart has no values.schema.json, so opsynth did not write it',
    'name the published chart first, and then the one in dist/helm',
  );
}

function valueFinding({ name, rule, message }: ValueFate): Finding {
  const value: Manifest = { apiVersion: 'v1', kind: 'Value', metadata: { name } };
  return findingOf(value, { rule, message, facts: [] });
}
