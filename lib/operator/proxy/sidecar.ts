import { OpsynthError } from '../../manifest/errors';
import type { Transform } from '../rendering';

export const withWatchProxy: Transform = (objects, { scope, options }) => {
  if (scope === 'namespaced' && options.watch?.proxy) throw new OpsynthError('watch.proxy', 'it is not built yet', "use 'watch.env'");
  return objects;
};
