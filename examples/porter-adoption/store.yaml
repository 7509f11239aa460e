# The agents read the PorterConfig, and the server reads the ConfigMap: change both together.
apiVersion: getporter.org/v1
kind: PorterConfig
metadata:
  name: default
  namespace: porter-operator-system
spec:
  storage:
  - name: in-cluster-mongodb
    plugin: mongodb
    config:
      url: mongodb://mongodb.porter-operator-system.svc.cluster.local
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: porter-grpc-server
  namespace: porter-operator-system
data:
  config.yaml: |
    default-secrets-plugin: kubernetes.secrets
    default-storage: in-cluster-mongodb
    storage:
    - name: in-cluster-mongodb
      plugin: mongodb
      config:
        url: mongodb://mongodb.porter-operator-system.svc.cluster.local
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: porter-operator-controller-manager
  namespace: porter-operator-system
spec:
  template:
    metadata:
      annotations:
        # The server sees a new config.yaml only in a new pod, so change this with it.
        checksum/grpc-server-config: adopted-1
