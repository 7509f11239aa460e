{{- if (index .Values.statefulSets "porter-operator-mongodb").serviceAccount.create }}
{{- $_ := required "serviceAccount.create needs a serviceAccount.name, since 'default' exists already" (index .Values.statefulSets "porter-operator-mongodb").serviceAccount.name }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ default "default" (index .Values.statefulSets "porter-operator-mongodb").serviceAccount.name | quote }}
  namespace: {{ .Release.Namespace | quote }}
  {{- if or ((index .Values.statefulSets "porter-operator-mongodb").serviceAccount.annotations) .Values.commonAnnotations }}
  annotations:
    {{- with include "porter-operator.textMap" (index .Values.statefulSets "porter-operator-mongodb").serviceAccount.annotations }}
    {{- . | nindent 4 }}
    {{- end }}
    {{- with include "porter-operator.common" (dict "common" .Values.commonAnnotations "own" (list) "extra" (index .Values.statefulSets "porter-operator-mongodb").serviceAccount.annotations) }}
    {{- . | nindent 4 }}
    {{- end }}
  {{- end }}
  labels:
    {{- include "porter-operator.labels" . | nindent 4 }}
    {{- with include "porter-operator.common" (dict "common" .Values.commonLabels "own" (list "app.kubernetes.io/instance" "app.kubernetes.io/managed-by" "helm.sh/chart")) }}
    {{- . | nindent 4 }}
    {{- end }}
{{- end }}
