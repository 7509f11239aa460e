# Takes over an install made by upstream's bundle, and keeps using its MongoDB. See docs/porter.md.
# In code, this is: new PorterOperator(chart, 'Porter', { storage: { url: 'mongodb://mongodb.porter-operator-system.svc.cluster.local' } })
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- ../../dist/cluster
patches:
- path: store.yaml
- target:
    name: porter-operator-mongodb
  patch: |
    $patch: delete
    apiVersion: v1
    kind: Any
    metadata:
      name: porter-operator-mongodb
