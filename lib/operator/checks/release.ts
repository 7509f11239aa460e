import { atOption } from '../../base/errors';
import { formatImage } from '../../kube/images/image-reference';
import { imagesOf } from '../../kube/images/images';
import type { ImageSite } from '../../kube/images/site';
import { about } from '../../kube/object/about';
import { podSpecOf } from '../../kube/workloads/pods';
import { pinKeyOf } from '../pipeline/digests';
import { findManagerWorkload, mainImageOf } from '../pipeline/infer';
import type { Check } from '../pipeline/rendering';

/** In any spelling, and in a mirror too. In a setting, the bare word may mean anything. */
function isPlaceholder({ image, certainty }: ImageSite): boolean {
  return /\/library\/controller:latest$/.test(pinKeyOf(image)) && (certainty === 'certain' || image.tag !== undefined);
}

/** What is easy to forget at a release: the manager's image, which is set apart from the version. */
export const checkRelease: Check = (objects, context) => {
  const { options, bundle, warn } = context;
  const workload = findManagerWorkload(objects, context);
  const image = mainImageOf(workload);
  const version = options.version?.replace(/^v/, '');
  const release = (text = ''): string | undefined => /^v?(\d+\.\d+\.\d+)/.exec(text)?.[1];
  if (bundle && version !== undefined && version !== bundle.version.replace(/^v/, '')) {
    const cause = `the output is labelled ${version}, but it still installs the bundle ${bundle.name}`;
    warn({
      id: 'version-only-relabels',
      ...atOption('version'),
      cause,
      remedy: "to install another release, change 'source'",
    });
  }
  for (const object of objects.filter((one) => podSpecOf(one) && imagesOf(one).some(isPlaceholder))) {
    warn({
      id: 'image-placeholder',
      ...about(object),
      cause: "its image is kubebuilder's placeholder, controller:latest",
      remedy: "set it with 'images: {replace: {controller: IMAGE}}'",
      stops: true,
    });
  }
  if (!workload || !image) return;
  const [ours = '', its = ''] = [release(version), release(image.tag)];
  // An image whose major version is far off, such as a database's, is numbered by another project.
  if (!bundle && ours !== its && Math.abs(parseInt(ours) - parseInt(its)) <= 1) {
    const remedy = `set it with 'images: {replace: {${formatImage({ host: image.host, path: image.path })}: IMAGE}}'`;
    const cause = `the version is ${version}, and the manager's image has the tag ${image.tag}`;
    warn({
      id: 'image-tag-differs',
      ...about(workload),
      cause,
      remedy: `if this release has an image of its own, ${remedy}`,
    });
  }
};
