/** Answers for the roles that a subject holds. A role that many subjects hold is expanded once. */
import { groupBy, unique } from '../../base/json';
import type { Manifest } from '../object/manifest';
import { accessesOf, AccessSet, type Access } from './access';
import { readRules } from './rules';

/** The roles whose written rules make up one bound role. */
type Sources = readonly Manifest[];

/** The sets that the subjects of one install share. */
export class AccessSets {
  private readonly known = new Map<Sources, { readonly id: number; readonly size: number }>();
  private readonly sets = new Map<string, AccessSet>();

  /** Few sets that together allow what the roles do: one for each large role, and one for all the small ones. */
  public of(roles: readonly Sources[]): AccessSet[] {
    const distinct = unique(roles);
    const isLarge = (role: Sources): boolean => this.about(role).size > distinct.length;
    return [...distinct.filter(isLarge).map((role) => [role]), distinct.filter((role) => !isLarge(role))].map((some) =>
      this.joined(some),
    );
  }

  private about(role: Sources): { readonly id: number; readonly size: number } {
    if (!this.known.has(role)) this.known.set(role, { id: this.known.size, size: role.flatMap(readRules).length });
    return this.known.get(role)!;
  }

  private joined(roles: readonly Sources[]): AccessSet {
    const key = roles.map((role) => this.about(role).id).join();
    if (!this.sets.has(key)) {
      this.sets.set(key, new AccessSet(unique(roles.flat()).flatMap((role) => accessesOf(role, undefined))));
    }
    return this.sets.get(key)!;
  }
}

/** What is given to one name. */
export class HeldAccess {
  private readonly byPlace: Map<string, { readonly sources: Sources }[]>;
  private readonly cached = new Map<string, AccessSet[]>();

  constructor(
    holdings: readonly { readonly namespace: string | undefined; readonly sources: Sources }[],
    private readonly sets: AccessSets,
  ) {
    this.byPlace = groupBy(holdings, ({ namespace }) => (namespace === undefined ? 'cluster' : `in ${namespace}`));
    this.byPlace.set('anywhere', [...holdings]);
  }

  public allows(place: string, access: Access): boolean {
    if (!this.byPlace.has(place)) return false;
    if (!this.cached.has(place)) {
      this.cached.set(place, this.sets.of(this.byPlace.get(place)!.map(({ sources }) => sources)));
    }
    return this.cached.get(place)!.some((set) => set.allows({ ...access, namespace: undefined }));
  }
}

/** What a subject may do, by its name and its groups. */
export class SubjectAccess {
  constructor(private readonly held: readonly HeldAccess[]) {}

  public allows(access: Access): boolean {
    const places = access.namespace === undefined ? ['cluster'] : ['cluster', `in ${access.namespace}`];
    return places.some((place) => this.held.some((one) => one.allows(place, access)));
  }

  /** Whether it is allowed in at least one namespace. A URL is in none. */
  public allowsSomewhere(access: Access): boolean {
    return this.held.some((one) => one.allows(access.url === undefined ? 'anywhere' : 'cluster', access));
  }

  /** Whether a verb is allowed on every object of a resource: in one namespace, or else in all. */
  public can(verb: string, group: string, resource: string, namespace?: string): boolean {
    return this.allows({ namespace, verb, group, resource });
  }
}
