# Porter for a development cluster: its own namespace, prefix and label, and a smaller store.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: porter-dev
namePrefix: dev-
labels:
- pairs: {environment: dev}
  includeSelectors: true
resources:
- ../../dist/cluster
patches:
- target: {kind: StatefulSet, name: porter-operator-mongodb}
  patch: |
    - {op: replace, path: /spec/volumeClaimTemplates/0/spec/resources/requests/storage, value: 1Gi}
transformers:
- ../../dist/cluster/relocate
