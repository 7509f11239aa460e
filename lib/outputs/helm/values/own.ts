/** The values that `outputs.helm.values` declares. */
import { atOption, OpsynthError, type Place } from '../../../base/errors';
import { equal, isObject, type JsonObject } from '../../../base/json';
import { listed } from '../../../base/words';
import type { Warn } from '../../../diagnostics/warning';
import { isCrd, isKind, type Manifest } from '../../../kube/object/manifest';
import { containersOf } from '../../../kube/workloads/pods';
import { mainContainerOf } from '../../../operator/pipeline/infer';
import type { ChartDraft, DraftForm, ObjectDraft } from '../draft';
import type { HelmValue } from '../options';
import { requireDrafts } from '../targets';
import { bindField, bindFlag, bindVariable, type Binding } from './bindings';
import { isPortable } from './fields';
import { addPart } from './parts';
import { fits, keysOf, member, SCALAR, Section, TEXT_MAP, wantedBy, type Value } from './values';
import { guardWatch, setsConfinedWatch } from './watch';

/** A declared value that has not yet been added to the chart's values. */
interface OwnValue {
  readonly name: string;
  readonly declared: HelmValue;
  /** Undefined for one that is bound to nothing. */
  readonly value?: Value;
}

const placeOf = (name: string): Place => atOption('outputs', 'helm', 'values', name);

/** @param isEarlier whether it is an earlier chart's, which may have read a key of `global` */
export function checkName(name: string, place: Place, isEarlier = false): string[] {
  const keys = keysOf(name);
  const isOfParent = keys[0] === 'enabled' || (keys[0] === 'global' && !(isEarlier && keys.length > 1));
  if (keys.every((key) => /^\w[\w./-]*$/.test(key)) && !isOfParent) return keys;
  const remedy =
    "use letters, digits and dashes, with dots between keys; 'global' and 'enabled' belong to a parent chart";
  throw new OpsynthError(place, `'${name}' cannot name a value`, remedy);
}

/** Changes the drafts' trees. Call it before the chart's usual values are added. */
export function bindOwnValues(
  chart: ChartDraft,
  drafts: readonly ObjectDraft[],
  values: Readonly<Record<string, HelmValue>>,
  warn: Warn,
): OwnValue[] {
  const bound = new Map<string, string>();
  return Object.entries(values).map(([name, declared]) => {
    const { env, flag, field, objects, object, container } = declared;
    const place = placeOf(name);
    const expression = checkName(name, place).reduce(member, '.Values');
    const settings = [env, flag, field].filter((one) => one !== undefined);
    if (settings.length > 1 || (settings.length === 0 && (object ?? container))) {
      throw new OpsynthError(place, `it has ${settings.length} of 'env', 'flag' and 'field'`, 'give one of them');
    }
    const target = [object, container, settings[0]].join(' ');
    if (settings[0] && !field?.endsWith('/-') && bound.has(target)) {
      throw new OpsynthError(
        place,
        `'${bound.get(target)}' sets ${settings[0]} too`,
        "for a second name, use 'renamedValues'",
      );
    }
    bound.set(target, name);
    const value = settings.length > 0 ? bind(chart, drafts, name, declared, expression, place) : undefined;
    if (!objects) return { name, declared, value };
    if (typeof (declared.default ?? true) !== 'boolean') {
      throw new OpsynthError(place, "a value with 'objects' is true or false", "correct its 'default'");
    }
    const free = drafts.filter((draft) => !isCrd(draft.object));
    const members = [...new Set(objects.flatMap((pattern) => requireDrafts(chart, free, pattern, place)))];
    addPart(chart, drafts, { name, expression, members }, warn);
    const about = `Whether the chart installs ${listed(objects)}.`;
    const isOn = declared.default ?? true;
    return { name, declared, value: { about, default: isOn, schema: { type: 'boolean' }, required: true } };
  });
}

