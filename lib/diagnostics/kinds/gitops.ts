/** Warnings about syncing with Argo CD and Flux. */
export const GITOPS = {
  'sync-wave-too-early':
    'The source or a patch puts an object in an earlier Argo CD sync wave than something that it needs, such as its Secret or its issuer. Argo CD waits for each wave to be healthy before it starts the next, so on an empty cluster the sync never ends. Put both in one wave, or remove one annotation and let opsynth choose. Accept this if you do not use Argo CD, or if the object becomes healthy without the other.',
} as const;
