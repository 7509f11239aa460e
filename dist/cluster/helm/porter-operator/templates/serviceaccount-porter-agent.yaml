apiVersion: v1
kind: ServiceAccount
metadata:
  name: porter-agent
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "porter-operator.labels" . | nindent 4 }}
