apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: porter-operator-mongodb
  namespace: {{ .Release.Namespace | quote }}
  labels:
    app.kubernetes.io/name: porter-operator-mongodb
    app.kubernetes.io/part-of: porter-operator
    {{- include "porter-operator.labels" . | nindent 4 }}
spec:
  ingress:
  - from:
    - podSelector:
        matchLabels:
          control-plane: controller-manager
    - podSelector:
        matchLabels:
          getporter.org/jobType: porter-agent
          getporter.org/managed: "true"
      {{- if eq .Values.scope "cluster" }}
      namespaceSelector: {}
      {{- end }}
    ports:
    - port: 27017
      protocol: TCP
  podSelector:
    matchLabels:
      app.kubernetes.io/name: porter-operator-mongodb
  policyTypes:
  - Ingress
