/** Warnings about namespaces and overlays. */
export const NAMESPACES = {
  'reference-missing':
    'An object refers to a ServiceAccount, Service, Secret, ConfigMap, Certificate or Issuer that the output does not hold, or to a key that a Secret or ConfigMap lacks. A pod does not start without what it refers to, and every call to a missing Service fails. Add the object or the key, to the source or as a construct. Accept the warning if you, the operator or another package creates it. An empty Secret or ConfigMap is not reported if it asks a controller to fill it, or another workload may write to it.',
  'kind-scope-unknown':
    'An object has no namespace, and neither Kubernetes nor a CRD in the source defines its kind. It is treated as cluster-scoped and gets no namespace, so if the kind is namespaced, kubectl puts it in its own default namespace. Give it a namespace in the source, or accept the warning if the kind is cluster-scoped.',
  'old-namespace-mentioned':
    "The operator was moved to another namespace, and some text still holds the name of the old one. It was left alone because it may mean something else, such as another program that stays there. If it means the operator's own namespace, change it with 'podTemplate' or a patch; otherwise accept the warning.",
  'certificate-for-old-namespace':
    "A webhook or an APIService has a fixed CA bundle, and its Service is in a new namespace. A certificate that was issued for the old DNS name is refused, and with it every request that the webhook checks. Set 'certificates' to have one issued, or accept the warning if the operator issues its own. It stops the build unless a ClusterRole of the source lets the operator replace the CA bundle.",
  'namespace-object-dropped':
    "The operator is installed into a namespace that every cluster has, such as kube-system. The source's Namespace object is left out, so that removing the operator cannot delete that namespace. If the operator needs its labels, such as a Pod Security level, set them yourself, and then accept the warning.",
  'grpc-port-unguarded':
    "The gRPC server runs in a pod that uses the host's network. A NetworkPolicy does not apply to such a pod, so whoever can reach the node can call the server. Use 'placement: deployment', or accept the warning if the server authenticates its clients.",
  'split-object-shared':
    "An object of split/admin.k8s.yaml has the same name for every tenant, and refers to this tenant's namespace. Applying a second tenant's file overwrites it, and the first tenant loses it. Patch it to suit all tenants or give each its own. Accept the warning if there is only one tenant.",
  'split-webhook-blocks-tenant':
    "split/admin.k8s.yaml registers a webhook before split/tenant.k8s.yaml starts the manager that answers it. Until then, the API server refuses the tenant's objects that the webhook checks. The warning says whether applying the file twice is enough; if it is, you can accept it. If it is not, this stops the build.",
  'overlay-cannot-update':
    "A Secret's 'data' refers to another object of the output, such as a Service by its DNS name. kustomize cannot change text that is in base64, so an overlay that sets a namespace, a prefix or a suffix leaves that reference stale. Move the text to 'stringData' or a ConfigMap, or accept the warning if no overlay does that.",
  'fixed-name-unused':
    "An entry of 'fixedNames' matches no object of the output. If it is misspelt, the object that it was meant for still gets an overlay's prefix or suffix. Correct the entry or delete it. Accept the warning if your overlay adds that object.",
} as const;
