/** Warnings about syncing with Argo CD and Flux. */
export const GITOPS = {} as const;
