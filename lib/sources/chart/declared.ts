/** What a chart says of its own release, in Chart.yaml or in its entry of an index. */
import { OpsynthError } from '../../base/errors';
import { at, stringAt } from '../../base/json';
import { parseYaml } from '../../base/yaml/read';

/** The lines of Artifact Hub's annotation, which is a YAML list of texts or of kinds and descriptions. Helm never reads it, so it may be broken. */
export function changesDeclaredIn(metadata: unknown): string[] {
  try {
    const [document] = parseYaml(stringAt(metadata, 'annotations', 'artifacthub.io/changes') ?? '', '');
    return [document?.value ?? []].flat().flatMap((item: unknown) => {
      const [kind, text] = [stringAt(item, 'kind'), stringAt(at(item, 'description') ?? item)];
      return text ? (kind ? `${kind}: ${text}` : text) : [];
    });
  } catch (error) {
    if (error instanceof OpsynthError) return [];
    throw error;
  }
}

/** Where to read more. */
export function linkDeclaredIn(metadata: unknown): string | undefined {
  return stringAt(metadata, 'sources', 0) ?? stringAt(metadata, 'home');
}
