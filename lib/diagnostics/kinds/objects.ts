/** Warnings about fields and objects that the API server changes or refuses. */
export const OBJECTS = {} as const;
