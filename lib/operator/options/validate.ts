/** Checks an operator's options, as opsynth.yaml or code gives them. */
import { schemaNamed } from '../../base/schema';
import { validateAs, type Document } from '../../base/validate';

const ROOT = schemaNamed('ProjectSchema');
/** The keys of a project file that has several operators. */
export const PLATFORM_KEYS = ['operators', 'defaults', 'environments', 'gitops'];
const PROJECT_KEYS = ['apiVersion', 'source', 'outputs', ...PLATFORM_KEYS];

/** Checks the settings of one operator in opsynth.yaml. Gives its values, with empty keys left out. */
export function validateProject(value: unknown, document: Document): unknown {
  return validateAs({ ...ROOT, required: ['source'] }, value, document);
}

/** Checks the keys that `Operator` shares with opsynth.yaml. `otherKeys` are allowed, and not looked into. */
export function validateOptions(options: object, otherKeys: readonly string[], document: Document): unknown {
  const shared = Object.entries(ROOT.properties ?? {}).filter(([key]) => !PROJECT_KEYS.includes(key));
  const properties = Object.fromEntries([...shared, ...otherKeys.map((key) => [key, {}] as const)]);
  return validateAs({ type: 'object', properties, additionalProperties: false }, options, document);
}
