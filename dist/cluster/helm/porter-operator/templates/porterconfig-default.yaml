apiVersion: getporter.org/v1
kind: PorterConfig
metadata:
  name: default
  namespace: {{ .Release.Namespace | quote }}
  annotations:
    argocd.argoproj.io/sync-options: SkipDryRunOnMissingResource=true
    argocd.argoproj.io/sync-wave: "1"
  labels:
    {{- include "porter-operator.labels" . | nindent 4 }}
spec:
  default-secrets-plugin: kubernetes.secrets
  default-storage: in-cluster-mongodb
  storage:
  - name: in-cluster-mongodb
    config:
      url: "mongodb://porter-operator-mongodb.{{ .Release.Namespace }}.svc:27017"
    plugin: mongodb
