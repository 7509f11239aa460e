/** A chart for the example operator as a maintainer would write it, and the settings that let ours replace it. */
import { loadSource } from '../../../lib/api';
import { toYaml } from '../../../lib/base/yaml/write';
import { isCrd } from '../../../lib/kube/object/manifest';
import { WIDGET } from '../../support/operators';

export const HAND_WRITTEN = {
  'Chart.yaml': 'apiVersion: v2\nname: widget\nversion: 1.3.0\n',
  'values.yaml': 'replicas: 1\nimagePullSecrets: ""\ndashboard: {enabled: false}\nresources: {}\n',
  'crds/widgets.yaml': toYaml(loadSource(WIDGET).objects.find(isCrd)),
  'templates/all.yaml': `
apiVersion: v1
kind: Namespace
metadata: {name: {{ .Release.Namespace }}, labels: {team: a}}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: {{ .Release.Name }}-widget}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: {{ .Release.Name }}-widget}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels: &labels {app.kubernetes.io/name: widget, app.kubernetes.io/instance: {{ .Release.Name }}}
  template:
    metadata: {labels: *labels}
    spec:
      serviceAccountName: {{ .Release.Name }}-widget
      containers: [{name: manager, image: "example.com/widget/manager:1.3.0"}]
`,
};

export const TAKEOVER = {
  names: { 'Deployment/widget-controller': '{fullname}', 'ServiceAccount/widget-controller': '{fullname}' },
  selectors: {
    'Deployment/widget-controller': { 'app.kubernetes.io/name': '{name}', 'app.kubernetes.io/instance': '{release}' },
  },
  keepNamespace: true,
  renamedValues: { replicas: 'replicaCount' },
  ignoredValues: ['dashboard'],
};
