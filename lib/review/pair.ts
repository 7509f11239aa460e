import { diff, isUnder, type FieldChange } from '../base/diff';
import { equal, type Path } from '../base/json';
import { holdsSecrets, precedesSecret } from '../diagnostics/secrets/names';
import type { Secrets } from '../diagnostics/secrets/secrets';
import { HIDDEN } from '../diagnostics/secrets/text';
import { identityOf, isKind, type Manifest } from '../kube/object/manifest';
import { findingOf, type CheckResult, type Draft, type Fold } from './finding';
import type { Rule } from './rules/rules';
import { showChange } from './show';

const SECRECY = { ofField: holdsSecrets, ofItem: precedesSecret };

/**
 * An object that is new or changed, and what the checks have said about it. A change that no check explains is
 * reported as it is, so that none is left out.
 */
export class Pair {
  private readonly observations: CheckResult[] = [];
  private readonly unexplained: Set<FieldChange>;

  constructor(
    public readonly before: Manifest | undefined,
    public readonly after: Manifest,
    private readonly secrets: Secrets,
    view: (manifest: Manifest) => unknown = (manifest) => manifest,
  ) {
    this.unexplained = new Set(before ? diff(view(before), view(after), SECRECY) : []);
  }

  /** The changes at or below a path that no check has explained yet. */
  public changes(...path: Path): FieldChange[] {
    return [...this.unexplained].filter((change) => isUnder(change, ...path));
  }

  public report(observation: CheckResult, explained: readonly FieldChange[] = []): void {
    this.observations.push(observation);
    for (const change of explained) this.unexplained.delete(change);
  }

  /** Reports changes that were once each a `field-changed`, whose waivers go on to apply. */
  public reportInPlaceOf(changes: readonly FieldChange[], observation: CheckResult): void {
    const formerly = changes.map((one) => ({ rule: 'field-changed' as const, facts: [one.label, ...this.shown(one)] }));
    this.report({ ...observation, formerly }, changes);
  }

  /** The old and the new value, safe to show. */
  public shown(change: FieldChange): unknown[] {
    const secret = change.secret || (isKind(this.after, 'Secret') && isUnder(change, 'metadata', 'annotations'));
    return [change.before, change.after].map((value) => (secret && value !== undefined ? HIDDEN : this.masked(value)));
  }

  /** Reports a change with its field and values. */
  public explain(change: FieldChange, rule: Rule, note?: string): void {
    const [before, after] = this.shown(change);
    let text: string;
    if (change.reordered) text = 'has its items in another order';
    else if (before === HIDDEN || after === HIDDEN || equal(before, after)) {
      text = `${verbOf(change)} (the value is hidden)`;
    } else if (typeof change.path.at(-1) === 'number' && before === undefined) {
      text = showChange(before, after, 'added:');
    } else text = showChange(before, after);
    const message = `${change.label} ${text}${note ? `: ${note}` : ''}`;
    const { label, path } = change;
    this.report({ rule, message, facts: [label, before, after], path, ...this.foldOf(change, rule, text) }, [change]);
  }

  private foldOf({ path }: FieldChange, rule: Rule, text: string): { fold?: Fold; minor?: boolean } {
    if (rule === 'immutable-field') return { fold: { key: identityOf(this.after), text: '' } };
    if (rule === 'image-changed') return { fold: { key: text, text } };
    const [holder, map, key] = path.slice(-3);
    if (holder !== 'metadata' || (map !== 'labels' && map !== 'annotations') || rule !== 'field-changed') return {};
    // A release puts its version in the labels of every object and pod.
    const shared = `the ${map.slice(0, -1)} ${key} ${text}`;
    return { fold: { key: shared, text: shared }, minor: true };
  }

  public masked(value: unknown): unknown {
    return this.secrets.masked(value);
  }

  /** Call once, after every check. */
  public findings(): Draft[] {
    for (const change of this.changes()) this.explain(change, 'field-changed');
    if (this.observations.length === 0) {
      this.report({ rule: 'rewritten', message: 'is written differently, with the same meaning', facts: [] });
    }
    return this.observations.map((observation) => findingOf(this.after, observation));
  }
}

function verbOf({ before, after }: FieldChange): string {
  if (before === undefined) return 'added';
  return after === undefined ? 'removed' : 'changed';
}
