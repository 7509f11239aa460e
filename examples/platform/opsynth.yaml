# Two operators in three environments. Build it with 'opsynth build -c examples/platform/opsynth.yaml'.
defaults:
  labels: {team: platform}
operators:
  widget:
    source: ../widget/install.yaml
    accept:
      - {rule: crd-needed, reason: cert-manager is part of every cluster here.}
  # It holds a Widget, which widget's webhook checks, so it is installed after widget.
  dashboard:
    source: ./dashboard.yaml
environments:
  dev: {}
  prod:
    operators:
      widget:
        deployments:
          widget-controller: {replicas: 2}
  airgap:
    defaults:
      images: {registry: mirror.example.com}
    operators:
      dashboard: {enabled: false}
gitops:
  flux: {sourceRef: {kind: GitRepository, name: platform}, path: dist}
  argocd: {repoURL: https://git.example.com/platform.git, path: dist}
