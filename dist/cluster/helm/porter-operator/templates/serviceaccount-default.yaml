{{- if (index .Values.statefulSets "porter-operator-mongodb").serviceAccount.create }}
{{- $_ := required "serviceAccount.create needs a serviceAccount.name, since 'default' exists already" (index .Values.statefulSets "porter-operator-mongodb").serviceAccount.name }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ default "default" (index .Values.statefulSets "porter-operator-mongodb").serviceAccount.name | quote }}
  namespace: {{ .Release.Namespace | quote }}
  {{- with include "porter-operator.textMap" (index .Values.statefulSets "porter-operator-mongodb").serviceAccount.annotations }}
  annotations:
    {{- . | nindent 4 }}
  {{- end }}
  labels:
    {{- include "porter-operator.labels" . | nindent 4 }}
{{- end }}
