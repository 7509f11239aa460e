/** Warnings about the Helm chart. */
export const HELM = {} as const;
