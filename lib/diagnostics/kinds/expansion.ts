/** Warnings about the expansion of Flux and Argo CD objects. */
export const EXPANSION = {
  'not-expanded':
    'What a Kustomization, a HelmRelease, an Application or an ApplicationSet installs could not be worked out, so it is missing from both the old and the new version. The change touches neither that object nor the sources, values and files that it names. If it did, the command would fail with exit code 2.',
  'values-not-in-git':
    "A HelmRelease takes values from a ConfigMap or a Secret that git does not hold, or holds encrypted. The chart is rendered without them, so whatever they turn on is not judged. An entry of valuesFrom that has a 'targetPath' gets a stand-in, and no warning.",
  'variable-unset':
    "An object uses a variable that its Flux Kustomization does not set, and that has no default. With strict substitution, kustomize-controller then applies nothing of that Kustomization. Without it, the variable is empty, which is what opsynth takes. In a script, write '$${NAME}'.",
} as const;
