/** Judges the change between two sides, cluster by cluster. */
import { compareText } from '../../base/json';
import { readText } from '../../base/text';
import type { Warn } from '../../diagnostics/warning';
import type { OperatorOptions } from '../../operator/options/options';
import type { Review } from '../../review/finding';
import { joinReviews } from '../../review/join';
import { reviewParts } from '../../review/review';
import { parseWaivers } from '../../review/waivers';
import { withAppliers, withWarnings } from './known';
import { loadResources, type Part } from './parts';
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
   * Whether Flux and Argo CD objects are judged by what they install.
   * @default true
   */
  readonly expand?: boolean;
  /**
   * The file of accepted findings.
   * @default - none
   */
  readonly waivers?: string;
  /**
   * Files, folders or kustomizations that hold all the team's custom resources.
   * @default - they are not known
   */
  readonly resources?: readonly string[];
  /**
   * Whether the worst findings give the line of their field, which takes more parsing.
   * @default - the first line of the object
   */
  readonly fieldLines?: boolean;
}

/** A side that is one install is compared with the other side's only part, wherever that is. */
function aligned(before: readonly Part[], after: readonly Part[]): [readonly Part[], readonly Part[]] {
  const isOne = before.length === 1 && after.length === 1 && [...before, ...after].some(({ folder }) => folder === '.');
  return isOne ? [[{ ...before[0]!, folder: '.' }], [{ ...after[0]!, folder: '.' }]] : [before, after];
}

export async function reviewSides(
  oldSide: string,
  newSide: string,
  options: SidesOptions,
  warn: Warn,
): Promise<Review> {
  const waivers = options.waivers === undefined ? [] : parseWaivers(readText(options.waivers), options.waivers);
  const resources = options.resources && loadResources(options.resources, warn);
  const sides = new Sides(options.install, warn, options.environment, options.expand);
  try {
    // A copy, since a parsed string keeps the whole text that it was cut from in memory.
    const reviews = await sides.mapPairs(oldSide, newSide, (olds, news) => {
      const [before, after] = aligned(withAppliers(olds, news), news);
      return structuredClone([
        ...reviewParts(withWarnings(before, after), withWarnings(after, before), { waivers, resources }),
      ]);
    });
    const review = joinReviews(new Map(reviews.flat().sort(([a], [b]) => compareText(a, b))));
    // A waiver may be meant for another environment.
    if (options.environment === undefined) review.unusedWaivers.forEach(warn);
    return sides.located(review, options.fieldLines);
  } finally {
    sides.close();
  }
}
