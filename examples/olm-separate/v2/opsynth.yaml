# The second package joins the catalog of the first, which also checks that the two do not clash.
source: ../../olm-gadget/v2.yaml
outputs:
  olm:
    package: gadget-v2
    imageRepository: example.com/bundles
    previous: ../v1/dist/olm/catalog
