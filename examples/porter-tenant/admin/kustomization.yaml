# What a cluster administrator applies for the tenant team-a: the CRDs, the Namespace, and the rights that its admin lacks.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: team-a
# This keeps the names of cluster-scoped objects apart from those of other tenants.
namePrefix: team-a-
resources:
- ../dist/split/admin
transformers:
- ../dist/split/admin/relocate
