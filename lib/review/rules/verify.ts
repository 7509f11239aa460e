/** The rules of `opsynth verify`, worst first. They are part of RULES, so that waivers and `explain` know them. */
export const VERIFY_RULES = {
  'apply-refused': [
    'breaking',
    'The install fails at this object. Correct it in the source, or with a patch.',
    'Server-side apply with strict validation refuses the object, or this version of Kubernetes does not serve its `apiVersion`.',
  ],
  'crd-not-established': [
    'breaking',
    'No resource of its kind can be made. Give it names that no other CRD of its group has.',
    'The CRD is stored but not served, because another CRD has one of its names.',
  ],
  'update-refused': [
    'breaking',
    'The upgrade stops at this object, though a new install works. Keep the old value, or migrate or delete the object first.',
    'The API server refuses the update, as it does when an immutable field changes or a stored version is removed. It is risky for a hook, which Helm, Argo CD and Flux replace.',
  ],
  'pod-not-admitted': [
    'breaking',
    'The workload is accepted and never gets a pod. Change the pod, or install what it needs first and name that with --with.',
    'Pod Security, a quota or a limit range refuses the pods, or their ServiceAccount, PriorityClass or RuntimeClass is missing.',
  ],
  'manager-forbidden': [
    'breaking',
    "The operator cannot start its controller. Grant the access, or set 'scope' and 'watch' to where it has it.",
    'No Deployment, StatefulSet or DaemonSet of the install may list and watch one of its kinds, in the namespaces that its watch setting names, or else across the cluster. It is reported where a workload has part of what a controller needs for that kind, or where no kind can be watched at all.',
  ],
  'tenant-refused': [
    'breaking',
    'Build the output again, or move the object to split/admin.k8s.yaml.',
    'After split/admin.k8s.yaml is applied, a user with only `admin` in the namespace cannot apply this object of split/tenant.k8s.yaml.',
  ],

  'field-drifts': [
    'risky',
    'The cluster never equals the file, so a GitOps tool may report drift for good. Write what the server stores.',
    'The API server drops or rewrites a value, as it stores `2000m` as `2`.',
  ],

  'kind-unwatched': [
    'info',
    'If the operator has a controller for this kind, it cannot start. If another program has, there is nothing to do.',
    "No workload may watch one of the operator's kinds, though the operator watches others. Many operators define kinds for programs that they start later, with accounts of their own.",
  ],
  'server-warning': ['info', 'The API server accepts the object, and shows this warning to whoever applies it.'],
} as const;
