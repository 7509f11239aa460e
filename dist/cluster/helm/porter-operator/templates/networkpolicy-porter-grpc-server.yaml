apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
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
spec:
  ingress:
  - from:
    - podSelector:
        matchLabels:
          app.kubernetes.io/name: porter-operator
          control-plane: controller-manager
    ports:
    - port: 3001
      protocol: TCP
  - ports:
    - port: 8080
      protocol: TCP
    - port: 8081
      protocol: TCP
    - port: 9092
      protocol: TCP
    - endPort: 3000
      port: 1
      protocol: TCP
    - endPort: 65535
      port: 3002
      protocol: TCP
    - protocol: UDP
  podSelector:
    matchLabels:
      app.kubernetes.io/name: porter-operator
      control-plane: controller-manager
  policyTypes:
  - Ingress
