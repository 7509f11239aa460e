import type { IApiResource } from 'cdk8s-plus-28';
import { Construct } from 'constructs';
import { OpsynthError } from '../../base/errors';
import { clone } from '../../base/json';
import { validateAs } from '../../base/validate';
import { isDnsSubdomain, toDnsLabel } from '../../kube/object/names';
import { resourceOf } from '../construct/grants';
import { requireOwner, validateOwned } from '../construct/owner';
import { checkedLater } from '../construct/tokens';
import { Crd } from '../crd/crd';
import { checkPath, type Hook, type WebhookOptions } from './options';

export interface WebhookProps extends WebhookOptions {
  /** What it is called for: a `Crd`, an `ApiResource` of cdk8s-plus, or any group and plural. */
  readonly resources: readonly IApiResource[];
}

/** An admission webhook that the manager serves. The operator gains its Service, certificate, mount and CA injection. */
export class Webhook extends Construct {
  private readonly props: () => WebhookProps;

  constructor(scope: Construct, id: string, props: WebhookProps) {
    super(scope, id);
    this.props = checkedLater(props, this, (resolved) => checkWebhook(resolved, this.node.path));
    validateOwned(this, 'a Webhook');
  }

  /** @internal */
  public hooks(): Hook[] {
    const { type, path, resources, name, apiVersions, operations, failurePolicy, sideEffects, ...rest } = this.props();
    const rules = resources.map((resource) => {
      const { group, plural } = resourceOf(resource, this.node.path);
      return {
        apiGroups: [group],
        apiVersions: apiVersions ?? [Crd.isCrd(resource) ? resource.storageVersion : '*'],
        operations: operations ?? ['CREATE', 'UPDATE'],
        resources: [plural],
      };
    });
    const webhook = clone({
      name: name ?? `${toDnsLabel(this.node.id) || type}.${requireOwner(this, 'a Webhook').name}.webhook`,
      admissionReviewVersions: ['v1'],
      failurePolicy: failurePolicy ?? 'Fail',
      sideEffects: sideEffects ?? 'None',
      rules,
      ...rest,
    });
    return [{ type, path, webhook }];
  }
}

function checkWebhook(props: WebhookProps, place: string): WebhookProps {
  const { resources = [], ...options } = props;
  const { path, name, operations, apiVersions } = validateAs('WebhookOptions', options, {
    placeOf: () => place,
  }) as WebhookOptions;
  checkPath(path, place);
  for (const [key, list] of Object.entries({ resources, operations, apiVersions })) {
    if (list === undefined || (Array.isArray(list) && list.length > 0)) continue;
    throw new OpsynthError(place, `'${key}' lists nothing, so the webhook would never be called`, 'give a list');
  }
  for (const resource of resources) {
    resourceOf(resource, place);
    if (!resource.resourceName) continue;
    const cause = `'resources' has the one object '${resource.resourceName}', but a webhook is called for all of a kind`;
    throw new OpsynthError(place, cause, "give the kind's ApiResource, and narrow it with 'objectSelector'");
  }
  if (name !== undefined && !(isDnsSubdomain(name) && name.split('.').length >= 3)) {
    const remedy = "use a lower-case domain with at least three parts, such as 'check.example.com'";
    throw new OpsynthError(place, `the API server refuses the name '${name}'`, remedy);
  }
  return props;
}
