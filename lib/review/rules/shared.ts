/** The rules that both `opsynth review` and `opsynth verify` have. */
export const SHARED_RULES = {
  'resource-refused': [
    'breaking',
    'The resource cannot be created, restored or edited in that field. Change it before you apply the CRD.',
    'A custom resource does not meet its new CRD, or its version or kind is not served any more. It is milder where the old CRD refused it too.',
  ],
  'resource-field-lost': [
    'breaking',
    'The API server drops the value, and strict validation refuses the resource. Move or remove the field.',
    'A custom resource sets a field that its new CRD does not keep.',
  ],
  'lease-missing': [
    'breaking',
    'Grant get, create and update on leases in its namespace, or turn leader election off.',
    'A flag or a variable turns leader election on, and the account may not use a Lease. It is risky where the account may lock something else.',
  ],
  'probe-port-missing': [
    'breaking',
    'Point the probe at the port that the program listens on.',
    "A probe names a port that its container lacks, so the pod is never ready. It is risky where the probe's number differs from the program's flag, or is not declared any more.",
  ],
  'monitor-port-missing': [
    'risky',
    'No metrics arrive, and alerts on them stay silent. Make the monitor and its target agree.',
    'A ServiceMonitor or a PodMonitor names a port that what it selects does not have, or stops selecting anything.',
  ],
  'webhook-cut-off': [
    'risky',
    "Allow traffic to the webhook's port from any address, unless your cluster has a policy that does.",
    "The install's NetworkPolicies do not let the API server reach a new webhook's pod.",
  ],
  'not-checked': [
    'risky',
    'It may still fail in a real cluster. Name the CRDs that it needs with --with, or try it where the operator runs.',
    "An object could not be judged in full. Neither command reads what SOPS has encrypted, or runs a conversion webhook. The review cannot run a CEL rule or a format either: that is risky where the CRD changes, and info where only the resource does. `opsynth verify` cannot judge a kind whose CRD it lacks, a prerequisite or an old version that its server refuses, a claim that grows without its StorageClass, a Service that depends on the cluster's network ranges, pods that wait for a PriorityClass that the operator may make, or a manager that has no watch setting and may watch only its own namespace.",
  ],
} as const;
