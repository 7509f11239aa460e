# Porter in another namespace. `relocate` moves the references that kustomize does not know of, such as the store's address.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: platform
resources:
- ../../dist/cluster
transformers:
- ../../dist/cluster/relocate
