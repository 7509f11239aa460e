apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: porter-grpc-server
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "porter-operator.labels" . | nindent 4 }}
spec:
  ingress:
  - from:
    - podSelector:
        matchLabels:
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
      control-plane: controller-manager
  policyTypes:
  - Ingress
