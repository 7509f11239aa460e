/** Porter's own kinds of warning, with what `opsynth explain` says of each. */
export const PORTER_WARNINGS = {} as const;
