/** Loads the two sides of a review, and judges the change. */
import { readText } from '../../base/text';
import type { Warn } from '../../diagnostics/warning';
import type { OperatorOptions } from '../../operator/options';
import type { Review } from '../../review/finding';
import { reviewObjects } from '../../review/review';
import { parseWaivers } from '../../review/waivers';
import { atFieldLines } from './lines';
import { withLoader } from './loader';

interface SidesOptions {
  /**
   * How to install a side that is a source. A project file and an output folder have made these choices already.
   * @default - as the source has it
   */
  readonly install?: OperatorOptions;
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

/** Each side is a source, a project file or an output folder, or `REV:path` of one. */
export function reviewSides(oldSide: string, newSide: string, options: SidesOptions, warn: Warn): Review {
  const waivers = options.waivers === undefined ? [] : parseWaivers(readText(options.waivers), options.waivers);
  return withLoader(warn, (loader) => {
    const [before, after] = loader.loadChange(oldSide, newSide, options.install);
    const review = reviewObjects(before?.objects ?? [], after.objects, { waivers });
    review.unusedWaivers.forEach(warn);
    const findings = options.fieldLines ? atFieldLines(review.findings) : review.findings;
    return { ...review, findings: findings.map(loader.inWorkingTree), waived: review.waived.map(loader.inWorkingTree) };
  });
}
