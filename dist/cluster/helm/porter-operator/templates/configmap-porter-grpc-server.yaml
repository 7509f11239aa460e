apiVersion: v1
kind: ConfigMap
metadata:
  name: porter-grpc-server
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
data:
  config.yaml: |
    {
      "default-secrets-plugin": "kubernetes.secrets",
      "default-storage": "in-cluster-mongodb",
      "storage": [
        {
          "config": {
            "url": "mongodb://porter-operator-mongodb.{{ .Release.Namespace }}.svc:27017"
          },
          "name": "in-cluster-mongodb",
          "plugin": "mongodb"
        }
      ]
    }
