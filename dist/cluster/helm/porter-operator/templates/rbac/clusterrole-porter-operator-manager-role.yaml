{{- if and (eq .Values.scope "cluster") .Values.rbac.create }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: porter-operator-manager-role
  {{- if .Values.commonAnnotations }}
  annotations:
    {{- with include "porter-operator.common" (dict "common" .Values.commonAnnotations "own" (list)) }}
    {{- . | nindent 4 }}
    {{- end }}
  {{- end }}
  labels:
    {{- include "porter-operator.labels" . | nindent 4 }}
    {{- with include "porter-operator.common" (dict "common" .Values.commonLabels "own" (list "app.kubernetes.io/instance" "app.kubernetes.io/managed-by" "helm.sh/chart")) }}
    {{- . | nindent 4 }}
    {{- end }}
rules:
- apiGroups:
  - getporter.org
  resources:
  - agentactions
  - agentconfigs
  - credentialsets
  - installationoutputs
  - installations
  - parametersets
  verbs:
  - get
  - list
  - watch
  - create
  - update
  - patch
  - delete
- apiGroups:
  - getporter.org
  resources:
  - agentactions/status
  - agentconfigs/status
  - credentialsets/status
  - installationoutputs/status
  - installations/status
  - parametersets/status
  verbs:
  - get
  - update
  - patch
- apiGroups:
  - getporter.org
  resources:
  - agentactions/finalizers
  - agentconfigs/finalizers
  - credentialsets/finalizers
  - installationoutputs/finalizers
  - installations/finalizers
  - parametersets/finalizers
  verbs:
  - update
  - patch
- apiGroups:
  - getporter.org
  resources:
  - porterconfigs
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - batch
  resources:
  - jobs
  verbs:
  - get
  - list
  - watch
  - create
  - update
  - patch
  - delete
- apiGroups:
  - ""
  resources:
  - persistentvolumeclaims
  - secrets
  verbs:
  - get
  - list
  - watch
  - create
  - update
  - patch
  - delete
- apiGroups:
  - ""
  resources:
  - serviceaccounts
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - ""
  resources:
  - events
  verbs:
  - create
  - patch
- apiGroups:
  - ""
  resources:
  - persistentvolumes
  verbs:
  - get
  - list
  - watch
  - update
  - patch
{{- end }}
