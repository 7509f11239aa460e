/** What Flux and Argo CD are given to install. */
import { paragraphs } from '../markdown';
import type { OperatorGitOps } from './options';

/** An output folder that a controller applies. */
export interface Unit {
  readonly name: string;
  /** Below the environment's folder. */
  readonly folder: string;
  /** For Flux, the bases in the folder that must be applied one after another. Empty where the folder works as one. */
  readonly bases: readonly { readonly name: string; readonly path: string }[];
  /** The units that must be ready first, each with the reason. */
  readonly after: ReadonlyMap<string, string>;
  readonly wave: number;
  /** Set where no object says which namespace it is for. */
  readonly targetNamespace?: string;
  readonly gitops?: OperatorGitOps;
}

export const GITOPS_FOLDER = '_gitops';

export function controllerReadme(units: readonly Unit[], title: string, howTo: readonly string[]): string {
  const lines = units.map(({ name, after }) => {
    const reasons = [...after].map(
      ([other, reason]) => `\n  - after \`${other}\`, since ${reason.replace(/\w+\/\S+/g, '`$&`')}`,
    );
    return `- \`${name}\`${reasons.join('')}`;
  });
  return paragraphs([`# ${title}`, ...howTo, 'They are installed in this order:', lines.join('\n')]);
}
