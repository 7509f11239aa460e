/** Warnings about OLM bundles and catalogs that opsynth writes. */
export const OLM = {} as const;
