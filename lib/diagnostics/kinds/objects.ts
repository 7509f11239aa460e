/** Warnings about fields and objects that the API server changes or refuses. */
export const OBJECTS = {
  'api-removed':
    'An object uses an API version that Kubernetes has stopped serving, so a current cluster refuses it. Use a newer release of the operator, or convert the object. Accept this only if all your clusters are older than the release that the warning names.',
  'field-type':
    "A field of a built-in kind holds a value of the wrong type, so the API server refuses the object. This is usually a slip of YAML's quoting: an unquoted 'yes' or '8080' where text is wanted, or a quoted number. Correct it in the source, or with a patch.",
  'kind-unknown':
    "An object's API group is one of Kubernetes' own, but has no such kind, so the API server refuses it. This is usually a misspelt kind or the wrong apiVersion. Accept this if the kind was added by a later Kubernetes release than the one that the warning names.",
  'needs-server-side-apply':
    "Client-side apply keeps a copy of each object in an annotation, and this object is larger than the 256 KiB that annotations may have. A plain 'kubectl apply' fails on it. Use 'kubectl apply --server-side', or shrink a CRD with 'crds: {descriptions: false}'. Accept this if you install with Argo CD, Flux, Helm or server-side apply, which all work.",
  'key-repeated':
    'A mapping in the source has one key twice, with different values. As with kubectl, the last value is kept and the first is lost, which is seldom what the author meant. Merge the two in the source. Accept this if the last value is the right one.',
} as const;
