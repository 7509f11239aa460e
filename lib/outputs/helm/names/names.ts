/** Gives objects the names that an earlier chart gave them, and changes every reference to match. */
import { atOption, OpsynthError } from '../../../base/errors';
import { at, equal, groupBy, type Path } from '../../../base/json';
import type { Warn } from '../../../diagnostics/warning';
import { identityOf, isCrd, isKind, type Manifest } from '../../../kube/object/manifest';
import { escapeRegExp, isCommandLine, isVariable, visitText } from '../../../kube/object/text';
import { isBinding, roleRefOf } from '../../../kube/rbac/rules';
import { referencesOf, Targets } from '../../../kube/references/references';
import type { ChartDraft, ObjectDraft } from '../draft';
import type { ChartInstall } from '../installs';
import { aboutBuilt, namesOf, requireDrafts } from '../targets';
import { withMarks } from './placeholders';

const PLACE = atOption('outputs', 'helm', 'names');
const NAME = /^[a-zA-Z0-9]([\w.:-]{0,251}[a-zA-Z0-9])?$/;

export class Names {
  /** By the identity that the object has in the source. */
  private readonly renamed = new Map<string, { object: Manifest; name: string }>();
  private readonly targets: ReadonlyMap<ChartInstall, Targets>;

  constructor(
    private readonly chart: ChartDraft,
    drafts: readonly ObjectDraft[],
    names: Readonly<Record<string, string>> = {},
  ) {
    // The names of these say what they serve.
    const free = drafts.filter(({ object }) => !isCrd(object) && !isKind(object, 'APIService', 'Namespace'));
    for (const [pattern, text] of Object.entries(names)) {
      const name = withMarks(chart, text, NAME, PLACE);
      for (const { object } of requireDrafts(chart, free, pattern, PLACE)) {
        if (name !== object.metadata.name) this.renamed.set(identityOf(object), { object, name });
      }
    }
    const installs = this.renamed.size > 0 ? chart.installs : [];
    this.targets = new Map(installs.map((install) => [install, new Targets(install.objects)]));
    for (const { objects } of installs) this.checkDistinct(objects);
  }

  /** Changes a copy of an install's object, and gives it back. */
  public apply(copy: Manifest, install: ChartInstall): Manifest {
    const targets = this.targets.get(install);
    if (!targets) return copy;
    for (const reference of referencesOf(copy)) {
      const target = targets.of(reference);
      const name = target && this.renamed.get(identityOf(target))?.name;
      if (name) reference.setName(name);
    }
    this.renameHosts(copy);
    copy.metadata.name = this.renamed.get(identityOf(copy))?.name ?? copy.metadata.name;
    return copy;
  }

  /** A setting may name an object in a way that `apply` does not know. Call it after that. */
  public warnOfOldNames(drafts: readonly ObjectDraft[], warn: Warn): void {
    if (this.renamed.size === 0) return;
    const kept = new Set(drafts.map(({ forms }) => forms[0]!.tree.metadata.name));
    const gone = [...this.renamed.values()].map(({ object }) => object.metadata.name).filter((name) => !kept.has(name));
    if (gone.length === 0) return;
    const word = new RegExp(`(?<![\\w/-])(?:${gone.map(escapeRegExp).join('|')})(?![\\w/-])`);
    for (const { object, forms } of drafts) {
      visitText(forms[0]!.tree, (text, path) => {
        const [name] = (isSetting(path) && word.exec(text)) || [];
        if (name === undefined) return;
        warn({
          id: 'helm-old-name-remains',
          ...aboutBuilt(this.chart, object, path),
          cause: `this still says '${name}', but the chart gives the object of that name another one`,
          remedy: `if it means that object, take the object out of '${PLACE.place}'`,
        });
      });
    }
  }

  /** The short host names of a Service, which do not end in `.svc`. */
  private renameHosts(copy: Manifest): void {
    for (const { object, name } of this.renamed.values()) {
      if (!isKind(object, 'Service')) continue;
      const { name: old, namespace = '' } = object.metadata;
      const isBeside = copy.metadata.namespace === namespace;
      const after = `\\.${escapeRegExp(namespace)}(?![\\w-])|\\.\\$\\(\\w*NAMESPACE\\)${isBeside ? '|:\\d+(?![\\w.])' : ''}`;
      const host = new RegExp(`(?<![\\w.-]|[^/]/)${escapeRegExp(old)}(?=${after})`, 'g');
      visitText(copy, (text, path) => {
        const isDnsName = path.at(-2) === 'dnsNames' || path.at(-1) === 'commonName';
        if (isDnsName && isBeside && text === old && isKind(copy, 'Certificate')) return name;
        return isDnsName || isSetting(path) ? text.replace(host, name) : text;
      });
    }
  }

  private checkDistinct(objects: readonly Manifest[]): void {
    const identity = (object: Manifest): string => {
      const name = this.renamed.get(identityOf(object))?.name ?? at(object, 'metadata', 'name');
      return identityOf({ ...object, metadata: { ...object.metadata, name: String(name) } });
    };
    const clashing = [...groupBy(objects, identity).values()].find(({ length }) => length > 1);
    if (!clashing) return;
    const names = clashing.map((object) => namesOf(this.chart, object)[0]).join(' and ');
    throw new OpsynthError(PLACE, `${names} would have the same name`, 'give each a name of its own');
  }
}

function isSetting(path: Path): boolean {
  return isCommandLine(path) || isVariable(path) || path[0] === 'data' || path[0] === 'stringData';
}

/** Kubernetes refuses to change a binding's role. Under another name, an upgrade to the other scope replaces the binding. */
export function nameReboundBindings({ marks, helpers }: ChartDraft, drafts: readonly ObjectDraft[]): void {
  for (const { object, forms } of drafts.filter((draft) => isBinding(draft.object))) {
    if (forms.every(({ source }) => equal(roleRefOf(source), roleRefOf(object)))) continue;
    for (const { tree } of forms) {
      const { kind, metadata } = tree;
      const role = `${roleRefOf(tree).kind}/${roleRefOf(tree).name}`;
      const words = [kind, metadata.namespace ?? '', metadata.name, role].map((word) => marks.expression(word));
      metadata.name = marks.markFor(`(${helpers.call('bindingName', `(list ${words.join(' ')})`)})`);
    }
  }
}
