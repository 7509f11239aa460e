apiVersion: v1
kind: Service
metadata:
  name: porter-operator-mongodb
  namespace: {{ .Release.Namespace | quote }}
  labels:
    app.kubernetes.io/name: porter-operator-mongodb
    app.kubernetes.io/part-of: porter-operator
    {{- include "porter-operator.labels" . | nindent 4 }}
spec:
  ports:
  - name: mongodb
    port: 27017
    protocol: TCP
    targetPort: 27017
  selector:
    app.kubernetes.io/name: porter-operator-mongodb
