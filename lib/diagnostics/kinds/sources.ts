/** Warnings about reading sources: files, bundles, catalogs, charts and the lock. */
export const SOURCES = {
  'document-skipped':
    'A YAML or JSON document in a source folder has no kind, so it is not a Kubernetes object and is not in the output. If it is meant to be applied, give it an apiVersion and a kind. Accept the warning for other files that live beside the manifests, such as a values file.',
  'folder-skipped':
    'A subfolder of the source was not read. It holds a bundle or a Helm chart, which cannot be read as plain manifests, or it lies inside the manifests folder of a bundle, where OLM would not read it either. List it as a source of its own to include it, or accept the warning if it is not part of the operator.',
  'source-is-bundle-input':
    "The source holds Deployments and a ClusterServiceVersion that installs nothing. That is what operator-sdk's config/manifests gives: input for making a bundle, with sample resources that would be created if it were applied, so this always stops the build. Use config/default as the source, and name the ClusterServiceVersion and the samples under 'outputs.olm'.",
  'bundle-no-install-mode':
    "The bundle's ClusterServiceVersion marks no install mode as supported, so OLM would refuse to install it. opsynth sets the operator to watch only its own namespace. Set 'scope' or 'watch.namespaces' if it should watch others.",
  'bundle-dependency':
    'The bundle needs another operator or API, which OLM would install along with it. The output holds only this operator, which may fail to start without the other. Install the dependency first, and then accept the warning.',
  'bundle-crd-missing':
    'The ClusterServiceVersion says that the operator owns a CRD, but the bundle has no file for it. The operator will probably fail when it watches that resource. Add the CRD as a further source, or accept the warning if the CRD is installed in another way.',
  'bundle-uses-olm':
    "The operator asks for access to OLM's own resources, such as OperatorConditions, which a cluster without OLM does not have. Most operators start without them, but some exit. Try it on a test cluster, and accept the warning if it runs.",
  'bundle-field-dropped':
    "An object of the bundle has a field that its kind does not have, usually because it is indented wrongly. OLM drops such a field without a word, so the operator has always run without it, and server-side apply would refuse it. Accept the warning to get what OLM installs, or add the field in its right place with 'patches'.",
  'bundle-object-repeated':
    "Two files of the bundle define one object differently, usually because an old file was left behind. OLM creates the object and then updates it, so one replaces the other; opsynth keeps the one whose file sorts last. Accept the warning if that is the right one, or correct it with 'patches'.",
  'bundle-metadata-broken':
    "A file in the bundle's metadata folder is not valid YAML. OLM ignores such a file, and so does opsynth. It usually lists the operator's dependencies, so read it, install what it names, and accept the warning.",
  'catalog-entry-repeated':
    'A channel or a bundle is defined twice in the catalog, often because an old copy of a file was left in the folder. Both definitions are used, so upgrade edges that were removed can come back. Delete the copy, or list it in .indexignore.',
  'catalog-version-invalid':
    'A bundle in the catalog has no semantic version in its olm.package property, so it is never chosen. Correct the catalog if it is yours. Otherwise accept the warning, unless that bundle is the one that you need.',
  'catalog-deprecated':
    'The catalog marks the chosen package, channel or bundle as deprecated, and the warning quotes its reason. It still installs, but may get no more fixes. Move to what the message suggests, or accept the warning until you can.',
  'catalog-constraint':
    'The bundle has an olm.constraint, a condition that OLM checks against the cluster and the catalog before it installs. opsynth does not evaluate these. Check the condition yourself, and then accept the warning.',
  'catalog-channel-unknown':
    'One of the channels that the source names is not in the package, so only the others were searched. Correct its spelling, or remove it from the list.',
  'catalog-bundle-unlisted':
    "The chosen bundle is in no channel. Upgrade edges belong to channels, so 'opsynth update' will always find this bundle up to date. List it in a channel, or set 'channel' so that only listed bundles are chosen.",
  'version-mismatch':
    "The catalog or opsynth.lock gives one package and version, but the content that was loaded says another. Either a tag was moved, or the lock was edited by hand; the digest decides what is built. To choose a version, run 'opsynth update --force --to VERSION'.",
  'update-not-reviewed':
    "'opsynth update' moved the lock, but could not load the old version, so it could not show what changes. Run 'opsynth build', and then compare the output with the committed one: 'opsynth review HEAD:dist dist'.",
  'chart-lookup':
    "A template calls 'lookup' to read an object from the cluster. A build has no cluster, so the template finds nothing and renders as it would for a first install. If it is meant to keep a password or a certificate from an earlier install, give that through the chart's values, usually as the name of an existing Secret. Accept the warning if the lookup is only a check, or is turned off by your values.",
  'chart-may-vary':
    "A template uses the time, a random value or the order of a mapping in a way that opsynth cannot test. Two renders gave the same objects, but a later one may not, and 'opsynth build --check' would then report drift. Such a render is never cached. Set the values that the template reads, or accept the warning if your values turn that part off.",
  'chart-schema-skipped':
    "The chart's values.schema.json refers to another schema, which Helm would download at each render. A locked build uses no network, so the values are not checked against this schema, and a wrong value may go unnoticed. Run 'helm lint' with your values when you change them, and accept the warning.",
  'chart-value-unknown':
    "A top-level key of your values is not in the chart's values.yaml, and none of its files mentions it. Helm ignores such a key, so the setting has no effect. It is usually misspelt, or a new version of the chart has renamed it.",
  'chart-api-absent':
    "A template asks whether the cluster has an API, and with that API the chart would give further or other objects, such as a ServiceMonitor. Templates see the APIs of Kubernetes and of the CRDs of every operator in the environment, and this one is not among them. If your cluster has it, list it under the source's 'apiVersions'. If it does not, accept the warning.",
  'chart-upgrade-differs':
    "A template reads .Release.IsUpgrade, .Release.IsInstall or .Release.Revision, and 'helm upgrade' would create or change the objects that the warning names. One output serves both to install and to upgrade, so it is always that of a first install. If a new version needs what is left out, such as a migration Job, add it as a source of its own or with a patch, or run it by hand. Then accept the warning.",
  'chart-variable-closed':
    "Your values hold a ${VARIABLE}, and it ends up in an object where the chart has a '${' or a '$$' of its own, often in a script. Flux substitutes in all of an object or in none of it, so this object is closed to substitution. If the variable is Flux's, write its value in the values of each environment. If it is for the program in the pod, accept the warning.",
  'subchart-version':
    "The charts folder holds another version of a subchart than Chart.lock or Chart.yaml asks for, which Helm would use without a word. For a chart in a folder, opsynth uses the version that is asked for; run 'helm dependency build' so that Helm agrees. A packaged chart is used as it was packed.",
} as const;
