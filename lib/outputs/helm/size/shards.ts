/** Shares CRDs out among charts. A CRD stays in the chart that it was in, and an API group stays together where it can. */
import { compareText, groupBy } from '../../../base/json';
import { addedBytes, MOST_SECRET_BYTES, type Template } from './size';

/** How full a CRD chart is made. The rest is for its other files, the user's values and the error of the estimate. */
const CAPACITY = MOST_SECRET_BYTES * 0.9;
/** How full it may become as its CRDs grow, before some leave it. */
const OUTGROWN = MOST_SECRET_BYTES * 0.96;
/** CRDs are measured in runs of at most this many characters, or else alone. Even text that does not compress then fits a chart. */
const RUN_LENGTH = 300 * 1024;

interface CrdTemplate extends Template {
  readonly group: string;
  /** The number of the chart that it was in, from 1. */
  readonly home?: number;
}

/** Some CRDs, and the bytes that they add to a release's Secret. */
export interface Shard {
  readonly templates: readonly CrdTemplate[];
  readonly bytes: number;
}

export function joinShards(shards: readonly Shard[]): Shard {
  return {
    templates: shards.flatMap(({ templates }) => templates),
    bytes: shards.reduce((sum, { bytes }) => sum + bytes, 0),
  };
}

/** Runs of CRDs of one group and one home, in the order in which Helm stores them. */
export function measureCrds(templates: readonly CrdTemplate[]): Shard[] {
  const runs: CrdTemplate[][] = [];
  let length = 0;
  for (const template of templates.toSorted((a, b) => compareText(a.path, b.path))) {
    length += template.text.length;
    const first = runs.at(-1)?.[0];
    if (first?.group === template.group && first.home === template.home && length <= RUN_LENGTH) {
      runs.at(-1)!.push(template);
    } else {
      runs.push([template]);
      length = template.text.length;
    }
  }
  return addedBytes(runs).map((bytes, index) => ({ templates: runs[index]!, bytes }));
}

/** The CRDs of each chart, by its number. */
export function packShards(runs: readonly Shard[]): Map<number, Shard> {
  const charts = new Map<number, Shard[]>();
  const bytesIn = (number: number): number => joinShards(charts.get(number) ?? []).bytes;
  for (const [home, some] of groupBy(runs, ({ templates }) => String(templates[0]!.home ?? ''))) {
    if (home === '') continue;
    const most = joinShards(some).bytes > OUTGROWN ? CAPACITY : OUTGROWN;
    while (some.length > 1 && joinShards(some).bytes > most) some.pop();
    charts.set(Number(home), some);
  }
  const settled = [...charts].flatMap(([number, some]) => some.map((run) => ({ number, run })));
  const homeless = runs.filter((run) => !settled.some((one) => one.run === run));
  for (const [group, some] of groupBy(homeless, ({ templates }) => templates[0]!.group)) {
    const kin = settled.filter(({ run }) => run.templates[0]!.group === group).map(({ number }) => number);
    for (const piece of joinShards(some).bytes <= CAPACITY ? [joinShards(some)] : some) {
      const last = Math.max(0, ...charts.keys());
      const number = [...kin, last].find((one) => one > 0 && bytesIn(one) + piece.bytes <= CAPACITY) ?? last + 1;
      charts.set(number, [...(charts.get(number) ?? []), piece]);
    }
  }
  const shards = [...charts].sort(([a], [b]) => a - b).map(([number, some]) => [number, joinShards(some)] as const);
  // The next build measures each CRD beside its neighbours in its chart, and must write the same sizes.
  const placed = shards.flatMap(([home, { templates }]) => templates.map((template) => ({ ...template, home })));
  return settled.length > 0 && homeless.length > 0 ? packShards(measureCrds(placed)) : new Map(shards);
}
