/** Warnings about what an install needs in order to run. */
export const INSTALL = {} as const;
