{{- if .Values.rbac.create }}
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: porter-operator-leader-election-rolebinding
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "porter-operator.labels" . | nindent 4 }}
roleRef:
  kind: Role
  name: porter-operator-leader-election-role
  apiGroup: rbac.authorization.k8s.io
subjects:
- kind: ServiceAccount
  name: {{ default "porter-operator-controller-manager" .Values.serviceAccount.name | quote }}
  namespace: {{ .Release.Namespace | quote }}
{{- end }}
