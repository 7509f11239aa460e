{{- if and (eq .Values.scope "cluster") .Values.rbac.create }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: porter-operator-manager-rolebinding
  labels:
    {{- include "porter-operator.labels" . | nindent 4 }}
roleRef:
  kind: ClusterRole
  name: porter-operator-manager-role
  apiGroup: rbac.authorization.k8s.io
subjects:
- kind: ServiceAccount
  name: {{ default "porter-operator-controller-manager" .Values.serviceAccount.name | quote }}
  namespace: {{ .Release.Namespace | quote }}
{{- end }}
