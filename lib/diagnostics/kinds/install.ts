/** Warnings about what an install needs in order to run. */
export const INSTALL = {
  'crd-needed':
    'An object is a custom resource whose CRD is not in the output. Applying it fails on a cluster that lacks the CRD, and Flux then applies nothing else either. Install the project that defines it first, or leave the object out. Accept this when the cluster has that project.',
  'crds-left-out':
    "'crds.include' leaves some of the operator's CRDs out. Many managers watch all their kinds, and exit when one is not served. Accept this once you have seen the manager start without them, or if the cluster gets them in another way.",
  'image-placeholder':
    "The manager's image is 'controller:latest', which kubebuilder writes into a new project and which no registry serves. Its pod cannot start. Set the real image with 'images.replace'. Accept this if a later step replaces the image.",
  'image-tag-differs':
    "The operator's version and the tag of its manager's image are two different releases. This usually means that a release raised the version and forgot the image, so users would get the old program under the new number. Set the image with 'images.replace'. Accept this if the two are numbered separately.",
  'instance-left-out':
    "The source holds a custom resource whose CRD 'crds.include' leaves out. It could not be applied, so it is left out too. Add its CRD to 'crds.include' to keep it, or accept this if you do not need it.",
  'version-only-relabels':
    "'version' differs from the version of the bundle that is the source. It changes the number on the outputs, and not what they install. To install another release, change 'source'. Accept this if you number your own packaging of the bundle.",
} as const;
