/** The rules of `opsynth review` alone, worst first: each with its severity, what to do, and what it means, for `opsynth explain`. */
export const REVIEW_RULES = {
  'stop-added': [
    'breaking',
    "The build writes nothing until you fix it, or list it under 'accept'.",
    'The build of a project gives a stop that it did not give before the change.',
  ],
  'crd-removed': [
    'breaking',
    'Deleting a CRD deletes every object of its kind. Migrate or back them up first, or keep the CRD.',
    'A CRD is removed. A tool that prunes deletes it, and the API server then deletes every object of its kind. It is risky where annotations keep the CRD from being pruned, as those that a build adds do. A source is judged by its own annotations, since it may be applied without opsynth.',
  ],
  'data-removed': [
    'breaking',
    'Deleting it deletes what it holds. Move the data first, or keep the object.',
    'A Namespace, a PersistentVolumeClaim or a PersistentVolume is removed, or a StatefulSet whose retention policy deletes its claims. It is milder where annotations keep the object from being pruned.',
  ],
  'data-left-behind': [
    'breaking',
    'The data stays on a volume that no pod uses. Copy it over, or keep the old names.',
    'No pod uses a claim that one did. The claim is not mounted any more, or its StatefulSet is removed or renamed, so that a new one starts on empty volumes.',
  ],
  'version-removed': [
    'breaking',
    'Move clients and stored objects to another version first, and check status.storedVersions.',
    'A CRD version that was served or stored is removed or not served any more, or an APIService is removed. Clients of that version fail, and the API server refuses to drop a stored version.',
  ],
  'scope-changed': [
    'breaking',
    'The API server refuses this. Back up the objects, delete the CRD, and create them again.',
    'A CRD changes between Namespaced and Cluster, which cannot be done in place.',
  ],
  'immutable-field': [
    'breaking',
    'The API server refuses this update. Keep the old value, or delete the object before applying.',
    "A field changes that cannot be updated: a selector, a `roleRef`, a Job's template, a StatefulSet's claim templates, a Secret's type, a claim that shrinks, a field that a CRD fixes with `self == oldSelf`, and others. Spelling out a default is no change.",
  ],
  'defaulted-field': [
    'breaking',
    'Server-side apply is refused. First patch the live object to the new type, with rollingUpdate set to null.',
    'A Deployment changes to `Recreate`, or a StatefulSet to `OnDelete`. The `rollingUpdate` that the API server filled in stays on the live object under server-side apply, which Flux and Helm 4 use, and the new type forbids it.',
  ],
  'reference-broken': [
    'breaking',
    'Restore what it refers to, or check that something else supplies it.',
    "A reference that held is broken. A pod's ServiceAccount, ConfigMap, Secret, key or certificate is gone, so the pod does not start; or a webhook's Service, port, pods or certificate is, so every request that it covers fails.",
  ],
  'traffic-blocked': [
    'breaking',
    'Add a NetworkPolicy that allows this traffic, unless your cluster has one.',
    "NetworkPolicies newly cut a pod that has RBAC bindings off from the API server, or the API server off from a webhook's pod. This takes effect only where the network plugin enforces policies.",
  ],
  'enum-narrowed': [
    'breaking',
    'Other values are refused. Change the resources that use one first.',
    'A CRD field gets an enum, or its enum loses a value. A resource that holds such a value cannot be created again or have that field changed.',
  ],
  'field-required': [
    'breaking',
    'Resources without the field are refused. Set it in each of them first.',
    'A CRD field is newly required and has no default, or a required field loses its default.',
  ],
  'type-changed': [
    'breaking',
    'Values of the old type are refused. Rewrite the resources that set the field.',
    'A CRD field gets a narrower or different type, or is not `nullable` any more. The API server then drops a null, which `opsynth verify` takes for no value and does not report.',
  ],
  'field-removed': [
    'breaking',
    'The API server drops these values. Take them out of your resources first.',
    'A CRD field is removed from the schema. The API server prunes it from stored resources, and strict validation refuses a manifest that sets it.',
  ],
  'bound-tightened': [
    'breaking',
    'Values outside the new limit are refused. Check your resources against it.',
    'A CRD field gets a tighter minimum, maximum, length, count or `multipleOf`, or a list starts to refuse repeated items. A bound that every value already meets is not reported so.',
  ],

  downgrade: [
    'risky',
    'Check that this is meant, and that the older program can read what the newer one stored.',
    'An image, a chart or a bundle goes to an older version.',
  ],
  'major-version': ['risky', 'Read its upgrade notes.', 'An image, a chart or a bundle goes to a later major version.'],
  'image-unpinned': [
    'risky',
    'Each node may run another release, with no change in git. Name a version.',
    'An image goes from a version or a digest to `latest`, to no tag, or to a tag such as `main`.',
  ],
  'workload-added': [
    'risky',
    'Check what it does, and that the cluster does not run it already.',
    'A workload is new, and is no old one renamed; or an object is that installs an operator, such as a Subscription.',
  ],
  'scope-narrowed': [
    'risky',
    'Resources in the other namespaces are no longer reconciled, and those with a finalizer cannot be deleted. Move them first.',
    'A manager watches fewer namespaces, by its watch setting or by its access to its own kinds.',
  ],
  'warning-added': [
    'risky',
    'Read the warning. opsynth explain describes the id in its brackets.',
    'The change brings a new warning, which no `accept` entry of its project covers.',
  ],
  'own-access-lost': [
    'risky',
    'The operator may stop reconciling. Check the release notes, or grant the access again.',
    "A workload's ServiceAccount loses access that a controller needs: to read, watch or write a kind whose CRD is still shipped, to write its status, or to hold a leader election lease. This is harmless only if the program has stopped doing that.",
  ],
  'resource-removed': [
    'risky',
    'Its operator deletes what it made for it. Back that up first, or keep the resource.',
    'A custom resource is removed. Once it is pruned, its operator or the garbage collector deletes what it owns, which may be a database and its volumes. Well-known kinds that are only settings, such as a ServiceMonitor, are not reported so. A Flux Kustomization or an Argo CD Application is, if its removal deletes what it applied.',
  ],
  'data-moved': [
    'risky',
    'Annotate it against pruning first, and move it in a later change.',
    'A CRD, a Namespace, a claim or a custom resource goes from one folder of a cluster to another, and nothing keeps the controller of the first from pruning it.',
  ],
  'change-not-applied': [
    'risky',
    "Apply it by hand, or let the controller upgrade it, as with a HelmRelease's upgrade.crds: CreateReplace.",
    "An object changes that its controller creates and never upgrades, such as a CRD in a chart's crds/ folder. The rest of the review takes the old version to stay.",
  ],
  'object-recreated': [
    'risky',
    'Check that you can do without it for a moment.',
    'A field changes that cannot be updated, and the controller is set to delete such an object and create it again.',
  ],
  'prerequisite-added': [
    'risky',
    'Install or create it first.',
    "The objects newly need something that is not among them: another project's CRDs, such as cert-manager's, a controller that an annotation asks for, or a Secret, ConfigMap, class or issuer that an object refers to.",
  ],
  'service-unreachable': [
    'risky',
    'Check that the Service still reaches its pods, on a port that they listen on.',
    "A Service that reached pods of the install now selects none, or forwards to a port that they do not declare, or its pods do not mount a webhook's certificate any more. A pod may listen on a port that it does not declare, so this is not certain to fail.",
  ],
  'traffic-restricted': [
    'risky',
    'Check that the pod does not need this traffic, or add a NetworkPolicy that allows it.',
    'NetworkPolicies newly cut a pod off from DNS, from a Service that it names, or from the clients of its own Service.',
  ],
  'permission-gained': [
    'risky',
    'Check that the subject needs this access.',
    'A ServiceAccount, user or group may do something that it could not, through any role, binding, aggregation or wildcard. The object of the finding is that subject, or else the ClusterRole whose holders gain: one such as `edit` that a role is aggregated into, or one such as `system:discovery` that the cluster binds itself and a role replaces. Alerts in brackets mark access that leads to more access: `Secrets` (reading or writing them); the verbs `escalate`, `bind` and `impersonate`; `account tokens` (making them); `exec` (running commands in pods); `admission` (editing webhook configurations); `wildcard`; and `Role to ClusterRole` (cluster-wide access that the subject had only in a namespace).',
  ],
  'permission-unknown': [
    'risky',
    'Read that role in your cluster, and check that the subject needs it.',
    'A new binding refers to a role whose rules are not among the objects, or a new aggregation selector matches none of them. Of the roles that every cluster has, opsynth knows the rules of `cluster-admin`, `system:auth-delegator` and `extension-apiserver-authentication-reader`.',
  ],
  'pod-privilege': [
    'risky',
    'Check that the pod needs it, and that your Pod Security level allows it.',
    'A pod gains host namespaces or paths, `privileged`, capabilities, root or another ServiceAccount, or drops some hardening; or a Namespace gets a lower Pod Security level.',
  ],
  'webhook-widened': [
    'risky',
    'Check that it should see these requests, and what fails while it is down.',
    'An admission webhook is new, or has wider rules, selectors or conditions, or a new URL. Any change to an admission policy is reported so too.',
  ],
  'webhook-stricter': [
    'risky',
    'Requests fail while the webhook is down. Check its replicas and what it matches.',
    "A webhook's `failurePolicy` goes from `Ignore` to `Fail`.",
  ],
  'registry-added': [
    'risky',
    'Check that you trust the registry and that your nodes can pull from it.',
    'An image comes from a registry that was not used before, whether a container, a variable, a flag or a setting names it.',
  ],
  'port-exposed': [
    'risky',
    'Check who can reach it, and that it asks for credentials.',
    'A Service, container or host port is new, a Service has a wider type or source range, or an Ingress or route has a new address.',
  ],
  'network-policy-loosened': [
    'risky',
    'Check that this traffic should be allowed.',
    "A namespace's NetworkPolicies, taken together, allow traffic that they did not, or stop isolating some pods.",
  ],
  'default-changed': [
    'risky',
    'Resources that omit the field change meaning. Set it where the old behaviour matters.',
    "A CRD field's default is added, changed or removed. Defaults also apply to stored resources when they are read.",
  ],
  'api-changed': [
    'risky',
    'Check that clients and stored objects are ready for it.',
    'A CRD has another storage version or conversion strategy, changes its subresources, drops a version that was not served, or newly requires a field that has a default.',
  ],
  'versions-disagree': [
    'risky',
    'Nothing converts between these versions. Use only one, or add a conversion webhook.',
    'Two served versions of a CRD newly differ, and no webhook converts between them, so a resource that is written in one may lose fields or be invalid in the other. Each version is compared with its five next ones.',
  ],
  'schema-unjudged': [
    'risky',
    'opsynth cannot judge this. Try your resources with opsynth verify --resources.',
    'A schema changes in a way that may or may not refuse resources: a pattern, a CEL rule, a format, `oneOf` and the like.',
  ],
  'schema-widened': [
    'risky',
    'No resource is refused, but clients may meet values that they do not expect, and OLM v1 blocks the upgrade.',
    'A CRD field gets a wider type or becomes `nullable`, or loses its enum, its pattern or a CEL rule.',
  ],

  'setting-changed': [
    'info',
    'Read the release notes.',
    "A container's flag or variable, a key of a ConfigMap or of a file in one, or a field of a configuration resource has another value.",
  ],
  'image-added': [
    'info',
    'Mirror it first if your cluster cannot reach its registry.',
    'An object names an image that none named before, in a new workload, variable, flag or setting.',
  ],
  'hook-replaced': [
    'info',
    'Helm, Argo CD and Flux replace it. With kubectl, delete the old one before applying.',
    "A Job or Pod changes that is a hook and has Flux's `force: enabled`, as a chart's hooks do.",
  ],
  'image-changed': [
    'info',
    'Read the release notes.',
    'A container, or a variable that names an image, has another image.',
  ],
  'resources-changed': ['info', 'Check your quotas and node sizes.', "A container's requests or limits change."],
  'object-removed': [
    'info',
    'Delete it from the cluster if your tool does not prune.',
    'An object is removed, and no other rule finds that data goes with it.',
  ],
  'object-moved': [
    'info',
    'Nothing to do.',
    'An object goes from one folder of a cluster to another. Unless it is kept from pruning, it may be deleted and created again.',
  ],
  'object-added': ['info', 'Nothing to do.', 'An object is new. Other rules report what it permits, exposes or needs.'],
  'permission-lost': [
    'info',
    'Check that nothing of yours relied on it.',
    'A subject may not do something that it could. It is risky where a subject that stays loses a wildcard.',
  ],
  'field-changed': [
    'info',
    'Check that the change is expected.',
    'A field changes, and no other rule explains it. The finding has the old and the new value.',
  ],
  'version-added': ['info', 'Nothing to do.', 'A CRD has a new version.'],
  'field-added': ['info', 'Nothing to do.', 'A CRD has a new optional field.'],
  'schema-relaxed': [
    'info',
    'Nothing to do.',
    'A CRD field has a new enum value or a looser bound, or is not required any more.',
  ],
  'descriptions-changed': [
    'info',
    'Nothing to do.',
    "Descriptions, titles or examples in a CRD's schemas are edited. They are counted, not shown.",
  ],
  rewritten: ['info', 'Nothing to do.', 'An object is written in another order or spelling, with the same meaning.'],
} as const;
