/** Puts the reviews of several folders under one verdict. */
import { groupBy, unique } from '../base/json';
import { compareKinds, type Finding, type Review } from './finding';

/** `reviews` are by folder, where '.' is the side itself. A change that several folders share is one finding, which names them all. */
export function joinReviews(reviews: ReadonlyMap<string, Review>): Review {
  const only = reviews.size === 1 && reviews.get('.');
  if (only) return only;
  const joined = <T extends Finding>(listOf: (review: Review) => readonly T[]): T[] => {
    const all = [...reviews].flatMap(([folder, review]) => listOf(review).map((finding) => ({ folder, finding })));
    return [...groupBy(all, ({ finding }) => `${finding.id} ${finding.severity} ${finding.message}`).values()]
      .map((same) => ({ ...same[0]!.finding, folders: same.map(({ folder }) => folder) }))
      .sort(compareKinds);
  };
  const findings = joined((review) => review.findings);
  const unused = [...reviews.values()].flatMap((review) => review.unusedWaivers);
  const notes = unique([...reviews.values()].flatMap((review) => review.notes ?? []));
  return {
    ...[...reviews.values()][0],
    ...(notes.length > 0 && { notes }),
    verdict: findings[0]?.severity ?? 'none',
    findings,
    waived: joined((review) => review.waived),
    unusedWaivers: [...groupBy(unused, ({ place }) => place).values()]
      .filter((same) => same.length === reviews.size)
      .map((same) => same.find(({ meant }) => meant) ?? same[0]!),
  };
}
