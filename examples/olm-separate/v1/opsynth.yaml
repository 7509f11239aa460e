# Two generations as two packages of one catalog. Build this one first.
source: ../../olm-gadget/v1.yaml
outputs:
  olm:
    package: gadget
    imageRepository: example.com/bundles
