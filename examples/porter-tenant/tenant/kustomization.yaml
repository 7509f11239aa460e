# What anyone with the 'admin' role in team-a applies, after ../admin. Both need the same namespace and prefix.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: team-a
namePrefix: team-a-
labels:
- pairs: {team: team-a}
  includeTemplates: true
resources:
- ../dist/split/tenant
transformers:
- ../dist/split/tenant/relocate
