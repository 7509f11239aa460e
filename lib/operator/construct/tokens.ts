/** Resolves `Lazy` values and the tokens of an app's resolvers in props, as cdk8s does in an ApiObject. */
import { ApiObject, App, ResolutionContext, type IResolver } from 'cdk8s';
import { Construct } from 'constructs';
import { isObject, setKey, type JsonObject } from '../../base/json';
import { originOf, type Manifest } from '../../kube/object/manifest';

/** cdk8s puts three resolvers of its own last: for `Lazy`, for objects with `resolve()`, and for unions such as `Quantity`. */
const STOCK_RESOLVERS = 3;

/** The resolvers that the app was given. */
export function ownResolversOf(construct: Construct): IResolver[] {
  return App.of(construct).resolvers.slice(0, -STOCK_RESOLVERS);
}

/** Constructs resolve their own values, and a file holds no token. */
function isLeftAlone(value: object): boolean {
  return Construct.isConstruct(value) || originOf(value as Manifest) !== undefined;
}

function isInstance(value: object): boolean {
  const prototype: unknown = Object.getPrototypeOf(value);
  return !Array.isArray(value) && prototype !== null && Object.getPrototypeOf(prototype) !== null;
}

/** Whether resolving could change the value, so that it cannot be checked before synth. */
function mayHoldTokens(value: unknown, construct: Construct): boolean {
  const holds = (one: unknown): boolean =>
    typeof one === 'object' &&
    one !== null &&
    !isLeftAlone(one) &&
    (isInstance(one) || typeof (one as JsonObject).resolve === 'function' || Object.values(one).some(holds));
  return ownResolversOf(construct).length > 0 || holds(value);
}

/** The value as plain data. cdk8s' own `resolve` would leave a `Quantity` wrapped, and lose a key called `__proto__`. */
export function resolveTokens<T>(root: T, construct: Construct): T {
  const resolvers = App.of(construct).resolvers.slice(0, -1);
  // A resolver is told which ApiObject a value is in, and props are in none.
  const holder = new ApiObject(construct, 'Props#', { apiVersion: 'opsynth/v1', kind: 'Operator' });
  construct.node.tryRemoveChild(holder.node.id);
  const resolve = (value: unknown, key: string[]): unknown => {
    if (value == null || typeof value === 'function' || (typeof value === 'object' && isLeftAlone(value))) return value;
    const context = new ResolutionContext(holder, key, value);
    for (const resolver of resolvers) {
      resolver.resolve(context);
      if (context.replaced) return resolve(context.replacedValue, key);
    }
    if (Array.isArray(value)) return value.map((item, index) => resolve(item, [...key, String(index)]));
    if (value instanceof Date) return value.toISOString();
    if (!isObject(value)) return value;
    // `Quantity`, `IntOrString` and `EnvValue` wrap a value.
    const fields = Object.entries(value).filter(([, item]) => item !== undefined);
    if (isInstance(value) && fields.length === 1 && fields[0]![0] === 'value') return resolve(value.value, key);
    const result: JsonObject = {};
    for (const [name, item] of fields) setKey(result, name, resolve(item, [...key, name]));
    return result;
  };
  return resolve(root, []) as T;
}

/** Props that are checked at once where they are plain data, and else resolved and checked each time that they are read. */
export function checkedLater<T, Checked>(props: T, construct: Construct, check: (props: T) => Checked): () => Checked {
  if (mayHoldTokens(props, construct)) return () => check(resolveTokens(props, construct));
  const checked = check(props);
  return () => checked;
}
