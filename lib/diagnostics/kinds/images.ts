/** Warnings about images. */
export const IMAGES = {} as const;
