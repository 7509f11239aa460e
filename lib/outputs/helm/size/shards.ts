/** Shares CRDs out among charts. An API group stays in one chart where it can, so that few CRDs move from version to version. */
import { compareText } from '../../../base/json';
import { addedBytes, MOST_SECRET_BYTES, type Template } from './size';

/** How full a CRD chart is made. The rest is for its other files, the user's values and the error of the estimate. */
const CAPACITY = MOST_SECRET_BYTES * 0.9;
/** CRDs are measured in runs of at most this many characters, or else alone. Even text that does not compress then fits a chart. */
const RUN_LENGTH = 300 * 1024;

interface CrdTemplate extends Template {
  readonly group: string;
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

/** Runs of CRDs of one group, in the order in which Helm stores them. */
export function measureCrds(templates: readonly CrdTemplate[]): Shard[] {
  const runs: CrdTemplate[][] = [];
  let length = 0;
  for (const template of templates.toSorted((a, b) => compareText(a.path, b.path))) {
    length += template.text.length;
    if (runs.at(-1)?.[0]!.group === template.group && length <= RUN_LENGTH) {
      runs.at(-1)!.push(template);
    } else {
      runs.push([template]);
      length = template.text.length;
    }
  }
  return addedBytes(runs).map((bytes, index) => ({ templates: runs[index]!, bytes }));
}

export function packShards(runs: readonly Shard[]): Shard[] {
  const groups = new Map<string, Shard[]>();
  for (const run of runs) groups.set(run.templates[0]!.group, [...(groups.get(run.templates[0]!.group) ?? []), run]);
  const pieces = [...groups.values()].flatMap((group) =>
    joinShards(group).bytes <= CAPACITY ? [joinShards(group)] : group,
  );
  const shards: Shard[][] = [];
  let bytes = Infinity;
  for (const piece of pieces) {
    bytes += piece.bytes;
    if (bytes > CAPACITY) {
      shards.push([]);
      bytes = piece.bytes;
    }
    shards.at(-1)!.push(piece);
  }
  return shards.map(joinShards);
}
