{{- if .Values.serviceAccount.create }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ default "porter-operator-controller-manager" .Values.serviceAccount.name | quote }}
  namespace: {{ .Release.Namespace | quote }}
  {{- with include "porter-operator.textMap" .Values.serviceAccount.annotations }}
  annotations:
    {{- . | nindent 4 }}
  {{- end }}
  labels:
    {{- include "porter-operator.labels" . | nindent 4 }}
{{- end }}
