# Two generations as two channels of one package. Build this one first.
source: ../../olm-gadget/v1.yaml
outputs:
  olm:
    package: gadget
    channels: [stable-v1]
    imageRepository: example.com/bundles
