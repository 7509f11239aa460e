/** Tries the custom resources that are in hand against the new CRDs, and tells which schema changes hit one. */
import { isUnder } from '../../../base/diff';
import { at, canonicalJson, equal, formatPath, groupBy, unique, type Path } from '../../../base/json';
import { listed } from '../../../base/words';
import { groupKindOf, identityOf, isEncrypted, type Manifest } from '../../../kube/object/manifest';
import { crdGroupKind, crdsByKind } from '../../../kube/ordering/needs';
import { asStoredBy, faultsOfResource, type ResourceFault } from '../../../kube/schema/custom-resources';
import { findingOf, type CheckResult, type Draft } from '../../finding';
import { shortened } from '../../show';
import type { Upgrade } from '../install/upgrade';

function keyOf({ effect, path, text }: ResourceFault): string {
  return canonicalJson([effect, path, text]);
}

/** The facts are those of `verify`, so that one waiver serves both. */
function resultOf({ effect, path, text, reason }: ResourceFault): CheckResult {
  const field = formatPath(path) || 'it';
  if (effect === 'lost') return { rule: 'resource-field-lost', message: `${field} ${text}`, facts: path, path };
  const message = `is refused: ${field} ${shortened(text, 200)}`;
  return { rule: 'resource-refused', message, facts: [`${field} FieldValue${reason ?? 'Invalid'}`], path };
}

function notChecked(faults: readonly ResourceFault[], severity: 'risky' | 'info'): CheckResult[] {
  if (faults.length === 0) return [];
  const parts = unique(faults.map(({ path, text }) => `${formatPath(path) || 'it'} ${shortened(text, 120)}`));
  const message = `only an API server can check that ${listed(parts, 2)}`;
  const remedy = 'Try these resources with opsynth verify --upgrade-from OLD --resources PATH.';
  const [facts, fold] = [faults.map(keyOf), { key: message, text: message }];
  return [{ rule: 'not-checked', severity, remedy, message, facts, path: faults[0]!.path, fold }];
}

export class ResourceTrial {
  public readonly findings: Draft[] = [];
  /** By the `groupKindOf` the resources, what newly refuses or prunes one. */
  private readonly hits = new Map<string, Pick<ResourceFault, 'version' | 'schemaPath'>[]>();

  /** @param given all the team's other custom resources, where those are known */
  constructor(
    { before, after }: Upgrade,
    private readonly given: readonly Manifest[] | undefined,
  ) {
    const [oldCrds, newCrds] = [crdsByKind(before.objects), crdsByKind(after.objects)];
    const own = new Set(after.objects);
    const others = (given ?? []).filter((resource) => !after.find(resource));
    for (const [kind, resources] of groupBy([...own, ...others], groupKindOf)) {
      const [oldCrd, crd] = [oldCrds.get(kind), newCrds.get(kind)];
      if (!oldCrd && !crd) continue;
      const isSameCrd = equal(oldCrd?.spec, crd?.spec);
      this.hits.set(kind, []);
      for (const resource of resources) {
        const old = own.has(resource) ? before.find(resource) : resource;
        if (isSameCrd && equal(old, resource)) continue;
        const results = this.resultsFor(resource, crd, old, oldCrd);
        const holder = own.has(resource) ? resource : (crd ?? oldCrd);
        this.findings.push(...results.map((result) => ({ ...findingOf(resource, result), holder })));
      }
    }
  }

  /**
   * What makes a breaking change to a CRD, to one of its versions or to a place in its schema only risky.
   * @param isEmbedded whether it only makes a Kubernetes type that the CRD embeds as strict as Kubernetes' own
   */
  public verdictOn(
    crd: Manifest,
    versions?: readonly string[],
    path: Path = [],
    isEmbedded = false,
  ): Pick<CheckResult, 'severity' | 'remedy'> {
    const isHit = this.hits
      .get(crdGroupKind(crd))
      ?.some(
        ({ version, schemaPath }) => (versions?.includes(version) ?? true) && isUnder({ path: schemaPath }, ...path),
      );
    if (isHit || !(this.given ?? isEmbedded)) return {};
    if (!this.given) {
      return {
        severity: 'risky',
        remedy: "Kubernetes' own type has the same rule, so few resources break it. Check yours with --resources.",
      };
    }
    return {
      severity: 'risky',
      remedy: 'It hits none of the resources that were checked. Make sure that there are no others.',
    };
  }

  private resultsFor(resource: Manifest, crd?: Manifest, old?: Manifest, oldCrd?: Manifest): CheckResult[] {
    const hits = this.hits.get(groupKindOf(resource))!;
    if (!crd) {
      hits.push({ version: '', schemaPath: [] });
      return [{ rule: 'resource-refused', message: `the new version has no CRD for ${resource.kind}`, facts: 'kind' }];
    }
    if (isEncrypted(resource)) {
      return [
        { rule: 'not-checked', message: 'was not checked, because SOPS has encrypted it', facts: identityOf(resource) },
      ];
    }
    const underOld = (one?: Manifest): Set<string> =>
      new Set((one && oldCrd ? faultsOfResource(one, oldCrd) : []).map(keyOf));
    const [had, wouldHave] = [underOld(old), underOld(resource)];
    // A stored resource has the old CRD's defaults, though its file does not.
    const stored = old && oldCrd ? faultsOfResource(asStoredBy(resource, oldCrd), crd) : [];
    const all = [...faultsOfResource(resource, crd), ...stored.filter(({ effect }) => effect === 'refused')];
    const faults = [...new Map(all.map((fault) => [keyOf(fault), fault])).values()];
    const [certain, open] = [false, true].map((wanted) =>
      faults.filter(({ effect }) => (effect === 'unjudged') === wanted),
    );
    const isNew = (fault: ResourceFault): boolean => !had.has(keyOf(fault));
    hits.push(...certain!.filter(isNew));
    const isEdited = ({ path }: ResourceFault): boolean =>
      path.length === 0 ? !equal(old?.spec, resource.spec) : !equal(at(old, ...path), at(resource, ...path));
    // What a webhook makes of a resource depends on the schema that it converts to.
    const isNewRule = (fault: ResourceFault): boolean =>
      oldCrd !== undefined &&
      (!wouldHave.has(keyOf(fault)) ||
        (!resource.apiVersion.endsWith(`/${fault.version}`) && !equal(oldCrd.spec, crd.spec)));
    return [
      ...certain!.map(resultOf).map((result, index): CheckResult =>
        isNew(certain![index]!)
          ? result
          : {
              ...result,
              severity: old === resource ? 'risky' : 'info',
              message: `${result.message}, as before the change`,
            },
      ),
      ...notChecked(open!.filter(isNewRule), 'risky'),
      ...notChecked(
        open!.filter((fault) => !isNewRule(fault) && isEdited(fault)),
        'info',
      ),
    ];
  }
}
