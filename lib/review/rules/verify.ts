/** The rules of `opsynth verify`, worst first. They are part of RULES, so that waivers and `explain` know them. */
export const VERIFY_RULES = {
  'apply-refused': ['breaking', 'The install fails at this object. Correct it in the source, or with a patch.'],
  'crd-not-established': [
    'breaking',
    'No resource of its kind can be made. Give it names that no other CRD of its group has.',
  ],
  'update-refused': [
    'breaking',
    'The upgrade stops at this object, though a new install works. Keep the old value, or migrate or delete the object first.',
  ],
  'pod-not-admitted': [
    'breaking',
    'The workload is accepted and never gets a pod. Change the pod, or install what it needs first and name that with --with.',
  ],
  'manager-forbidden': [
    'breaking',
    "The operator cannot start its controller. Grant the access, or set 'scope' and 'watch' to where it has it.",
  ],
  'tenant-refused': [
    'breaking',
    "A namespace's admin cannot install the tenant half. Build the output again, or move the object to the admin half.",
  ],

  'field-drifts': [
    'risky',
    'The cluster never equals the file, so a GitOps tool may report drift for good. Write what the server stores.',
  ],

  'kind-unwatched': [
    'info',
    'If the operator has a controller for this kind, it cannot start. If another program has, there is nothing to do.',
  ],
  'server-warning': ['info', 'The API server accepts the object, and shows this warning to whoever applies it.'],
} as const;
