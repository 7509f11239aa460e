/** What may be stored. An object that would make the API server call some address never is. */
import { ensureList, ensureObject } from '../../base/json';
import {
  edited,
  groupKindOf,
  groupOf,
  isCrd,
  isKind,
  isWebhookConfiguration,
  type Manifest,
} from '../../kube/object/manifest';
import { convertsByWebhook } from '../../kube/schema/crds';
import { ROOT_USER } from './control-plane';

const ENDPOINTS = ['/Endpoints', 'discovery.k8s.io/EndpointSlice'];

export function isAdmissionPolicy(object: Manifest): boolean {
  return groupOf(object) === 'admissionregistration.k8s.io' && object.kind.endsWith('AdmissionPolicy');
}

/** The object itself, a copy to store in its place, or undefined for one that is only dry-run. */
export function harmlessForm(object: Manifest): Manifest | undefined {
  if (isWebhookConfiguration(object) || isKind(object, 'APIService') || ENDPOINTS.includes(groupKindOf(object))) {
    return undefined;
  }
  if (isCrd(object) && convertsByWebhook(object)) {
    return edited(object, (copy) => (ensureObject(copy, 'spec').conversion = { strategy: 'None' }));
  }
  // A policy judges what is verified, and not what is done to set the scene.
  if (isAdmissionPolicy(object)) {
    const condition = { name: 'opsynth-verify', expression: `request.userInfo.username != '${ROOT_USER}'` };
    return edited(object, (copy) => ensureList(ensureObject(copy, 'spec'), 'matchConditions').push(condition));
  }
  return object;
}
