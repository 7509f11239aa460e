/** Warnings about namespaces and overlays. */
export const NAMESPACES = {} as const;