function bind(
  chart: ChartDraft,
  drafts: readonly ObjectDraft[],
  name: string,
  declared: HelmValue,
  expression: string,
  place: Place,
): Value {
  const { env, flag, field, objects } = declared;
  const holders = requireHolders(chart, drafts, declared, place);
  const map = (['annotations', 'labels'] as const).find((key) => field === `/metadata/${key}`);
  if (map) {
    for (const draft of holders) {
      if (isCrd(draft.object)) throw new OpsynthError(place, 'a value cannot change a CRD', "name another 'object'");
      if (draft[map] || (map === 'annotations' && isKind(draft.object, 'ServiceAccount'))) {
        throw new OpsynthError(
          place,
          `another value sets this object's ${map}`,
          "for a second name, use 'renamedValues'",
        );
      }
      draft[map] = expression;
    }
    return {
      about: `${map === 'labels' ? 'Labels' : 'Annotations'} to add to ${declared.object ?? 'the Deployment'}.`,
      default: declared.default ?? {},
      schema: TEXT_MAP,
    };
  }
  if (flag !== undefined && !/^-[^=\s]+$/.test(flag)) {
    throw new OpsynthError(
      place,
      `'${flag}' is not a flag`,
      'write it with its dashes and no value, as in --log-level',
    );
  }
  const isBoolean = Boolean(objects) || typeof declared.default === 'boolean' || declared.schema?.type === 'boolean';
  const bindings = holders.flatMap((draft) =>
    draft.forms.map((form): Binding => {
      if (field !== undefined) return bindField(chart, form.tree, field, place);
      const container = requireContainer(form, declared.container, place);
      const binding =
        flag === undefined ? bindVariable(chart, container, env!) : bindFlag(chart, container, flag, isBoolean);
      if (objects || !setsConfinedWatch(form, container, declared)) return binding;
      // Empty would mean every namespace, so it stands for those that have the Roles.
      if (!chart.grantingValues.includes(name)) {
        guardWatch(chart, draft, form, (check) => [`with ${expression}`, check(name, '.'), 'end']);
      }
      return { own: binding.own, bind: () => binding.bind(expression, expression, true) };
    }),
  );
  const { own } = bindings[0]!;
  const moves = isPortable(own, chart.marks) && bindings.every((binding) => equal(binding.own, own));
  // The source is how the operator runs with the part, so only turning it off changes the setting.
  const test = objects ? `not ${expression}` : `not (kindIs "invalid" ${expression})`;
  for (const binding of bindings) binding.bind(expression, test, Boolean(objects) || !moves);
  const initial = declared.default ?? (moves ? own : null);
  const what = field
    ? `${field} of ${declared.object ?? 'the Deployment'}`
    : flag
      ? `the flag ${flag}`
      : `the variable ${env}`;
  const withNull =
    !moves && bindings.some((binding) => binding.own !== undefined) ? "the template's own is used" : 'it is not set';
  return {
    about: field?.endsWith('/-')
      ? `Items to add to ${what.replace('/- ', ' ')}.`
      : `Sets ${what}. With null, ${withNull}.`,
    default: initial,
    schema: field
      ? schemaOf(initial, isPortable(own, chart.marks) ? own : undefined)
      : { type: [...SCALAR.type, 'null'] },
  };
}

function requireHolders(
  chart: ChartDraft,
  drafts: readonly ObjectDraft[],
  { object, field }: HelmValue,
  place: Place,
): ObjectDraft[] {
  const { manager } = chart.installs[0]!.rendering;
  if (!object && !manager) {
    throw new OpsynthError(place, "the operator's manager is not known", "set 'object' here, or 'primaryDeployment'");
  }
  const canHold = (one: Manifest): boolean => field !== undefined || containersOf(one).length > 0;
  const pattern =
    object ?? `Deployment/${chart.builtIn}/${manager!.deployment.replaceAll(chart.marks.namespace, chart.builtIn)}`;
  return requireDrafts(
    chart,
    drafts.filter((draft) => canHold(draft.object)),
    pattern,
    place,
  );
}

function requireContainer({ source, tree, install }: DraftForm, wanted: string | undefined, place: Place): JsonObject {
  const { manager } = install.rendering;
  const isManager = isKind(source, 'Deployment') && source.metadata.name === manager?.deployment;
  const name = wanted ?? (isManager ? manager.container : mainContainerOf(source)?.name);
  const container = containersOf(tree).find((one) => name !== undefined && one.name === name);
  if (container) return container;
  const names = listed(containersOf(source).map((one) => String(one.name)));
  throw new OpsynthError(
    place,
    `${source.kind}/${source.metadata.name} has no ${wanted ? `container '${wanted}'` : 'main container'}`,
    `set 'container' to one of ${names}`,
  );
}

/** Takes the type of the first example that has one. */
function schemaOf(...examples: unknown[]): JsonObject {
  const example = examples.find((one) => one != null);
  if (example === undefined) return {};
  const type = Array.isArray(example) ? 'array' : isObject(example) ? 'object' : typeof example;
  return { type: [type, 'null'] };
}

/** Call it after the chart's usual values are added. One of those may be declared too, to give it another default. */
export function addOwnValues(values: Section, all: readonly OwnValue[]): void {
  for (const { name, declared, value } of all) {
    const keys = keysOf(name);
    const { entry, rest } = values.find(keys);
    if (entry && (value || rest.length > 1 || entry instanceof Section)) {
      const taken = keys.slice(0, keys.length - rest.length + 1).join('.');
      throw new OpsynthError(placeOf(name), `the chart has a value '${taken}' already`, 'choose another name');
    }
    const base = (entry as Value | undefined) ??
      value ?? { about: "For the chart's own templates.", default: null, schema: schemaOf(declared.default) };
    const initial = declared.default ?? base.default;
    const schema = { ...base.schema, ...declared.schema };
    checkDefault(initial, schema, placeOf(name));
    values.addAt(keys, { ...base, idle: false, about: declared.description ?? base.about, default: initial, schema });
  }
}

/** Helm refuses a chart whose default breaks its schema. It does not check null, which stands for no value. */
function checkDefault(value: unknown, schema: JsonObject, place: Place): void {
  const types: unknown[] = [schema.type ?? []].flat();
  const allowed = Array.isArray(schema.enum) ? schema.enum : undefined;
  if (!fits(value, schema)) {
    throw new OpsynthError(place, 'its default does not match its schema', `give ${wantedBy(schema)}`);
  }
  if (value !== null) return;
  // Helm 4 does check it.
  if (types.length > 0) schema.type = [...new Set([...types, 'null'])];
  if (allowed && !allowed.includes(null)) schema.enum = [...(allowed as unknown[]), null];
}
