/** Warnings about fields and objects that the API server changes or refuses. */
export const OBJECTS = {
  'api-removed':
    'An object uses an API version that Kubernetes has stopped serving, so a current cluster refuses it. Use a newer release of the operator, or convert the object. Accept this only if all your clusters are older than the release that the warning names. Until then, it stops the build.',
  'crd-versions-differ':
    "The versions of a CRD that is written as a construct have different fields, and no webhook converts between them. The API server then changes only 'apiVersion', and drops each field that the stored version lacks. A client that reads and writes back a resource in another version also loses the fields which that one lacks. Give the Crd a 'conversion', or give its versions the same fields.",
  'custom-resource-invalid':
    "A custom resource does not fit its CRD, which is in the same output: its version is not served, or a field is unknown, missing, of the wrong type, out of range or against its pattern. The API server refuses the object; Helm drops an unknown field instead. Correct the resource or the schema. Formats and CEL rules are judged only by 'opsynth verify'. It stops the build, unless the operator has a mutating webhook or the value is a ${variable} that Flux may fill in. Accept this if something mends the object before the API server judges it.",
  'field-type':
    "A field of a built-in kind holds a value of the wrong type, so the API server refuses the object. This is usually a slip of YAML's quoting: an unquoted 'yes' or '8080' where text is wanted, or a quoted number. Correct it in the source, or with a patch. This stops the build, unless the value is a ${variable} that Flux may fill in.",
  'kind-unknown':
    "An object's API group is one of Kubernetes' own, but has no such kind, so the API server refuses it. This is usually a misspelt kind or the wrong apiVersion. Accept this if the kind was added by a later Kubernetes release than the one that the warning names. Until then, it stops the build.",
  'needs-server-side-apply':
    "Client-side apply keeps a copy of each object in an annotation, and this object is larger than the 256 KiB that annotations may have. A plain 'kubectl apply' fails on it. Use 'kubectl apply --server-side', or shrink a CRD with 'crds: {descriptions: false}'. Accept this if you install with Argo CD, Flux, Helm or server-side apply, which all work.",
  'null-field':
    "A chart's template wrote a key with no value into a custom resource whose CRD is not known. Server-side apply refuses most such nulls, so they are dropped, except among Helm values. An entry of 'accept' for this id keeps them. Write one only where the null means something, and the CRD makes the field nullable or free-form.",
  'key-repeated':
    'A mapping in the source has one key twice, with different values. As with kubectl, the last value is kept and the first is lost, which is seldom what the author meant. Merge the two in the source. Accept this if the last value is the right one.',
  'cluster-state-dropped':
    "The source was exported from a cluster, and holds values that the cluster chose, such as a Service's IP address, or objects that its controllers made. Another cluster would refuse them or overwrite them, so they are left out. A value that 'kubectl apply' set is recognised and kept. Set any other that you chose yourself with a patch, and accept the rest.",
  'field-unknown':
    'An object of a built-in kind has a field that Kubernetes does not know, usually a misspelt or wrongly indented one. Server-side apply refuses the whole object, while Helm and OLM drop the field, so it has never had an effect. Correct or remove it, in the source or with a patch. Accept this if a later Kubernetes release than the one named added the field. Until then, it stops the build.',
  'list-item-dropped':
    "A container lists one port twice, under different names. Server-side apply refuses that, so one name is kept. Probes and Services that used another name get the port's number. Accept this unless something outside the output uses the dropped name.",
  'list-key-repeated':
    'Several items of a list have the same key, such as two volumes with one name, and no single one can stand for them all. Server-side apply, and so Flux, refuses the object. Remove or rename all but one, in the source or with a patch. This stops the build.',
  'secret-in-output':
    "A Secret with values, or a private key or a well-known kind of token in any object, would be written to every output, and those are committed to git and published. Base64 is not encryption. This stops the build, unless the Secret's values are plainly settings, such as an image or a port. Encrypt the Secret with SOPS, or leave it out and create it in the cluster; replace any credential that was already committed. Accept this for settings and placeholders.",
  'chart-field-dropped':
    "A chart writes a field that Kubernetes does not know, usually a misspelt or wrongly indented one. Under Helm the API server drops it, while server-side apply refuses the whole object, so it is left out. Correct it if it comes from your values, and otherwise accept this. If a later Kubernetes release added the field, accept 'field-unknown' for the object instead, and the field is kept.",
  'encrypted-object-changed':
    "An object that SOPS has encrypted holds plain text in a place that its own rules say is encrypted, usually because a patch or a label was added there. SOPS then refuses to decrypt any of it, so this stops the build. Make the change with 'sops edit', or encrypt only 'data' and 'stringData'.",
  'encrypted-object-packaged':
    "An object that SOPS has encrypted would go into a Helm chart or an OLM bundle. Neither Helm nor OLM decrypts it, so the install fails or the operator gets the ciphertext as its value. This stops the build. Leave the object out with 'exclude', and have whoever installs the operator create it. Accept this only if something of your own decrypts the object before it is applied.",
} as const;
