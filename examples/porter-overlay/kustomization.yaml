# Porter with another manager image, a second network from Multus, and more memory.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- ../../dist/cluster
images:
- name: ghcr.io/getporter/porter-operator-manager
  newName: registry.example.com/porter/porter-operator-manager
patches:
- patch: |
    apiVersion: apps/v1
    kind: Deployment
    metadata:
      name: porter-operator-controller-manager
      namespace: porter-operator-system
    spec:
      template:
        metadata:
          annotations:
            k8s.v1.cni.cncf.io/networks: storage-net
        spec:
          containers:
          - name: manager
            resources:
              requests: {cpu: 200m, memory: 512Mi}
              limits: {memory: 2Gi}
