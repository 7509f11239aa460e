import { sha256 } from '../base/hash';
import { canonicalJson, type Path } from '../base/json';
import type { Warning } from '../diagnostics/warning';
import { nameOf, originOf, type Manifest } from '../kube/object/manifest';
import { RULES, SEVERITIES, type Rule, type Severity } from './rules/rules';

/** Access that a subject gains or loses: each of the verbs on each of the resources or URLs. */
export interface Permission {
  /** Absent for access in the whole cluster. Empty for the namespace that the objects are applied to. */
  readonly namespace?: string;
  readonly verbs: readonly string[];
  readonly apiGroup?: string;
  readonly resources?: readonly string[];
  readonly resourceNames?: readonly string[];
  readonly nonResourceURLs?: readonly string[];
  /** A role whose rules are not among the objects. */
  readonly role?: string;
  /** Why this access deserves a second look. */
  readonly alerts: readonly string[];
}

export interface Finding {
  /** The rule and a hash of the change: the same wherever and whenever that change is reviewed. */
  readonly id: string;
  readonly rule: Rule;
  readonly severity: Severity;
  /** `Kind/namespace/name` or `Kind/name`. For a permission, its subject. */
  readonly object: string;
  readonly message: string;
  readonly remedy: string;
  /** Where the change is written: on the new side, or on the old one for what is removed. */
  readonly file?: string;
  readonly line?: number;
  /** The field, in the object that starts at `line`. */
  readonly path?: Path;
  readonly permission?: Permission;
  /** Where a side holds several installs, the folders that have this change. `file` is in the first. */
  readonly folders?: readonly string[];
  /** Where other findings have the same cause: the id that waives them all, and the words for showing them as one. */
  readonly entry?: Omit<Fold, 'key'> & { readonly id: string };
  /** For an object that is refused for several fields, each field's change. A waiver may name these ids too. */
  readonly parts?: readonly Pick<Finding, 'id' | 'message' | 'path'>[];
}

/** Findings of one rule that have equal keys have one cause. They are shown as their parts, and then the text. */
export interface Fold {
  readonly key: unknown;
  readonly text: string;
  readonly parts?: readonly string[];
  /** Whether the parts are only the places of one change, so that a few of them tell enough. */
  readonly alike?: boolean;
}

/** A finding as a check gives it to `judge`. */
export interface Draft extends Finding, Pick<CheckResult, 'fold' | 'minor'> {
  /** The object whose folder the finding is in. */
  readonly holder?: Manifest;
  /** The ids that earlier releases gave this change, which stored waivers may hold. */
  readonly formerIds?: readonly string[];
}

export interface WaivedFinding extends Finding {
  readonly reason: string;
}

export interface Review {
  /** The command that made the findings, unless it is `review`. */
  readonly command?: 'verify' | 'compare-chart';
  /** The worst severity among the findings. */
  readonly verdict: Severity | 'none';
  /** Worst first, without the waived ones. */
  readonly findings: readonly Finding[];
  readonly waived: readonly WaivedFinding[];
  /** What the reader should know, and that is no finding. */
  readonly notes?: readonly string[];
  /** One for each waiver that matches nothing. */
  readonly unusedWaivers: readonly UnusedWaiver[];
}

export interface UnusedWaiver extends Warning {
  /** An object with a finding of the waiver's rule, whose name is close to the one given. */
  readonly meant?: string;
}

/** What a check says about an object. */
export interface CheckResult {
  readonly rule: Rule;
  readonly message: string;
  /** What tells this change from any other of its rule and object. Never a Secret's value, and never wording. */
  readonly facts: unknown;
  readonly path?: Path;
  /** Where this occurrence is milder or worse than its rule. Neither enters the id. */
  readonly severity?: Severity;
  readonly remedy?: string;
  /** What earlier releases reported of this change. */
  readonly formerly?: readonly Pick<CheckResult, 'rule' | 'facts'>[];
  readonly fold?: Fold;
  /** Whether it comes after the others of its rule, because it seldom concerns anyone. */
  readonly minor?: boolean;
}

export function idOf(rule: Rule, object: string, facts: unknown): string {
  return `${rule}:${sha256(canonicalJson([object, facts])).slice(0, 12)}`;
}

export function findingOf(manifest: Manifest, observation: CheckResult, object = nameOf(manifest)): Draft {
  const { rule, message, facts, path, fold, minor } = observation;
  const { severity = RULES[rule][0], remedy = RULES[rule][1] } = observation;
  const finding = { id: idOf(rule, object, facts), rule, severity, object, message, remedy };
  const formerIds = observation.formerly?.map((one) => idOf(one.rule, object, one.facts));
  return { ...finding, ...originOf(manifest), ...(path && { path }), fold, minor, holder: manifest, formerIds };
}

const RANKS = new Map(Object.keys(RULES).map((rule, index) => [rule, index]));

/** Worst first, and then in the order of the rules. */
export function compareKinds(a: Finding, b: Finding): number {
  return SEVERITIES.indexOf(a.severity) - SEVERITIES.indexOf(b.severity) || RANKS.get(a.rule)! - RANKS.get(b.rule)!;
}

/** What a report lists findings under. */
export function headingOf({ severity, rule }: Finding): string {
  return `${severity} ${rule}`;
}

/** The object, and the folders that it is in. */
export function titleOf({ object, folders }: Finding): string {
  return folders ? `${object} (in ${folders.join(', ')})` : object;
}

/** Whether some finding is at this severity or a worse one. */
export function reaches({ verdict }: Review, severity: Severity): boolean {
  return verdict !== 'none' && SEVERITIES.indexOf(verdict) <= SEVERITIES.indexOf(severity);
}

export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}
