/** Renders one release of a chart with `helm template`, as a live Helm would install it. */
import { availableParallelism } from 'node:os';
import pLimit from 'p-limit';
import { OpsynthError } from '../../base/errors';
import type { JsonObject } from '../../base/json';
import { listed } from '../../base/words';
import type { Warn } from '../../diagnostics/warning';
import type { Manifest } from '../../kube/object/manifest';
import { apisDefinedBy } from '../neighbours';
import { NeedsApisError, type Asks } from '../source-kind';
import { apiVersionsOf, kubeVersionOf, withOnlyServed } from './capabilities';
import { warnOfChance, warnOfLookup, warnOfSchemas } from './cautions';
import { outputOf, renderWithProbes, type Renders } from './chance';
import type { Chart } from './chart';
import { withInventedMarked } from './invented';
import { apiWarning, atSecondRevision, upgradeWarning } from './omissions';
import { crdsOf, objectsOf } from './printed';
import { isKnownPure } from './purity';
import { questionsOf, type Questions } from './questions';
import { findHelm, Runs, type Job } from './runs';
import { assemble, type Assembly, type Downloads } from './subcharts';
import { textsOf } from './texts';
import { refuseEncrypted, warnOfUnknownValues } from './values';
import { withVariablesOpen } from './variables';

export interface Release {
  readonly name: string;
  readonly namespace: string;
  /** The user's, without the chart's defaults. */
  readonly values: JsonObject;
  readonly kubeVersion?: string;
  readonly apiVersions?: readonly string[];
  /** Whether the crds folder is left out. */
  readonly skipCrds?: boolean;
  /** Whether a controller renders it in the cluster, so that Flux never substitutes in its objects. */
  readonly isLive?: boolean;
}

export interface RenderedRelease {
  /** As Helm prints them, with all hooks, and with a mark in place of each value that the chart makes up. */
  readonly objects: readonly Manifest[];
  /** The CRDs of the crds folders. */
  readonly crds: readonly Manifest[];
  /** The version of Helm. */
  readonly helm: string;
  readonly asks?: Asks;
}

/** One chart is read while Helm renders others on every core. With more, what Helm printed would pile up in memory. */
const inTurn = pLimit(availableParallelism() + 1);

export async function renderRelease(
  root: Chart,
  release: Release,
  downloads: Downloads,
  warn: Warn,
): Promise<RenderedRelease> {
  if (!/^[a-z0-9](?:[a-z0-9.-]{0,51}[a-z0-9])?$/.test(release.name)) {
    const remedy = "use at most 53 lower-case letters, digits, '-' and '.'";
    throw new OpsynthError('source.releaseName', `'${release.name}' cannot be the name of a Helm release`, remedy);
  }
  refuseEncrypted(root.defaults, `${root.place}/values.yaml`);
  const assembly = await assemble(root, release.values, downloads, warn);
  warnOfUnknownValues(assembly.chart, release.values, warn);
  warnOfSchemas(assembly.enabled, warn);
  return inTurn(render, assembly, release, downloads, warn);
}

async function render(
  assembly: Assembly,
  release: Release,
  { context }: Downloads,
  warn: Warn,
): Promise<RenderedRelease> {
  const [{ chart, enabled }, { values }, { memo, served = [] }] = [assembly, release, context];
  const helm = await memo.once('helm version', () => findHelm(chart.place));
  const texts = textsOf(assembly);
  const questions = questionsOf(assembly, texts);
  const [kubeVersion, crds] = [kubeVersionOf(release.kubeVersion), crdsOf(enabled, memo)];
  const own = apiVersionsOf(kubeVersion, release.apiVersions ?? [], apisDefinedBy(crds));
  const asks = askingBeyond(own, questions);
  const apis = apiVersionsOf(kubeVersion, [], [...own, ...served.filter((api) => asks?.(api))]);
  const absent = questions.apis.filter((api) => !apis.includes(api));
  const jobFor = (all: readonly string[]): Job => ({
    chart,
    release: release.name,
    values,
    edits: [withOnlyServed(all)],
    flags: [
      ...(release.skipCrds ? [] : ['--include-crds']),
      `--namespace=${release.namespace}`,
      `--kube-version=${kubeVersion}`,
      ...all.map((api) => `--api-versions=${api}`),
    ],
  });

  const [runs, job] = [new Runs(helm), jobFor(apis)];
  const { plain, others, untested } = await (
    isKnownPure(enabled, values)
      ? runs.print(job).then((printed): Renders => ({ plain: outputOf(printed), others: [], untested: [] }))
      : renderWithProbes(runs, job, texts)
  ).catch((error: unknown) => {
    if (!(error instanceof OpsynthError) || !asks) throw error;
    const { place, cause, remedy } = error.problem;
    const hint = absent.length > 0 ? `; if it needs ${listed(absent, 4)}, list that under 'apiVersions'` : '';
    throw new NeedsApisError(place, cause, remedy + hint, asks);
  });
  const read = (printed: Buffer, tell: Warn = () => {}): Manifest[] => objectsOf(printed, chart.place, memo, tell);
  const objects = others
    .filter((other) => !other.equals(plain))
    .reduce<readonly Manifest[]>(
      (marked, other) => withInventedMarked(marked, read(other), chart.place),
      read(plain, warn),
    );

  const tryOut = async (other: Job): Promise<Manifest[] | undefined> => {
    const printed = await runs.print(other);
    return printed instanceof OpsynthError ? undefined : read(printed);
  };
  if (questions.upgrades.length > 0) {
    const upgrade = { ...job, flags: [...job.flags, '--is-upgrade'], edits: [...job.edits, atSecondRevision] };
    upgradeWarning(objects, await tryOut(upgrade), questions.upgrades).forEach(warn);
  }
  if (absent.length > 0) {
    const withAll = await tryOut(jobFor(apiVersionsOf(kubeVersion, [], [...apis, ...absent])));
    apiWarning(objects, withAll, absent, questions.askers).forEach(warn);
  }
  for (const file of questions.lookups) warnOfLookup(file, warn);
  for (const file of new Set(untested)) warnOfChance(file, warn);
  // A kept render would hide that the next one may differ.
  if (untested.length === 0) runs.keep();
  return {
    objects: release.isLive ? objects : withVariablesOpen(objects, values, warn),
    crds,
    helm: helm.version,
    asks,
  };
}

/** It outlives the render, so it is made apart from that, or it would keep all that Helm printed in memory. */
function askingBeyond(own: readonly string[], questions: Questions): Asks | undefined {
  return questions.askers.length > 0 ? (api) => !own.includes(api) && questions.asks(api) : undefined;
}
