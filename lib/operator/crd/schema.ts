/** A builder of structural OpenAPI schemas that also knows the TypeScript type of their values. */
import { OpsynthError } from '../../base/errors';
import { at, clone, listAt, type JsonObject } from '../../base/json';
import { kubernetesSchema, type KubernetesType } from '../../kube/schema/embedded-types';

export interface StringLimits {
  /** A format that the API server checks, such as `date-time` or `byte`. */
  readonly format?: string;
  /** A regular expression in Go's syntax. */
  readonly pattern?: string;
  readonly minLength?: number;
  readonly maxLength?: number;
}

export interface NumberLimits {
  readonly format?: 'int32' | 'int64' | 'float' | 'double';
  readonly minimum?: number;
  readonly maximum?: number;
}

export interface ListLimits<Item> {
  readonly minItems?: number;
  readonly maxItems?: number;
  /** The fields that identify an item. Server-side apply then merges the list by them. Each must be required or have a default. */
  readonly keys?: readonly (keyof Item & string)[];
  /** Whether no value may come twice, in a list of scalars. */
  readonly unique?: boolean;
}

/** The TypeScript type of the values that a schema accepts. */
export type Infer<S> = S extends Schema<infer Value, boolean> ? Value : never;

type Fields = Readonly<Record<string, Schema<unknown, boolean>>>;
type RequiredKeys<F extends Fields> = { [Key in keyof F]: F[Key] extends Schema<unknown, true> ? Key : never }[keyof F];
type Shape<F extends Fields> = { [Key in RequiredKeys<F>]: Infer<F[Key]> } & {
  [Key in Exclude<keyof F, RequiredKeys<F>>]?: Infer<F[Key]>;
};
type KubernetesValue<Type> = Type extends 'Time'
  ? string
  : Type extends 'IntOrString' | 'Quantity'
    ? number | string
    : Record<string, unknown>;

/** The schema of one value. It never changes: each method gives a new one. */
export class Schema<Value = unknown, IsRequired extends boolean = false> {
  /** Whether an object must have the field that this describes. */
  public readonly isRequired: IsRequired;
  private readonly json: JsonObject;

  private constructor(json: JsonObject, isRequired = false as IsRequired) {
    this.json = json;
    this.isRequired = isRequired;
  }

  public static string(limits: StringLimits = {}): Schema<string> {
    return new Schema({ type: 'string', ...limits });
  }

  /** One of these strings. */
  public static enum<const Choice extends string>(...choices: [Choice, ...Choice[]]): Schema<Choice> {
    return new Schema({ type: 'string', enum: choices });
  }

  public static integer(limits: NumberLimits = {}): Schema<number> {
    return new Schema({ type: 'integer', ...limits });
  }

  public static number(limits: NumberLimits = {}): Schema<number> {
    return new Schema({ type: 'number', ...limits });
  }

  public static boolean(): Schema<boolean> {
    return new Schema({ type: 'boolean' });
  }

  public static array<Item>(
    item: Schema<Item, boolean>,
    { keys, unique, ...limits }: ListLimits<Item> = {},
  ): Schema<Item[]> {
    const items = jsonOf(item, 'Schema.array');
    const loose = keys?.find(
      (key) => !listAt(items, 'required').includes(key) && at(items, 'properties', key, 'default') === undefined,
    );
    if (loose) {
      throw new OpsynthError(
        'Schema.array',
        `the key '${loose}' may be absent from an item`,
        'make that field required, or give it a default',
      );
    }
    if (unique && (items.type === 'object' || items.type === 'array')) {
      throw new OpsynthError('Schema.array', "'unique' is for a list of scalars", "for a list of objects, give 'keys'");
    }
    const listType = keys?.length ? 'map' : unique ? 'set' : undefined;
    const mapKeys = keys?.length ? [...keys] : undefined;
    return new Schema({
      type: 'array',
      items,
      ...limits,
      'x-kubernetes-list-type': listType,
      'x-kubernetes-list-map-keys': mapKeys,
    });
  }

  /** An object with these fields. The API server drops or refuses any other. */
  public static object<F extends Fields>(fields: F): Schema<Shape<F>> {
    const properties = Object.fromEntries(
      Object.entries(fields).map(([name, field]) => [name, jsonOf(field, `Schema.object: ${name}`)]),
    );
    const required = Object.keys(fields)
      .filter((name) => fields[name]!.isRequired)
      .sort();
    return new Schema({ type: 'object', properties, required: required.length > 0 ? required : undefined });
  }

  /** An object with any keys, whose values are all alike. */
  public static map<Item>(value: Schema<Item, boolean>): Schema<Record<string, Item>> {
    return new Schema({ type: 'object', additionalProperties: jsonOf(value, 'Schema.map') });
  }

  /** An object with any content, all of which is kept. */
  public static anyObject(): Schema<Record<string, unknown>> {
    return new Schema({ type: 'object', 'x-kubernetes-preserve-unknown-fields': true });
  }

  /** One of Kubernetes' own types, such as `Volume`, `EnvVar`, `Condition`, `Quantity` or `PodTemplateSpec`. */
  public static kubernetes<Type extends KubernetesType>(type: Type): Schema<KubernetesValue<Type>> {
    return new Schema(kubernetesSchema(type));
  }

  /** Sets the text that `kubectl explain` shows. */
  public describe(description: string): Schema<Value, IsRequired> {
    return this.with({ description });
  }

  public required(): Schema<Value, true> {
    return new Schema(this.json, true);
  }

  /** Sets what the API server fills in when the field is absent. */
  public default(value: Value): Schema<Value, IsRequired> {
    return this.with({ default: value });
  }

  /** Adds a CEL rule, such as `self.min <= self.max`, and what to say when it fails. */
  public rule(rule: string, message?: string): Schema<Value, IsRequired> {
    return this.with({
      'x-kubernetes-validations': [...listAt(this.json, 'x-kubernetes-validations'), { rule, message }],
    });
  }

  /** The OpenAPI schema. */
  public toJson(): Record<string, unknown> {
    return clone(this.json);
  }

  private with(more: JsonObject): Schema<Value, IsRequired> {
    return new Schema({ ...this.json, ...more }, this.isRequired);
  }
}

/** @internal */
export function jsonOf(schema: Schema<unknown, boolean>, place: string): JsonObject {
  if (!(schema instanceof Schema)) {
    throw new OpsynthError(
      place,
      'this is not a Schema',
      'make one with Schema.string(), Schema.object({...}) and the like',
    );
  }
  return schema.toJson();
}
