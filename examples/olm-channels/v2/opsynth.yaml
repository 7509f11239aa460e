# A new channel starts with no edge, so no user of stable-v1 is upgraded into it.
source: ../../olm-gadget/v2.yaml
outputs:
  olm:
    package: gadget
    channels: [stable-v2]
    defaultChannel: stable-v2
    imageRepository: example.com/bundles
    previous: ../v1/dist/olm/catalog
