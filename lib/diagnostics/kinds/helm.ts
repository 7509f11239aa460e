/** Warnings about the Helm chart. */
export const HELM = {
  'helm-version-unknown':
    "A chart's version must be three numbers, and the operator's version is missing or has another form. The chart has the version 0.0.0, so Helm cannot tell its releases apart. Set 'version', or 'outputs.helm.version'.",
  'helm-scope-unavailable':
    "A chart lets its user choose between the scopes 'cluster' and 'namespaced', but one of them could not be built for this operator. The chart refuses that value. Fix the cause that the warning gives, or accept the warning if your users need only the other scope.",
  'helm-value-derived-from-namespace':
    "Your code derives a value from the namespace's name, such as a hash of it. The chart learns its namespace only when it is installed and cannot repeat that computation, so the value is wrong in the chart. Use the name unchanged, alone or as part of a longer text.",
  'helm-binding-role-changes':
    "A binding has the same name in both scopes but refers to a different role. Kubernetes does not allow a binding's role to change, so 'helm upgrade' from one scope to the other fails. Delete the binding just before that upgrade.",
  'helm-webhook-blocks-install':
    "The chart holds both this object and a webhook that must approve it. During the first install no pod answers that webhook yet, so the install can fail. Run the same command again once the operator is ready, or exempt the object with the webhook's objectSelector.",
  'helm-namespace-metadata':
    "The source puts labels or annotations on the operator's Namespace, such as a Pod Security level. A chart does not hold its own Namespace, so Helm does not set them. The chart's README and install notes give the kubectl command that does; accept the warning if that is enough.",
  'helm-hook':
    'The object has the annotation helm.sh/hook. Helm creates it only at the moment that the annotation names, and does not upgrade or delete it with the release. Remove the annotation, or accept the warning if it is meant to be a hook.',
  'helm-managed-by-selector':
    "The object selects other objects by the label app.kubernetes.io/managed-by. Helm sets that label to 'Helm' on everything that it installs, so the selector matches nothing. Take the label out of the selector.",
} as const;
