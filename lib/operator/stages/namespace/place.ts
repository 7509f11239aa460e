import type { Transform } from '../../rendering';
import { moveNamespace } from './move';

/** Takes the objects of each input from the namespace that they were written for to that of the install. */
export const withNamespaceMoved: Transform = (objects, { inputs, namespace: to, resources, warn }) => {
  const present = new Set(objects);
  return inputs.flatMap(({ objects: all, move }) => {
    const own = all.filter((object) => present.has(object));
    return move ? moveNamespace(own, { ...move, to, resources, warn }) : own;
  });
};
