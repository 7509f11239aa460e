/** Warnings about OLM bundles and catalogs that opsynth writes. */
export const OLM = {
  'olm-object-outside-bundle':
    "An OLM bundle can hold only certain kinds of object, in one namespace. It also cannot hold what OLM's validator refuses, an annotated ServiceAccount, a binding to a ClusterRole whose rules are not in the source, or an APIService whose kinds are not known. A Deployment with a PersistentVolumeClaim stays outside too, unless it is the manager, since OLM would delete it with the operator. So does whatever belongs only to a workload outside the bundle. This object was written to olm/extras.k8s.yaml instead, and OLM does not install, upgrade or remove it. Apply that file with each release. Accept the warning once your install instructions say so.",
  'olm-fixed-namespace':
    "Whoever installs a bundle chooses its namespace, but this field has the namespace's name as text, and OLM does not rewrite it. The operator may not work in any other namespace. Accept the warning if your users install into the suggested namespace, or let the operator read its namespace from an environment variable.",
  'olm-manager-not-deployment':
    "A ClusterServiceVersion can run only Deployments, and this operator's manager is another kind of workload. OLM reports a successful install although nothing runs. Make the manager a Deployment, or apply olm/extras.k8s.yaml with each release. It stops a build.",
  'olm-operator-group-ignored':
    "The bundle supports an install mode that watches chosen namespaces, but opsynth does not know how to pass them to the manager. The operator would watch the same namespaces whatever its OperatorGroup says. Name the manager with 'primaryDeployment', and its setting with 'watch.env' or 'watch.arg'.",
  'olm-install-mode-unsupported':
    "The source bundle claims install modes that watch chosen namespaces, but its pods never read the annotation in which OLM passes them. The new bundle does not claim those modes. Set 'watch.env' or 'watch.arg' if the manager has such a setting, or list the modes in 'outputs.olm.installModes' to claim them anyway.",
  'olm-deployment-annotations-dropped':
    "A ClusterServiceVersion holds a Deployment's labels and spec, but not its annotations. Tools that read them, such as a config reloader, do not see them in an OLM install. Accept the warning if nothing depends on them.",
  'olm-crd-preserves-unknown-fields':
    "OLM's validator refuses a CRD with preserveUnknownFields, which is the default of apiextensions.k8s.io/v1beta1. opsynth could not say the same in the schema, because the schema may not be structural. Convert the CRD to apiextensions.k8s.io/v1 in the source. It stops a build.",
  'olm-conversion-server-missing':
    'The CRD has a conversion webhook that no Deployment of the bundle serves, so OLM does not set it up. Reading its custom resources fails unless the server and its CA certificate come from elsewhere. Accept the warning if they do.',
  'olm-conversion-ca-missing':
    "OLM does not manage this conversion webhook, and nothing writes its CA certificate into the CRDs. The API server then refuses to call it. Set 'certificates: cert-manager', or accept the warning if the operator writes the CA certificate itself. It stops a build unless a pod of the operator may write CRDs.",
  'olm-conversion-outside-bundle':
    "OLM sets up a conversion webhook only when one bundle holds both the CRD and its server, and these CRDs are too large for that. They name the webhook's Service directly, so the operator works only in the namespace that it was built for, with olm/extras.k8s.yaml applied. That file has the server's Certificate, Issuer and admission webhooks. 'certificates' chooses the issuer, which by default is the source's own if that injects its CA into the CRDs, and otherwise cert-manager. Shrink the CRDs to let OLM manage the webhook.",
  'olm-webhook-filter-dropped':
    "A ClusterServiceVersion cannot hold a webhook's namespaceSelector or matchConditions. Under OLM the webhook is called for requests that those would have exempted, and can block them. Set 'outputs.olm.webhooks: extras' to keep the webhook as it is, or accept the warning if the webhook handles those requests. By default such a webhook stays outside the bundle. It is in the bundle with 'webhooks: olm', with 'operatorHub', or when the previous release had its webhooks there.",
  'olm-certificate-key-missing':
    "The Secret in which OLM issues a webhook's certificate has the keys tls.crt and tls.key. This Deployment mounts another key of it, so its pods cannot start. Stop mounting that key, or set 'outputs.olm.webhooks: extras' to keep the source's certificate. By default such a webhook stays outside the bundle. It is in the bundle with 'webhooks: olm', with 'operatorHub', or when the previous release had its webhooks there. It stops a build.",
  'olm-own-certificate':
    "OLM issues a webhook's certificate, mounts it at a fixed path, and names the webhook configurations itself. This operator seems to make its own certificate, or to read it from elsewhere, so calls to its webhooks may fail. Point it at OLM's certificate, or set 'outputs.olm.webhooks: extras'.",
  'olm-service-name-taken':
    'OLM creates a Service named <deployment>-service for webhooks, and the bundle has a Service of that name too. OLM v0 merges the two, but OLM v1 finds the name twice. Rename the Service, or accept the warning if you support only OLM v0.',
  'olm-binding-other-namespace':
    "The binding names a ServiceAccount that has the same name as the operator's, but in another namespace. The operator does not get these permissions. This is often a mistake in the source; accept the warning if the other account is meant.",
  'olm-aggregated-role-fixed':
    'A ClusterServiceVersion grants a fixed list of rules, so the operator gets only the rules that the source itself aggregates into this ClusterRole. Rules that other ClusterRoles add later do not reach it. Add those roles to the source, or bind the ClusterRole to the account outside OLM.',
  'olm-resource-scope-unknown':
    'The operator has permissions on resources whose CRDs are not in the source, and opsynth takes them to be namespaced. If one is cluster-scoped, the operator cannot use it when it watches chosen namespaces. Add that CRD to the source, or support only AllNamespaces. Accept the warning if all are namespaced.',
  'olm-listing-invalid':
    "The source's ClusterServiceVersion has an entry that OLM's validators refuse, such as an unknown category or a maintainer with no email address. The bundle is written without it. Give a valid value under 'outputs.olm', or accept the warning.",
  'olm-example-dropped':
    "Examples in the source's alm-examples annotation were left out, because they are not JSON or are of an API that the bundle does not own. A console does not offer them. Give your own in 'outputs.olm.examples', or accept the warning.",
  'olm-version-unknown':
    "A bundle needs a version above 0.0.0, and the source gives none, so the bundle has the version 0.0.1. OLM upgrades only to a new version. Set 'version' before you publish. 'opsynth push' refuses such a bundle, even if the warning is accepted.",
  'olm-repository-unset':
    "A catalog names each bundle's image, and no repository for those images is set. The bundles are written, but olm/catalog and olm/install are not. Set 'outputs.olm.imageRepository', or accept the warning if another tool makes your catalog.",
  'olm-no-previous-release':
    "The catalog in 'outputs.olm.previous' has no release of this package, so no existing install upgrades to this one. That is expected for a first release. Otherwise the path or the package's name is wrong.",
  'olm-v1-unsupported':
    "OLM v1 does not install bundles that own APIServices, depend on other packages, or do not watch all namespaces, and it needs a channel whose name is a DNS subdomain. It also shortens the name of its certificate's Secret to 63 characters, so a pod cannot mount a longer one by name. olm/install/v1.k8s.yaml is not written. Accept the warning if your users have OLM v0, or use the YAML or the chart.",
  'olm-size-near-limit':
    "A bundle, an InstallPlan or one object takes more than 85% of the size that Kubernetes can store. It installs today, but a later release may not. 'opsynth build --verbose' and olm/README.md show the sizes, and 'crds.descriptions: false' saves the most.",
  'olm-apis-not-listed':
    "OLM repeats a bundle's list of APIs in every step of its InstallPlan, which would be too large to store. The catalog therefore lists no APIs for this release, and other operators can depend on it only by package. Publish the catalog as written: 'opm render' would add the list again.",
  'olm-crd-moved':
    "'outputs.olm.moveCrds' let a CRD move to another package than the one that owned it in the previous release. OLM has to hand it over during the upgrade. Try that upgrade on a test cluster, and remove the key after this release.",
  'olm-shards-without-previous':
    "The CRDs are too large for one bundle, so they are divided among several packages. A CRD that changes its package between releases changes its owner, which can block the upgrade. With 'outputs.olm.previous' set, each stays where it was released. Accept the warning only for a first release.",
  'olm-base-field-dropped':
    "The ClusterServiceVersion in 'outputs.olm.baseCsv' has a field that the bundle lacks or gives another value, because opsynth derives it from the source or OLM does not know it. Set the option that the warning names, or delete the field from the base. Accept the warning if another tool still needs the field.",
  'olm-base-object-dropped':
    "The kustomization or folder in 'outputs.olm.baseCsv' holds an object that the operator's source does not. operator-sdk would put it in the bundle, but opsynth takes only the ClusterServiceVersion and the samples from there. Add the object to 'source', or accept the warning if it was left out on purpose.",
  'olm-base-crd-missing':
    "The ClusterServiceVersion in 'outputs.olm.baseCsv' says that the operator owns a CRD, but the source does not hold that CRD in that version. The bundle would install an operator without its API. Usually config/crd is missing from the kustomization that 'source' names. It stops a build when a whole CRD is missing, and not for a version.",
  'olm-channel-without-upgrade':
    "The release is only in new channels and replaces nothing, so no existing install can upgrade to it, even after its Subscription changes channel. Add it to the channel that users follow, or set 'outputs.olm.replaces'. Accept the warning if this is meant for new installs only.",
  'olm-install-mode-lost':
    'An earlier release supports an install mode that this one does not, and this one upgrades it. Where an OperatorGroup asks for that mode, the new ClusterServiceVersion fails with UnsupportedOperatorGroup and the upgrade stays stuck. Keep the mode, or release into a new channel and tell users how to move. It stops a build.',
  'olm-operator-group-exists':
    'OLM or OpenShift puts an OperatorGroup in this namespace, and a second one would make every operator there fail. olm/install/v0.k8s.yaml therefore has none. The install waits for ever if the namespace has no OperatorGroup after all, and fails if that asks for an install mode which the bundle lacks.',
  'olm-previous-images-assumed':
    "'outputs.olm.previous' names folders of bundles, which do not say where their images are. The catalog names each as <imageRepository>/<package>-bundle:v<version>. Upgrades to the new release work without them, but installing an earlier release needs its image there. 'opsynth push' uploads those that are missing.",
  'operatorhub-field-missing':
    "OperatorHub's pipeline accepts a bundle without these fields, but warns of each, and the operator's page lacks them. Set them under 'outputs.olm', or in the base ClusterServiceVersion.",
  'operatorhub-no-previous':
    "OperatorHub refuses a new version that leaves an earlier one in its channel with no upgrade. opsynth finds the version to replace in 'outputs.olm.previous', which is not set. Accept the warning for a first release, or where the operator's ci.yaml has 'updateGraph: semver-mode'.",
  'operatorhub-versions-widened':
    "OperatorHub builds a catalog for each version of OpenShift, and each must hold the release that a bundle replaces. A bundle with no com.redhat.openshift.versions is for all of them. Accept the warning where the operator's ci.yaml has 'fbc.enabled', since the pipeline then skips this rule.",
  'operatorhub-object-missing':
    'OperatorHub publishes the bundle alone, and this object cannot be in a bundle. Its users do not get olm/extras.k8s.yaml. Accept the warning if the operator works without the object, or if its description tells users to create it.',
  'olm-prerelease-in-final-channel':
    "--release gives a prerelease, and the project's channels include one that has only final releases. Clusters with automatic approval would upgrade to it. Name its channel with --channel, which may also be that one. It stops a build.",
  'olm-upgrade-breaks':
    "The release upgrades one in 'outputs.olm.previous', and changes something that its users have. It stops a build when the API server would refuse the upgrade, as for a changed selector, a changed scope or the removal of a CRD's stored version, and when a CRD is removed. A narrower schema, or the removal of a version that was only served, fails only for those who use it, and does not stop a build. A published upgrade cannot be taken back.",
  'olm-upgrade-not-reviewed':
    "The release upgrades one whose objects are not known: the previous catalog has no outline of it, and its bundle could not be pulled from the catalog's registry. Nothing has checked that the upgrade can work. Run 'opsynth review' on the two bundles. The catalog that is written now has the outline for the next release.",
} as const;
