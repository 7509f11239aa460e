/** An operator as plain data. The construct holds one, and the command uses it alone, since loading cdk8s takes as long as a small build. */
import type { Problem } from '../../base/errors';
import { notAccepted } from '../../diagnostics/accept';
import type { OperatorProps } from '../construct/props';
import { checkOptions } from '../options/check-options';
import { validateOptions } from '../options/validate';
import { editsFor, withEdits } from './edits';
import { runChecks, runStages } from './pipeline';
import type { Definition, Edit, Renderable, Rendering, Staged, Variant } from './rendering';

const CODE_KEYS = [
  'objects',
  'manager',
  'rules',
  'leaderElection',
  'warnings',
  'perInstall',
  'sourceInfo',
] satisfies (keyof OperatorProps)[];

/** @param place what errors name */
export function checkOperatorProps(props: OperatorProps, place: string): OperatorProps {
  const document = { placeOf: (): string => place };
  const checked = validateOptions(props, CODE_KEYS, document) as OperatorProps;
  checkOptions(checked, document);
  return checked;
}

export class PlainOperator implements Renderable {
  /** The install that the definition asks for. */
  public readonly base: Staged;
  /** That install, checked, while nothing is patched or removed. */
  private unedited?: Rendering;

  constructor(public readonly definition: Definition) {
    this.base = runStages(definition);
  }

  /** @param edits what a cdk8s app has changed on the objects of `base` */
  public render(variant?: Variant, edits: readonly Edit[] = []): Rendering {
    if (!variant && edits.length === 0) return (this.unedited ??= runChecks(this.base));
    if (!variant) return runChecks(withEdits(this.base, edits));
    const staged = runStages(this.definition, variant, this.base);
    const warnings = [...staged.warnings];
    const carried = editsFor(staged, edits, this.base, (warning) => warnings.push(warning));
    const context = { ...staged.context, built: withEdits(this.base, edits) };
    return runChecks(withEdits({ ...staged, warnings, context }, carried), variant);
  }
}

/** An operator's warnings, apart from those that its `accept` lists. */
export function warningsOf(operator: Renderable): readonly Problem[] {
  const { warnings, options } = operator.render();
  return notAccepted(warnings, options.accept);
}
