/** What each object of an install cannot become healthy without. */
import { groupBy, objectAt, stringAt, unique } from '../../base/json';
import { groupKindOf, groupOf, isCrd, isKind, type Manifest } from '../object/manifest';
import { isCommandLine, isVariable, settingOf, visitText } from '../object/text';
import { referencesOf, Targets, type Reference } from '../references/references';
import { isBuiltInGroup } from '../schema/resources';
import { podSpecOf, servesPodsOf } from '../workloads/pods';
import { crdsByKind } from './needs';

export function isCustom(object: Manifest): boolean {
  return !isBuiltInGroup(groupOf(object));
}

export class Prerequisites {
  private readonly targets: Targets;
  private readonly crds: ReadonlyMap<string, Manifest>;
  /** By the name of a Secret, the objects that have it made. */
  private readonly makers: ReadonlyMap<string, { object: Manifest }[]>;
  /** By the name of an account, the bindings that give it its rights. */
  private readonly bindings: ReadonlyMap<string, { object: Manifest }[]>;
  private readonly known = new Map<Manifest, readonly Manifest[]>();

  constructor(private readonly objects: readonly Manifest[]) {
    this.targets = new Targets(objects);
    this.crds = crdsByKind(objects);
    const index = (namesOf: (object: Manifest) => string[]): Map<string, { object: Manifest }[]> =>
      groupBy(
        objects.flatMap((object) => namesOf(object).map((name) => ({ object, name }))),
        ({ name }) => name,
      );
    this.makers = index(secretsMadeBy);
    this.bindings = index((object) =>
      isKind(object, 'RoleBinding', 'ClusterRoleBinding')
        ? referencesOf(object).flatMap(({ kind, name }) => (kind === 'ServiceAccount' ? name : []))
        : [],
    );
  }

  /** Those that it needs itself. */
  public of(object: Manifest): readonly Manifest[] {
    if (!this.known.has(object)) {
      this.known.set(
        object,
        unique(this.find(object)).filter((one) => one !== object),
      );
    }
    return this.known.get(object)!;
  }

  /** The objects, with all that they need through any chain. */
  public withAllOf(objects: Iterable<Manifest>): Set<Manifest> {
    const all = new Set(objects);
    for (const object of all) for (const needed of this.of(object)) all.add(needed);
    return all;
  }

  /** The objects, with those of the install that need one of them through any chain. */
  public withDependents(objects: Iterable<Manifest>): Set<Manifest> {
    const all = new Set(objects);
    if (all.size === 0) return all;
    const dependents = new Map(this.objects.map((object) => [object, [] as Manifest[]]));
    for (const object of this.objects) for (const needed of this.of(object)) dependents.get(needed)!.push(object);
    for (const object of all) for (const dependent of dependents.get(object) ?? []) all.add(dependent);
    return all;
  }

  private find(object: Manifest): Manifest[] {
    if (isCrd(object)) return [];
    const { namespace } = object.metadata;
    const isWorkload = podSpecOf(object) !== undefined;
    // A pod starts without an optional Secret, but its server seldom does.
    const references = referencesOf(object).filter(({ creates, optional }) => !creates && (isWorkload || !optional));
    const named = references.flatMap((reference) => this.providersOf(reference));
    const home = namespace && this.targets.of({ kind: 'Namespace', group: '', name: namespace });
    return [
      ...named,
      ...[home || undefined, this.crds.get(groupKindOf(object))].filter((one) => one !== undefined),
      ...(isWorkload ? this.settingsOf(object, named) : []),
      ...(isKind(object, 'APIService') ? this.serversOf(named) : []),
    ];
  }

  private providersOf(reference: Reference): Manifest[] {
    const { kind, name, namespace } = reference;
    const target = this.targets.of(reference);
    const beside = (one: Manifest): boolean => !namespace || (one.metadata.namespace ?? namespace) === namespace;
    const makers = kind === 'Secret' ? (this.makers.get(name) ?? []).filter(({ object }) => beside(object)) : [];
    const bindings = kind === 'ServiceAccount' ? (this.bindings.get(name) ?? []) : [];
    return [...(target ? [target] : []), ...[...makers, ...bindings].map(({ object }) => object)];
  }

  private serversOf(services: readonly Manifest[]): Manifest[] {
    return this.objects.filter((object) => services.some((service) => servesPodsOf(service, object)));
  }

  /** The custom resources that a workload is told to read, by an argument, a variable or a line of its ConfigMaps. */
  private settingsOf(workload: Manifest, named: readonly Manifest[]): Manifest[] {
    const settings: (readonly [setting: string, value: string])[] = [];
    visitText(workload, (text, path, parent) => {
      if (isVariable(path) || isCommandLine(path)) settings.push([settingOf(path, parent), text], ...pairsIn(text));
    });
    for (const configMap of named.filter((one) => isKind(one, 'ConfigMap'))) {
      for (const [key, text] of Object.entries(objectAt(configMap, 'data') ?? {})) {
        settings.push([key, String(text)], ...pairsIn(String(text)));
      }
    }
    return settings.flatMap(([setting, value]) => {
      const name = value.slice(value.lastIndexOf('/') + 1);
      const namesakes = this.targets.named(name);
      // A plain word, or a name that a built-in object has too, counts only where the setting says what it names.
      const isDistinct = /[-.]/.test(name) && name !== workload.metadata.namespace && namesakes.every(isCustom);
      const letters = setting.toLowerCase().replace(/[^a-z]/g, '');
      return namesakes.filter(
        (one) =>
          isCustom(one) &&
          (isDistinct || /config(?!map)|setting/.test(letters) || letters.includes(one.kind.toLowerCase())),
      );
    });
  }
}

/** Each `key=value` and `key: value`. */
function pairsIn(text: string): [string, string][] {
  const pairs = text.matchAll(/(?<![\w.-])([\w.-]+)["']?[ \t]{0,8}[=:][ \t]{0,8}["']?([\w./-]+)/g);
  return [...pairs].map(([, key, value]) => [key!, value!]);
}

/** cert-manager and OpenShift say so in a known field. Other projects' kinds are told by their names, as ExternalSecret is. */
function secretsMadeBy(object: Manifest): string[] {
  if (!isCustom(object) && !isKind(object, 'Service')) return [];
  const declared = referencesOf(object).flatMap(({ creates, name }) => (creates ? name : []));
  if (declared.length > 0 || !/(Secret|Certificate)$/.test(object.kind)) return declared;
  const given = [['target', 'name'], ['destination', 'name'], ['secretName']].map((path) =>
    stringAt(object, 'spec', ...path),
  );
  return [given.find(Boolean) ?? object.metadata.name];
}
