apiVersion: v1
kind: ConfigMap
metadata:
  name: porter-grpc-server
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "porter-operator.labels" . | nindent 4 }}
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
