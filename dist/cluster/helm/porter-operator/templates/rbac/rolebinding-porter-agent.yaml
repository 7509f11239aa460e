{{- if .Values.rbac.create }}
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: porter-agent
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "porter-operator.labels" . | nindent 4 }}
roleRef:
  {{- if eq .Values.scope "cluster" }}
  kind: ClusterRole
  {{- else }}
  kind: Role
  {{- end }}
  name: porter-operator-agent-role
  apiGroup: rbac.authorization.k8s.io
subjects:
- kind: ServiceAccount
  name: porter-agent
  namespace: {{ .Release.Namespace | quote }}
{{- end }}
