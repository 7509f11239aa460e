/** Warnings of `opsynth review` that are not findings. */
export const REVIEW = {
  'waiver-unused':
    'An entry of the waivers file matches no finding of this review. Either its change has been merged, and the entry can be deleted, or its id, rule or object is wrong, and the finding that it was meant for still counts.',
} as const;
