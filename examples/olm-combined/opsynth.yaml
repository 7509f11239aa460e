# Two generations in one bundle: both Deployments, all their CRDs, and each webhook wired to its own Deployment.
name: gadget
version: 2.0.0
source: [../olm-gadget/v1.yaml, ../olm-gadget/v2.yaml]
primaryDeployment: gadget-v2
outputs:
  olm:
    imageRepository: example.com/bundles
