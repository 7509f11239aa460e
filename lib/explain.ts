/** What a warning's id or a review rule means. It stands above the layers, since Porter has warnings of its own. */
import { OpsynthError } from './base/errors';
import { didYouMean } from './base/words';
import { WARNINGS } from './diagnostics/warning';
import { PORTER_WARNINGS } from './porter/warning-kinds';
import { explainRule, RULES, type Rule } from './review/rules/rules';

/** @internal */
export function explanations(): Map<string, string> {
  const all = new Map<string, string>(Object.entries({ ...WARNINGS, ...PORTER_WARNINGS }));
  for (const rule of Object.keys(RULES) as Rule[]) {
    all.set(rule, [all.get(rule), explainRule(rule)].filter(Boolean).join('\n\n'));
  }
  return all;
}

/** A few sentences on a kind of warning, or on a rule of `opsynth review`. */
export function explain(id: string): string {
  const all = explanations();
  const text = all.get(id.replace(/^\[(.*)\]$/, '$1'));
  if (text !== undefined) return text;
  const remedy = didYouMean(id, all.keys()) ?? "'opsynth explain' lists them all";
  throw new OpsynthError(id, 'no warning and no review rule has this id', remedy);
}
