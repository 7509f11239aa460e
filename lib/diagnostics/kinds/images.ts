/** Warnings about images. */
export const IMAGES = {
  'image-not-mirrored':
    "'images.registry' is set, but this field still seems to name an image or a registry elsewhere. opsynth changes only what is clearly an image, so it leaves scripts, Secrets, schema defaults, tags that a variable fills in, and settings that hold only a registry. If the operator pulls from there, it will fail in a cluster that can reach only the mirror, so change the field with a patch. Accept the warning if nothing is pulled from there.",
} as const;
