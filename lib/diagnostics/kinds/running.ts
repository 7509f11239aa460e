/** Warnings about objects that the API server accepts, and that do not work. */
export const RUNNING = {
  'lease-missing':
    "A flag or a variable turns leader election on, and the install gives the pod's account roles, but no access to a Lease or to any other lock. The pod runs, never leads, and reconciles nothing. This stops a build. Accept it if the cluster grants that access in another way.",
  'monitor-port-missing':
    'A ServiceMonitor or a PodMonitor names a port that the Services or pods which it selects do not have, so Prometheus scrapes nothing there. Accept this if the operator makes such a Service itself.',
  'probe-port-missing':
    'A probe names a port that its container does not have, or a number other than the one that a flag tells the program to answer probes on. It stops a build where a readiness or startup probe names a missing port, since that pod is never ready. Accept it if the program does listen on that number.',
  'webhook-cut-off':
    "The install's NetworkPolicies isolate a webhook's pod, and none lets the API server reach its port. Where the network plugin enforces policies, every request that the webhook covers then fails. Accept this if your cluster has a policy that allows that traffic, or enforces none.",
} as const;
