apiVersion: getporter.org/v1
kind: PorterConfig
metadata:
  name: default
  namespace: {{ .Release.Namespace | quote }}
  annotations:
    argocd.argoproj.io/sync-options: SkipDryRunOnMissingResource=true
    argocd.argoproj.io/sync-wave: "1"
    {{- with include "porter-operator.common" (dict "common" .Values.commonAnnotations "own" (list "argocd.argoproj.io/sync-options" "argocd.argoproj.io/sync-wave")) }}
    {{- . | nindent 4 }}
    {{- end }}
  labels:
    {{- include "porter-operator.labels" . | nindent 4 }}
    {{- with include "porter-operator.common" (dict "common" .Values.commonLabels "own" (list "app.kubernetes.io/instance" "app.kubernetes.io/managed-by" "helm.sh/chart")) }}
    {{- . | nindent 4 }}
    {{- end }}
spec:
  default-secrets-plugin: kubernetes.secrets
  default-storage: in-cluster-mongodb
  storage:
  - name: in-cluster-mongodb
    config:
      url: "mongodb://porter-operator-mongodb.{{ .Release.Namespace }}.svc:27017"
    plugin: mongodb
