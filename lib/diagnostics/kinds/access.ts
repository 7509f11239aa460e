/** Warnings about RBAC, scope and watched namespaces. */
export const ACCESS = {
  'grant-dropped':
    "A namespaced install uses Roles, and a Role cannot give access to cluster-scoped resources such as nodes, or to URLs such as /metrics. Those rules are left out, so the operator is forbidden if it makes such a request. Set 'keepClusterRules' to keep them in a small ClusterRole. Accept the warning if the operator does not make those requests in your setup.",
  'grant-widened':
    "With 'scope: cluster', the RoleBindings of an operator that was written for one namespace become ClusterRoleBindings. Their rules, which may include reading Secrets, then apply in every namespace. Accept the warning once you have read those rules.",
  'cluster-role-kept':
    "With 'keepClusterRules', a bundle's clusterPermissions stay in a ClusterRole, as they do under OLM. They may cover namespaced resources such as Secrets, which the operator can then access in every namespace. To confine it, remove 'keepClusterRules' and add a ClusterRole with only what it needs. Accept the warning if you trust the operator with that access.",
  'cluster-role-renamed':
    "The operator may create bindings, and the source has a ClusterRole that nothing binds, so the operator's code may refer to that role by name. A namespaced install renames the role or turns it into a Role, and such bindings would then grant nothing. Have a cluster administrator apply the original ClusterRole once, or accept the warning if the operator does not use it.",
  'resource-scope-unknown':
    'A rule names a resource that neither Kubernetes nor a CRD in the source defines, so opsynth cannot tell whether it is namespaced. It puts the rule in a Role, which gives no access to a cluster-scoped resource. Add the CRD to the source if the resource is cluster-scoped, and accept the warning if it is namespaced.',
  'aggregation-lost':
    "A namespaced install turns ClusterRoles into Roles, and Kubernetes aggregates only ClusterRoles. The source's own roles are folded in, but the cluster's admin, edit and view roles do not gain these rules, and roles that are installed later add none. Bind the Role to whoever needs it, or accept the warning if nobody does.",
  'empty-role-dropped':
    'A ClusterRole has no rules and nothing binds it, so a namespaced install has nothing to make a Role from and leaves it out. Accept the warning unless something outside the source fills or binds that role.',
  'install-mode-unsupported':
    "The bundle lists the install modes that its authors support, and 'scope' and 'watch.namespaces' ask for another. OLM would refuse this install, and the operator may ignore the setting or be forbidden. Choose a supported mode, or accept the warning once you have tested this one.",
  'shared-object-one-owner':
    'An APIService, or a CRD with a conversion webhook, exists once in a cluster and points at one Service. With several namespaced installs, the one that was applied last serves all of them, and removing it breaks the others. Accept the warning if there is one install, or if one install owns the object and outlives the rest.',
  'policy-not-narrowed':
    "An admission policy binding is cluster-scoped, and a namespaced install does not change what it matches. It therefore acts on every namespace, and all installs overwrite the same object. Narrow its 'matchResources' with a patch, or accept the warning if that reach is intended.",
  'watched-without-access':
    "The operator is told to watch a namespace in which no RoleBinding gives it any access, so its requests there will be forbidden. This usually means that opsynth did not recognise the source's own watch setting. Name it with 'watch.env' or 'watch.arg', or add a RoleBinding. Accept the warning if the access is granted elsewhere. This stops the build.",
  'binding-not-watched':
    "The source has a RoleBinding in a namespace that it watched, and 'watch.namespaces' does not list that namespace. The binding is kept, so the operator has access that it does not need. Leave it out with 'exclude', or accept the warning if the operator still uses that namespace.",
  'watch-exceeds-access':
    "The operator's watch setting is empty, which means every namespace, but only RoleBindings give it access to its own resources. Its lists across the cluster will be forbidden, and it will reconcile nothing. Set 'scope' to cluster or namespaced, so that the setting and the access agree. This stops the build, unless a RoleBinding refers to a ClusterRole, which you may be meant to bind across the cluster yourself.",
  'watch-setting-unknown':
    "Changing the scope needs the variable or flag that tells the operator which namespaces to watch, and the source shows none that opsynth knows. A namespaced operator that still lists across the cluster is forbidden, and a cluster-wide one may go on watching one namespace. Name the setting with 'watch.env' or 'watch.arg', or use 'watch.proxy' if there is none.",
  'webhook-not-narrowed':
    'A namespaced install limits its webhooks with a namespaceSelector, which Kubernetes does not apply to cluster-scoped objects. The webhook of every install is called for those objects, and one that is down can block them for the whole cluster. Remove those rules with a patch, or accept the warning if every install is kept running.',
  'webhook-sees-nothing':
    "The webhook's own namespaceSelector excludes every namespace that this install watches, usually because it skips the operator's own namespace. It is therefore never called, and nothing is validated or defaulted. Set 'watch.namespaces' to the namespaces that it should guard. This stops the build when no webhook of the configuration can ever be called.",
  'webhook-renamed':
    "A namespaced install adds its namespace to the name of each webhook configuration, so that installs do not collide. This operator seems to write its own caBundle into the configuration, which fails unless it knows the new name and may update it. Let cert-manager supply the certificate, or pass the name and set 'keepClusterRules'. Accept the warning once one of those is done. It stops the build unless 'keepClusterRules' or 'certificates: none' is set.",
  'proxy-misses-deployment':
    "The watch proxy is added only to the operator's main Deployment. Another Deployment may watch resources too, and with only Roles its lists across the cluster are forbidden. Give it a watch setting of its own under 'deployments', or accept the warning if it lists only within its namespace.",
  'proxy-cluster-kinds':
    'The watch proxy confines lists of namespaced resources to one namespace, but it cannot divide cluster-scoped ones. Every install sees and reconciles all objects of those kinds. Accept the warning if there is one install, or if only one of them manages those kinds.',
  'token-not-mounted':
    "A workload from cdk8s-plus runs as an account that is bound to a role, but its pods get no token, since cdk8s-plus turns that off by default. They cannot call the API server. Set 'automountServiceAccountToken: true' on the workload. Accept this if it never calls the API server.",
} as const;
