/** Reads the schemas that are generated from the types in lib/validated-types.ts. */
import { SCHEMAS } from '../../imports/schemas';
import { at, type Path } from './json';

/** The part of JSON Schema that the generator writes for our types. */
export interface Schema {
  readonly $ref?: string;
  readonly type?: string | readonly string[];
  readonly anyOf?: readonly Schema[];
  readonly enum?: readonly unknown[];
  readonly const?: unknown;
  readonly properties?: Readonly<Record<string, Schema>>;
  readonly additionalProperties?: Schema | boolean;
  readonly required?: readonly string[];
  readonly items?: Schema;
  readonly minimum?: number;
  readonly maximum?: number;
  /** From `@merge`: how a later layer's value joins an earlier one. Without it, mappings merge and the rest is replaced. */
  readonly merge?: 'append' | 'replace' | 'chain';
  /** From `@path`: text here, or in a list here, may name a file or folder. */
  readonly path?: boolean;
}

/** The values that several layers gave for a key with `@merge chain`, which apply in turn. No file can hold one. */
export class Chain<T> extends Array<T> {}

export function schemaNamed(type: string): Schema {
  const schema = SCHEMAS[type];
  if (!schema) throw new Error(`there is no schema for ${type}: export it from lib/validated-types.ts`);
  return schema;
}

/** The alternatives of a schema, each with one type and with the tags that stood on the way to it. */
export function alternativesOf({ $ref, anyOf, ...own }: Schema): Schema[] {
  const inner = $ref ? [schemaNamed(decodeURIComponent($ref.split('/').at(-1)!))] : anyOf;
  if (inner) return inner.flatMap((one) => alternativesOf({ ...one, ...own }));
  return typeof own.type === 'object' ? own.type.map((type) => ({ ...own, type })) : [own];
}

/** The schemas that a value at `path` in a `type` may have. */
export function schemasAt(type: string, path: Path): Schema[] {
  const below = (schema: Schema, step: string | number): Schema[] => {
    const inner =
      typeof step === 'number'
        ? schema.items && { path: schema.path, ...schema.items }
        : (at(schema.properties, step) ?? schema.additionalProperties);
    return inner && typeof inner === 'object' ? alternativesOf(inner) : [];
  };
  return path.reduce((schemas, step) => schemas.flatMap((one) => below(one, step)), alternativesOf(schemaNamed(type)));
}
