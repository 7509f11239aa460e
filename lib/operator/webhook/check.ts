import { about } from '../../kube/object/about';
import { isWebhookConfiguration } from '../../kube/object/manifest';
import { refusedBy } from '../../kube/ordering/admission';
import { podLabelsOf } from '../../kube/workloads/pods';
import { findManagerWorkload } from '../pipeline/infer';
import type { Check } from '../pipeline/rendering';

/** A `Webhook` on pods that covers the manager's own is asked whether the manager may start. */
export const checkOwnPods: Check = (objects, context) => {
  const manager = context.added?.hooks.length ? findManagerWorkload(objects, context) : undefined;
  if (!manager) return;
  const pod = {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: { ...manager.metadata, labels: podLabelsOf(manager) as Record<string, string> },
  };
  for (const configuration of objects.filter(isWebhookConfiguration)) {
    if (refusedBy([configuration], [pod], objects).length === 0) continue;
    context.warn({
      id: 'webhook-blocks-manager',
      stops: true,
      ...about(configuration),
      cause: "it is called for the manager's own pods, so once none of them runs, no new one can be created",
      remedy: "leave those pods out with 'namespaceSelector' or 'objectSelector', or set 'failurePolicy' to 'Ignore'",
    });
  }
};
