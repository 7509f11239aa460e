/** Moves findings from the first line of their object to the line of their field, where a pull request's diff shows them. */
import { existsSync, statSync } from 'node:fs';
import { readText } from '../../base/text';
import { locate } from '../../base/yaml/read';
import type { Finding } from '../../review/finding';

/** Each finding parses its document again, so this many characters are spent on the worst of them, and no more. */
const BUDGET = 4_000_000;

export function atFieldLines(findings: readonly Finding[]): Finding[] {
  const files = new Map<string, string[]>();
  let budget = BUDGET;
  return findings.map((finding) => {
    const { file, line, path, object } = finding;
    if (file === undefined || line === undefined || !path || budget <= 0) return finding;
    if (!files.has(file)) {
      files.set(file, existsSync(file) && statSync(file).isFile() ? readText(file).split('\n') : []);
    }
    const lines = files.get(file)!;
    let end = line;
    while (end < lines.length && !/^---(\s|$)/.test(lines[end]!)) end++;
    const document = lines.slice(line - 1, end).join('\n');
    budget -= document.length;
    // In these documents an object's fields are elsewhere, or were made by the conversion.
    const kind = /^kind: *["']?(\w+)/m.exec(document)?.[1];
    if (
      !kind ||
      (!finding.permission && !object.startsWith(`${kind}/`)) ||
      /^(ClusterServiceVersion|Kustomization|\w*List)$/.test(kind)
    ) {
      return finding;
    }
    return { ...finding, line: line + locate(document, path).line - 1 };
  });
}
