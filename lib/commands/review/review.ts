/** Judges the change between two sides, folder by folder. */
import { compareText, unique } from '../../base/json';
import { readText } from '../../base/text';
import type { Warn } from '../../diagnostics/warning';
import type { OperatorOptions } from '../../operator/options/options';
import type { Review } from '../../review/finding';
import { joinReviews } from '../../review/join';
import { reviewObjects } from '../../review/review';
import { parseWaivers } from '../../review/waivers';
import { withSharedMoved } from './moved';
import type { Part } from './parts';
import { Sides } from './sides';

interface SidesOptions {
  /**
   * How to install a side that is a source.
   * @default - as the source has it
   */
  readonly install?: OperatorOptions;
  /**
   * The only environment to judge.
   * @default - all
   */
  readonly environment?: string;
  /**
   * The file of accepted findings.
   * @default - none
   */
  readonly waivers?: string;
  /**
   * Whether the worst findings give the line of their field, which takes more parsing.
   * @default - the first line of the object
   */
  readonly fieldLines?: boolean;
}

export interface PartPair {
  readonly folder: string;
  /** Absent for a folder that is added. */
  readonly before?: Part;
  /** Absent for a folder that is deleted. */
  readonly after?: Part;
}

/** Pairs the parts by their folders. A side that is one install is paired with the other side's only part, wherever that is. */
export function pairParts(before: readonly Part[], after: readonly Part[]): PartPair[] {
  const folders = unique([...before, ...after].map(({ folder }) => folder)).sort();
  if (before.length === 1 && after.length === 1 && folders.includes('.')) {
    return [{ folder: '.', before: before[0], after: after[0] }];
  }
  const [olds, news] = [before, after].map((parts) => new Map(parts.map((part) => [part.folder, part])));
  return folders.map((folder) => ({ folder, before: olds!.get(folder), after: news!.get(folder) }));
}

export async function reviewSides(
  oldSide: string,
  newSide: string,
  options: SidesOptions,
  warn: Warn,
): Promise<Review> {
  const waivers = options.waivers === undefined ? [] : parseWaivers(readText(options.waivers), options.waivers);
  const sides = new Sides(options.install, warn, options.environment);
  try {
    const reviews = await sides.mapPairs(oldSide, newSide, (olds, news) =>
      pairParts(...withSharedMoved(olds, news)).map(({ folder, before, after }) => {
        const review = reviewObjects(before?.objects ?? [], after?.objects ?? [], { waivers });
        // A copy, since a parsed string keeps the whole text that it was cut from in memory.
        return [folder, structuredClone(review)] as const;
      }),
    );
    const review = joinReviews(new Map(reviews.flat().sort(([a], [b]) => compareText(a, b))));
    // A waiver may be meant for another environment.
    if (options.environment === undefined) review.unusedWaivers.forEach(warn);
    return sides.located(review, options.fieldLines);
  } finally {
    sides.close();
  }
}
