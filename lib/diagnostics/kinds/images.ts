/** Warnings about images. */
export const IMAGES = {
  'image-not-mirrored':
    "'images.registry' is set, but this field still seems to name an image or a registry elsewhere. opsynth changes only what is clearly an image, so it leaves scripts, Secrets, schema defaults, tags that a variable fills in, and settings that hold only a registry. If the operator pulls from there, it will fail in a cluster that can reach only the mirror, so change the field with a patch. Accept the warning if nothing is pulled from there. It stops the build for a 'ko://' image, which no registry serves.",
  'image-not-pinned':
    "'images.pin' is set, but this image's name and tag stand in separate settings, which the operator joins. A digest in the wrong place would make an image that cannot be pulled, so none is added. The image changes if its tag is moved. Set a digest yourself if the operator has a setting for one, and otherwise accept the warning.",
  'images-not-locked':
    "'opsynth images' had to look up a version or a digest that opsynth.lock does not hold. It does not write the lock, so a later build may choose other images than those that you copy now. Run 'opsynth build' first, and list the images after it.",
  'images-not-listed':
    "Each line of 'opsynth images' is an image and its copy in the mirror, so that the lines can be given to a program that copies. These images have no mirror, or are in it already, and so have no line. The JSON format lists every image.",
  'images-merged':
    "A mirror that is one address takes the place of each image's host. Two registries have an image with the same path and tag, so one copy would overwrite the other, and a container would run the wrong program. This stops the build. Give 'images.registry' a mapping with a path for each host, or accept this if the two are the same image.",
} as const;
