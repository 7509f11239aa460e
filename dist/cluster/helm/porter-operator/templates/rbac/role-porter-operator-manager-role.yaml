{{- if and (eq .Values.scope "namespaced") .Values.rbac.create }}
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: porter-operator-manager-role
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "porter-operator.labels" . | nindent 4 }}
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
{{- end }}
