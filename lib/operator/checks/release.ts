import { atOption } from '../../base/errors';
import { formatImage } from '../../kube/images/image-reference';
import { about } from '../../kube/object/about';
import { findManagerWorkload, mainImageOf } from '../pipeline/infer';
import type { Check } from '../pipeline/rendering';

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
  if (!workload || !image) return;
  const remedy = `set it with 'images: {replace: {${formatImage({ host: image.host, path: image.path })}: IMAGE}}'`;
  if (formatImage(image) === 'controller:latest') {
    warn({
      id: 'image-placeholder',
      ...about(workload),
      cause: "its image is kubebuilder's placeholder, controller:latest",
      remedy,
    });
  } else if (!bundle && release(version) && release(image.tag) && release(version) !== release(image.tag)) {
    const cause = `the version is ${version}, and the manager's image has the tag ${image.tag}`;
    warn({
      id: 'image-tag-differs',
      ...about(workload),
      cause,
      remedy: `if this release has an image of its own, ${remedy}`,
    });
  }
};
