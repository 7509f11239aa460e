{{- if (index .Values.statefulSets "porter-operator-mongodb").podDisruptionBudget.enabled }}
{{- if and (not (kindIs "invalid" (index .Values.statefulSets "porter-operator-mongodb").podDisruptionBudget.minAvailable)) (not (kindIs "invalid" (index .Values.statefulSets "porter-operator-mongodb").podDisruptionBudget.maxUnavailable)) }}{{ fail "set only one of podDisruptionBudget.minAvailable and podDisruptionBudget.maxUnavailable" }}{{ end }}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: porter-operator-mongodb
  namespace: {{ .Release.Namespace | quote }}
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
spec:
  {{- if not (kindIs "invalid" (index .Values.statefulSets "porter-operator-mongodb").podDisruptionBudget.maxUnavailable) }}
  maxUnavailable: {{ toJson (index .Values.statefulSets "porter-operator-mongodb").podDisruptionBudget.maxUnavailable }}
  {{- else }}
  {{- if kindIs "invalid" (index .Values.statefulSets "porter-operator-mongodb").podDisruptionBudget.minAvailable }}
  maxUnavailable: 1
  {{- end }}
  {{- end }}
  {{- if not (kindIs "invalid" (index .Values.statefulSets "porter-operator-mongodb").podDisruptionBudget.minAvailable) }}
  minAvailable: {{ toJson (index .Values.statefulSets "porter-operator-mongodb").podDisruptionBudget.minAvailable }}
  {{- end }}
  selector:
    matchLabels:
      app.kubernetes.io/name: porter-operator-mongodb
{{- end }}
