import { UPGRADE_RULES } from './compare-chart';
import { REVIEW_RULES } from './review';
import { SHARED_RULES } from './shared';
import { VERIFY_RULES } from './verify';

export const SEVERITIES = ['breaking', 'risky', 'info'] as const;

export type Severity = (typeof SEVERITIES)[number];

/** A finding may be milder or worse than its rule. The meaning is left out where the remedy says it. */
type RuleText = readonly [severity: Severity, remedy: string, meaning?: string];

/** Every kind of finding. Reports list those of one severity in this order. Waiver files hold these names: never rename one. */
export const RULES = { ...SHARED_RULES, ...REVIEW_RULES, ...VERIFY_RULES, ...UPGRADE_RULES } satisfies Record<
  string,
  RuleText
>;

export type Rule = keyof typeof RULES;

export type Judge = 'review' | 'verify' | 'compare-chart';

/** The commands that make findings of this rule. */
export function commandsOf(rule: string): Judge[] {
  if (Object.hasOwn(UPGRADE_RULES, rule)) return ['compare-chart'];
  if (Object.hasOwn(SHARED_RULES, rule)) return ['review', 'verify'];
  return [Object.hasOwn(VERIFY_RULES, rule) ? 'verify' : 'review'];
}

export function severityOf(rule: Rule): Severity {
  return RULES[rule][0];
}

export function explainRule(rule: Rule): string {
  const [severity, remedy, meaning]: RuleText = RULES[rule];
  const commands = commandsOf(rule).map((command) => `'opsynth ${command}'`);
  const kind = `This is a finding of ${commands.join(' and ')}, with the severity '${severity}'.`;
  const waiving = severity === 'info' ? '' : 'To accept one, put its id and a reason in the file that --waivers names.';
  return [kind, meaning?.replaceAll('`', "'"), remedy, waiving].filter(Boolean).join(' ');
}
