/** What Helm does differently from `kubectl apply`, for the objects that it matters to. */
import { objectAt } from '../../base/json';
import { listed } from '../../base/words';
import type { Warn } from '../../diagnostics/warning';
import { about, aboutNamed } from '../../kube/object/about';
import { groupOf, isKind, isWebhookConfiguration, type Manifest } from '../../kube/object/manifest';
import { refusedBy } from '../../kube/ordering/admission';
import { isBuiltInGroup } from '../../kube/schema/resources';
import type { Rendering } from '../../operator/pipeline/rendering';
import { stopsForEncrypted } from '../encrypted';
import type { Guide } from './guides';

/** Labels that only describe, and annotations that keep a deployer from deleting the Namespace. */
const INERT =
  /^(app\.kubernetes\.io\/|control-plane$|kubernetes\.io\/metadata\.name$)|\b(helm\.sh|argoproj\.io|fluxcd\.io)\//;

/** What the source puts on its Namespace that may matter, such as a Pod Security level. */
export function namespaceMarksOf({ objects, namespace }: Rendering): Guide['namespaceMarks'] {
  const own = objects.find((object) => isKind(object, 'Namespace') && object.metadata.name === namespace);
  const marks = (field: string): string[] =>
    Object.entries(objectAt(own, 'metadata', field) ?? {})
      .filter(([key]) => !INERT.test(key))
      .map(([key, value]) => `${key}=${String(value)}`)
      .sort();
  return { label: marks('labels'), annotate: marks('annotations') };
}

/** Helm may apply custom resources just after the webhooks that guard them, while no pod answers those yet. */
export function refusedAtFirst({ objects }: Rendering): Manifest[] {
  const custom = objects.filter((object) => !isBuiltInGroup(groupOf(object)));
  return refusedBy(objects.filter(isWebhookConfiguration), custom, objects);
}

export function warnOfHelm(base: Rendering, warn: Warn): void {
  for (const stop of stopsForEncrypted(base.objects, 'Helm')) warn(stop);
  for (const object of refusedAtFirst(base)) {
    warn({
      id: 'helm-webhook-blocks-install',
      ...about(object),
      cause:
        "a webhook in the same chart refuses this object until the operator runs, so the first 'helm install' can fail",
      remedy: isKind(object, 'Certificate', 'Issuer')
        ? "the operator may need it to start, so exempt it with a patch to the webhook's 'objectSelector'"
        : "run 'helm upgrade --install' again once the operator is ready, or take it out of the source",
      stops: true,
    });
  }
  const marks = Object.values(namespaceMarksOf(base))
    .flat()
    .map((mark) => mark.split('=')[0]!);
  if (marks.length > 0) {
    const cause = `a chart does not hold its own Namespace, so Helm will not set ${listed(marks)} on it`;
    warn({
      id: 'helm-namespace-metadata',
      ...aboutNamed('Namespace', base.namespace),
      cause,
      remedy: "after installing, run the kubectl command that the chart's README gives",
    });
  }
}
