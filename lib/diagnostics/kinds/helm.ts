/** Warnings about the Helm chart. */
export const HELM = {
  'helm-version-unknown':
    "A chart's version must be three numbers, and the operator's version is missing or has another form. The chart has the version 0.0.0, so Helm cannot tell its releases apart. Set 'version', or 'outputs.helm.version'. 'opsynth push' refuses such a chart, even if the warning is accepted.",
  'helm-scope-unavailable':
    "A chart lets its user choose between the scopes 'cluster' and 'namespaced', but one of them could not be built for this operator. The chart refuses that value. Fix the cause that the warning gives, or accept the warning if your users need only the other scope.",
  'helm-value-derived-from-namespace':
    "Your code derives a value from the namespace's name, such as a hash of it. The chart learns its namespace only when it is installed and cannot repeat that computation, so the value is wrong in the chart. Use the name unchanged, alone or as part of a longer text. It stops a build.",
  'helm-webhook-blocks-install':
    "The chart holds both this object and a webhook that must approve it. During the first install no pod answers that webhook yet, so the install can fail. Run the same command again once the operator is ready, or exempt the object with the webhook's objectSelector. It stops a build.",
  'helm-namespace-metadata':
    "The source puts labels or annotations on the operator's Namespace, such as a Pod Security level. A chart does not hold its own Namespace, so Helm does not set them. The chart's README and install notes give the kubectl command that does; accept the warning if that is enough.",
  'helm-old-name-remains':
    "'outputs.helm.names' gives an object another name, and a flag, a variable or a config file still has the old one in a form that opsynth does not recognise. If it means that object, the operator will look for one that does not exist. Let the object keep its name, or accept the warning if the text means something else.",
  'helm-part-still-needed':
    "A value of 'outputs.helm.values' turns some objects off, and an object that stays refers to one of them. With that value false, the release would install but not work. List the referring object under the same value, or keep what it needs always on. It stops a build.",
  'helm-value-undeclared':
    "One of your own templates reads a value that the chart's schema does not have. The schema refuses unknown values, so nobody can set it, and the template gets nothing. Declare it in 'outputs.helm.values'.",
  'helm-scope-broken':
    "A chart lets its user choose the scope, and a build in this other scope has a warning that stops it, or that says that the operator may not run. The chart's default is not affected. Fix the cause (building with 'keepClusterRules' keeps the permissions that a Role cannot give), or withdraw the scope by listing the others in the schema of 'outputs.helm.values.scope'. Accept the warning if you have seen the operator work in that scope.",
  'helm-file-missing':
    "One of your own templates reads a file through .Files, and the chart does not hold it, so Helm would render empty text. opsynth copies the files whose path or pattern stands in quotes, from the folder that holds your templates' folder. It copies nothing from crds/ or charts/, and a pattern must name a folder. It stops a build, unless the name is computed and other files were copied.",
  'helm-crd-moves':
    'The CRDs are in several charts, and each stays in the chart that has it in the output folder. Either a chart has outgrown what Helm can store, or a release is built into a folder that has no earlier charts. A CRD that changes its chart changes its Helm release, so users must upgrade with --take-ownership and with crds.keep on.',
} as const;
