apiVersion: getporter.org/v1
kind: AgentConfig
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
