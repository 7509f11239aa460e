{{- if .Values.serviceAccount.create }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ default "porter-operator-controller-manager" .Values.serviceAccount.name | quote }}
  namespace: {{ .Release.Namespace | quote }}
  {{- if or .Values.serviceAccount.annotations .Values.commonAnnotations }}
  annotations:
    {{- with include "porter-operator.textMap" .Values.serviceAccount.annotations }}
    {{- . | nindent 4 }}
    {{- end }}
    {{- with include "porter-operator.common" (dict "common" .Values.commonAnnotations "own" (list) "extra" .Values.serviceAccount.annotations) }}
    {{- . | nindent 4 }}
    {{- end }}
  {{- end }}
  labels:
    {{- include "porter-operator.labels" . | nindent 4 }}
    {{- with include "porter-operator.common" (dict "common" .Values.commonLabels "own" (list "app.kubernetes.io/instance" "app.kubernetes.io/managed-by" "helm.sh/chart")) }}
    {{- . | nindent 4 }}
    {{- end }}
{{- end }}
