/** The place of a problem with an object. */
import { formatObjectName, type Place } from '../../base/errors';
import { formatPath, type Path } from '../../base/json';
import type { Manifest } from './manifest';

/** The object, or one of its fields: `warn({ id, ...about(object, path), cause, remedy })`. */
export function about({ kind, metadata }: Pick<Manifest, 'kind' | 'metadata'>, path?: Path): Place {
  const { name, namespace } = metadata;
  const object = namespace ? { kind, namespace, name } : { kind, name };
  const place = formatObjectName(object);
  return path ? { place: `${place} ${formatPath(path)}`, object, path: [...path] } : { place, object };
}

/** An object that has no namespace, where only its kind and name are at hand. */
export function aboutNamed(kind: string, name: string): Place {
  return about({ kind, metadata: { name } });
}
