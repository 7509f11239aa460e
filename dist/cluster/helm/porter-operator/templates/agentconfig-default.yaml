apiVersion: getporter.org/v1
kind: AgentConfig
metadata:
  name: default
  namespace: {{ .Release.Namespace | quote }}
  annotations:
    argocd.argoproj.io/sync-options: SkipDryRunOnMissingResource=true
    argocd.argoproj.io/sync-wave: "1"
  labels:
    {{- include "porter-operator.labels" . | nindent 4 }}
spec:
  pluginConfigFile:
    plugins:
      kubernetes:
        version: v1.0.4
    schemaVersion: "1.0.0"
  porterRepository: ghcr.io/getporter/porter-agent
  porterVersion: v1.1.0
  serviceAccount: porter-agent
  ttlSecondsAfterFinished: 2147483647
  volumeSize: 256Mi
