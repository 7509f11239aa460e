/** Warnings about what the user changes in an operator: pod templates and patches. */
export const CHANGES = {
  'patch-not-carried':
    'A Helm chart can be installed in either scope, and an OLM bundle in several modes, so each patch is also made in those installs. One of them has no object that matches the patched one, and so goes without the change. Make the change in the source if that install needs it, and accept the warning if it does not.',
  'pod-field-unknown':
    "A pod template sets a field, or gives a value, that Kubernetes 1.34 does not have. kubectl, Argo CD and Flux refuse an unknown field or drop it. Check its spelling and its indentation. Accept the warning if the field belongs to a newer Kubernetes that your clusters run. An unknown value stops the build, and an unknown field stops it as 'field-unknown'.",
  'container-name-similar':
    'A pod template adds a container whose name is very close to that of an existing one. Containers merge by name, so a misspelt name adds a second container and leaves the first unchanged. Correct the name, or accept the warning if you do want both.',
  'patch-changes-nothing':
    'This patch matches some objects, and leaves each of them as it was. Either the operator has taken over the change, and the patch can go, or the patch names something that is not there, such as an item to delete.',
} as const;
