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
  'helm-old-name-remains':
    "'outputs.helm.names' gives an object another name, and a flag, a variable or a config file still has the old one in a form that opsynth does not recognise. If it means that object, the operator will look for one that does not exist. Let the object keep its name, or accept the warning if the text means something else.",
  'helm-part-still-needed':
    "A value of 'outputs.helm.values' turns some objects off, and an object that stays refers to one of them. With that value false, the release would install but not work. List the referring object under the same value, or keep what it needs always on.",
  'helm-value-undeclared':
    "One of your own templates reads a value that the chart's schema does not have. The schema refuses unknown values, so nobody can set it, and the template gets nothing. Declare it in 'outputs.helm.values'.",
} as const;
