import { stringAt } from '../../base/json';
import type { Manifest } from '../object/manifest';

/** The Kubernetes release that stopped serving an API version, or one kind in it. */
const REMOVED_IN: Readonly<Record<string, string>> = {
  'apps/v1beta1': '1.16',
  'apps/v1beta2': '1.16',
  'extensions/v1beta1': '1.22',
  'admissionregistration.k8s.io/v1beta1 MutatingWebhookConfiguration': '1.22',
  'admissionregistration.k8s.io/v1beta1 ValidatingWebhookConfiguration': '1.22',
  'apiextensions.k8s.io/v1beta1': '1.22',
  'apiregistration.k8s.io/v1beta1': '1.22',
  'networking.k8s.io/v1beta1 Ingress': '1.22',
  'rbac.authorization.k8s.io/v1beta1': '1.22',
  'rbac.authorization.k8s.io/v1alpha1': '1.22',
  'scheduling.k8s.io/v1beta1': '1.22',
  'storage.k8s.io/v1beta1 StorageClass': '1.22',
  'storage.k8s.io/v1beta1 CSIDriver': '1.22',
  'batch/v1beta1': '1.25',
  'policy/v1beta1': '1.25',
  'autoscaling/v2beta1': '1.25',
  'autoscaling/v2beta2': '1.26',
  'flowcontrol.apiserver.k8s.io/v1beta1': '1.26',
  'flowcontrol.apiserver.k8s.io/v1beta2': '1.29',
  'flowcontrol.apiserver.k8s.io/v1beta3': '1.32',
};

export function removedIn({ apiVersion, kind }: Manifest): string | undefined {
  return stringAt(REMOVED_IN, apiVersion) ?? stringAt(REMOVED_IN, `${apiVersion} ${kind}`);
}
