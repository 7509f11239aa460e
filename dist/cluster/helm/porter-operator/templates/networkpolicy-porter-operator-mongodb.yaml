apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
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
    app.kubernetes.io/name: porter-operator-mongodb
    app.kubernetes.io/part-of: porter-operator
    {{- include "porter-operator.labels" . | nindent 4 }}
    {{- with include "porter-operator.common" (dict "common" .Values.commonLabels "own" (list "app.kubernetes.io/instance" "app.kubernetes.io/managed-by" "app.kubernetes.io/name" "app.kubernetes.io/part-of" "helm.sh/chart")) }}
    {{- . | nindent 4 }}
    {{- end }}
spec:
  ingress:
  - from:
    - podSelector:
        matchLabels:
          app.kubernetes.io/name: porter-operator
          control-plane: controller-manager
    - podSelector:
        matchExpressions:
        - key: getporter.org/managed
          operator: In
          values:
          - "true"
        - key: getporter.org/jobType
          operator: In
          values:
          - porter-agent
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
