/** Warnings about the project file and its output folder. */
export const PROJECT = {
  'accept-unused':
    "An entry of 'accept' matches no warning of this build. Either its cause is gone, and the entry can be deleted, or its rule or object is misspelt, and the warning that it was meant for is still printed.",
} as const;
