apiVersion: v1
kind: Service
metadata:
  name: porter-grpc-service
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "porter-operator.labels" . | nindent 4 }}
spec:
  ports:
  - name: grpc
    appProtocol: grpc
    port: 3001
    protocol: TCP
    targetPort: 3001
  selector:
    control-plane: controller-manager
