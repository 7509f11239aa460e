/** Warnings about certificates and webhooks. */
export const CERTIFICATES = {
  'ca-bundle-needs-openshift':
    "A ConfigMap has the annotation that asks OpenShift to write its service CA into it, and the output is not built for OpenShift's certificates. On any other cluster the ConfigMap stays empty, so whatever reads the CA from it cannot verify a server. Set 'certificates: openshift', or put the CA in the ConfigMap yourself. Accept this if the cluster is OpenShift, or if nothing that you use reads it.",
  'ca-key-not-written':
    "An object names both a certificate's Secret and the key 'ca.crt'. cert-manager writes that key, but OpenShift writes only 'tls.crt' and 'tls.key', so a pod or a ServiceMonitor that reads it fails. Point the object at 'service-ca.crt' in the ConfigMap 'openshift-service-ca.crt', which OpenShift puts in every namespace. Accept this if the key is read from somewhere else. It stops the build when a pod cannot start without the key.",
  'cert-manager-needs-itself':
    "The operator is cert-manager, and its own webhook's certificate is to be issued by cert-manager. The API server would ask that webhook about the first Certificate, so the webhooks are made to skip cert-manager's own namespace. Accept this if only administrators can write there. Otherwise use the manifest that cert-manager publishes, whose webhook makes its own certificate.",
  'certificate-not-expected':
    "You chose a certificate provider for an operator that was published with none, which usually means that it makes its own certificate. The output mounts the new certificate, but cannot know the flags that make this server use it. If the server goes on using its own, the API server does not trust it and its webhooks fail. Set the flags with 'podTemplate', and then accept this.",
  'certificate-not-issued':
    "With 'certificates: none', the output has nothing that issues the certificate of a Service that needs one. Its pods do not start until the Secret exists, and the API server cannot call it until the callers hold the CA. Accept this if you supply both in another way.",
  'certificate-secret-dropped':
    "The source holds the Secret that the certificate provider is to write. If it stayed in the output, each sync would overwrite the issued certificate, so it is left out. It has other keys than a certificate's, which are lost with it. Move them to another Secret, or accept this if the operator does not need them.",
  'webhook-blocks-manager':
    "A Webhook is called for new pods, refuses them while the manager does not answer, and covers the manager's own. Once no pod of the manager runs, none can be created until someone deletes the webhook configuration, so this stops the build. Leave out the operator's namespace with 'namespaceSelector', or its pods with 'objectSelector', or set 'failurePolicy' to 'Ignore'.",
} as const;
