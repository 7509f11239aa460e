/** Puts findings in order, folds those of one cause into an entry, applies the waivers and gives the verdict. */
import { formatObjectName } from '../base/errors';
import { canonicalJson, compareText, equal, groupBy, unique } from '../base/json';
import { nearest } from '../base/words';
import { namesObject, subjectOf } from '../diagnostics/accept';
import {
  compareKinds,
  headingOf,
  idOf,
  type Draft,
  type Finding,
  type Fold,
  type Review,
  type UnusedWaiver,
  type WaivedFinding,
} from './finding';
import { commandsOf, type Judge } from './rules/rules';
import type { Waiver } from './waivers';

/** One file may hold waivers for several commands, so only those of the rules that this one alone has can be unused. */
export function judge(all: readonly Draft[], waivers: readonly Waiver[], command: Judge): Review {
  const own = waivers.filter(({ id, rule }) => equal(commandsOf(rule ?? id?.split(':')[0] ?? ''), [command]));
  const distinct = [...groupBy(all, ({ id }) => id).values()].map((same) => same[0]!).sort(worstFirst);
  const entries = foldedEntriesOf(distinct);
  const findings = distinct.map((draft): Finding => {
    const { fold: _fold, minor: _minor, holder: _holder, formerIds: _formerIds, ...rest } = draft;
    return entries.has(draft) ? { ...rest, entry: entries.get(draft) } : rest;
  });
  const byTarget = groupBy(
    waivers.flatMap((waiver) => targetsOfWaiver(waiver, distinct).map((target) => ({ target, waiver }))),
    ({ target }) => target,
  );
  const unused = new Set(own);
  const open: Finding[] = [];
  const waived: WaivedFinding[] = [];
  for (const [index, finding] of findings.entries()) {
    const matching = targetsOf({ ...distinct[index]!, ...finding })
      .flatMap((target) => byTarget.get(target) ?? [])
      .map(({ waiver }) => waiver);
    for (const waiver of matching) unused.delete(waiver);
    if (matching[0]) waived.push({ ...finding, reason: matching[0].reason });
    else open.push(finding);
  }
  return {
    ...(command !== 'review' && { command }),
    verdict: open[0]?.severity ?? 'none',
    findings: withRefusalsJoined(open),
    waived: withRefusalsJoined(waived),
    unusedWaivers: [...unused].map((waiver) => unusedWaiver(waiver, open)),
  };
}

function worstFirst(a: Draft, b: Draft): number {
  const alerts = ({ permission }: Draft): number => permission?.alerts.length ?? 0;
  return (
    compareKinds(a, b) ||
    Number(a.minor ?? false) - Number(b.minor ?? false) ||
    alerts(b) - alerts(a) ||
    compareText(a.object, b.object) ||
    compareText(a.message, b.message) ||
    compareText(a.id, b.id)
  );
}

/** Where no check says otherwise, the same change has one cause if it is harmless, or made to several CRDs. */
function foldOf({ fold, severity, object, message }: Draft): Fold | undefined {
  return (
    fold ??
    (severity === 'info' || object.startsWith('CustomResourceDefinition/')
      ? { key: message, text: message }
      : undefined)
  );
}

/** An entry's id is made of its findings' ids, so a waiver of it covers no finding that joins it later. */
function foldedEntriesOf(drafts: readonly Draft[]): Map<Draft, Finding['entry']> {
  const groups = groupBy(drafts.filter(foldOf), (draft) => canonicalJson([headingOf(draft), foldOf(draft)!.key]));
  const entries = new Map<Draft, Finding['entry']>();
  for (const group of [...groups.values()].filter(({ length }) => length > 1)) {
    const id = idOf(group[0]!.rule, '', group.map((draft) => draft.id).sort());
    for (const draft of group) {
      const { key: _key, ...words } = foldOf(draft)!;
      entries.set(draft, { id, ...words });
    }
  }
  return entries;
}

/** The ways in which a waiver may name a finding. */
function targetsOf(draft: Draft): string[] {
  const { id, object, entry, formerIds = [] } = draft;
  return [id, ...formerIds, ...(entry ? [entry.id] : []), ...rulesOf(draft).map((rule) => `${rule} ${object}`)];
}

function rulesOf({ id, formerIds = [] }: Draft): string[] {
  return unique([id, ...formerIds].map((one) => one.split(':')[0]!));
}

/** `Kind/name` stands for that name in any namespace, unless a finding's object is spelled just so. */
function targetsOfWaiver({ id, rule, object = '' }: Waiver, findings: readonly Draft[]): string[] {
  if (id) return [id];
  const objects = unique(
    findings.filter((finding) => rulesOf(finding).includes(rule!)).map((finding) => finding.object),
  );
  const isNamed = (place: string): boolean => {
    const name = subjectOf({ place }).object;
    return name !== undefined && formatObjectName(name) === place && namesObject(object, name);
  };
  return (objects.includes(object) ? [object] : objects.filter(isNamed)).map((one) => `${rule} ${one}`);
}

/** The API server refuses an object once, however many of its fields are the reason. */
function withRefusalsJoined<T extends Finding>(findings: readonly T[]): T[] {
  const groups = groupBy(findings, ({ id, rule, entry }) => (rule === 'immutable-field' && entry ? entry.id : id));
  return [...groups.values()].map((group) => {
    const { entry, ...first } = group[0]!;
    if (group.length === 1) return group[0]!;
    const parts = group.map(({ id, message, path }) => ({ id, message, path }));
    return { ...first, id: entry!.id, message: parts.map(({ message }) => message).join('; '), parts } as unknown as T;
  });
}

function unusedWaiver({ place, rule, object }: Waiver, open: readonly Finding[]): UnusedWaiver {
  const candidates = open.filter((finding) => finding.rule === rule).map((finding) => finding.object);
  const meant = object && nearest(object, candidates);
  const remedy = meant ? `did you mean the object '${meant}'?` : 'remove it, once its change is merged';
  return { id: 'waiver-unused', place, cause: 'the waiver matches no finding', remedy, ...(meant && { meant }) };
}
