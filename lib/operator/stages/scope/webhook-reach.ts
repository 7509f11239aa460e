/** Makes admission webhooks see the namespaces that their operator watches, and no others. */
import { ensureObject, objectAt, objectsAt, stringsAt, unique, type JsonObject } from '../../../base/json';
import { listed } from '../../../base/words';
import { about } from '../../../kube/object/about';
import { clientConfigsOf, edited, isWebhookConfiguration, type Manifest } from '../../../kube/object/manifest';
import { NAMESPACE_LABEL } from '../../../kube/object/names';
import type { Context, Transform } from '../../pipeline/rendering';
import { hasInjectedCa } from '../certificates';
import { followRenames, installName, sharedName } from './install-names';

function isReach({ key, operator }: JsonObject): boolean {
  return key === NAMESPACE_LABEL && operator === 'In';
}

function changeWebhooks(
  objects: readonly Manifest[],
  rename: (name: string) => string,
  change: (webhook: JsonObject) => void,
): readonly Manifest[] {
  const renamed = new Map<string, string>();
  const changed = objects.map((object) => {
    if (!isWebhookConfiguration(object)) return object;
    renamed.set(object.metadata.name, rename(object.metadata.name));
    return edited(object, (copy) => {
      copy.metadata.name = rename(object.metadata.name);
      objectsAt(copy, 'webhooks').forEach(change);
    });
  });
  return followRenames(changed, renamed, /WebhookConfiguration$/);
}

export const narrowWebhooks: Transform = (objects, context) => {
  const { sourceScope, bundle, options, watchNamespaces } = context;
  // Where OLM chooses the scope, the names are OLM's.
  const keepsNames = bundle !== undefined && options.scope === undefined;
  for (const configuration of objects.filter(isWebhookConfiguration)) warnOfLimits(configuration, context);
  return changeWebhooks(
    objects,
    (name) => (keepsNames ? name : installName(name, context)),
    (webhook) => {
      const selector = ensureObject(webhook, 'namespaceSelector');
      // In a namespaced source, such an expression is the reach that it had. Elsewhere it is a further condition.
      const others = objectsAt(selector, 'matchExpressions').filter(
        (expression) => sourceScope === 'cluster' || !isReach(expression),
      );
      selector.matchExpressions = [...others, { key: NAMESPACE_LABEL, operator: 'In', values: [...watchNamespaces] }];
    },
  );
};

export const widenWebhooks: Transform = (objects, context) =>
  changeWebhooks(
    objects,
    (name) => sharedName(name, context),
    (webhook) => {
      const selector = objectAt(webhook, 'namespaceSelector');
      if (!selector) return;
      const labels = objectAt(selector, 'matchLabels') ?? {};
      if (labels[NAMESPACE_LABEL] === context.namespace) delete labels[NAMESPACE_LABEL];
      const others = objectsAt(selector, 'matchExpressions').filter((expression) => !isReach(expression));
      if (others.length > 0) selector.matchExpressions = others;
      else delete selector.matchExpressions;
      if (others.length === 0 && Object.keys(labels).length === 0) delete webhook.namespaceSelector;
    },
  );

function warnOfLimits(configuration: Manifest, context: Context): void {
  const { resources, warn, bundle } = context;
  const place = about(configuration);
  const clusterScoped = objectsAt(configuration, 'webhooks')
    .flatMap((webhook) => objectsAt(webhook, 'rules'))
    .filter(({ scope }) => scope !== 'Namespaced')
    .flatMap((rule) =>
      stringsAt(rule, 'apiGroups').flatMap((group) =>
        stringsAt(rule, 'resources').filter(
          (name) => name !== 'namespaces' && (group === '*' || resources.named(group, name)?.namespaced === false),
        ),
      ),
    );
  if (clusterScoped.length > 0) {
    warn({
      id: 'webhook-not-narrowed',
      ...place,
      cause: `a namespaceSelector does not apply to cluster-scoped objects (${listed(unique(clusterScoped), 4)}), so the webhook of every install is called for them`,
      remedy: 'keep every install running, or remove those rules with a patch',
    });
  }
  const webhooks = objectsAt(configuration, 'webhooks');
  const blind = webhooks.filter((webhook) => {
    const excluded = objectsAt(webhook, 'namespaceSelector', 'matchExpressions')
      .filter(({ key, operator }) => key === NAMESPACE_LABEL && operator === 'NotIn')
      .flatMap((expression) => stringsAt(expression, 'values'));
    return context.watchNamespaces.every((namespace) => excluded.includes(namespace));
  });
  if (blind.length > 0) {
    warn({
      id: 'webhook-sees-nothing',
      stops: blind.length === webhooks.length && clusterScoped.length === 0,
      ...place,
      cause: `its namespaceSelector excludes ${listed(context.watchNamespaces)} and no other namespace is watched, so the webhook is never called`,
      remedy: "set 'watch.namespaces' to the namespaces that it should guard",
    });
  }
  if (
    !bundle &&
    !hasInjectedCa(configuration) &&
    clientConfigsOf(configuration).some((config) => config.service && !config.caBundle)
  ) {
    warn({
      id: 'webhook-renamed',
      stops: !context.keepClusterRules && context.options.certificates !== 'none',
      ...place,
      cause: `this configuration is renamed to '${installName(configuration.metadata.name, context)}', but the operator seems to write its own caBundle into it, which needs that name and a ClusterRole`,
      remedy:
        "set 'certificates: cert-manager' and turn off the operator's own certificates, or pass it the name with 'podTemplate' and set 'keepClusterRules'",
    });
  }
}
