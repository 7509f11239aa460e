import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { ROOT } from './support/tools';

/** The files that each file of lib/ imports or exports from, be it only a type. */
function importGraph() {
  const files = readdirSync(join(ROOT, 'lib'), { recursive: true, encoding: 'utf8' }).filter((file) =>
    file.endsWith('.ts'),
  );
  const importsOf = (file) =>
    [
      ...readFileSync(join(ROOT, 'lib', file), 'utf8').matchAll(/\b(?:from |import |import\(|require\()'(\.[^']+)'/g),
    ].map(([, path]) => `${join(dirname(file), path.replace(/\.js$/, ''))}.ts`);
  return new Map(files.map((file) => [file, importsOf(file)]));
}

function cyclesIn(graph: Map<string, string[]>) {
  const [cycles, seen] = [[], new Set()];
  const visit = (file, trail) => {
    if (trail.includes(file)) cycles.push([...trail.slice(trail.indexOf(file)), file].join(' -> '));
    if (seen.has(file)) return;
    seen.add(file);
    for (const next of graph.get(file) ?? []) visit(next, [...trail, file]);
  };
  for (const file of graph.keys()) visit(file, []);
  return cycles;
}

test('lib/ has no import cycle, of types either', () => {
  expect(cyclesIn(importGraph())).toEqual([]);
});

test('an import that closes a cycle is found', () => {
  const graph = importGraph();
  graph.get('api.ts').push('index.ts');

  expect(cyclesIn(graph)).toContain('api.ts -> index.ts -> api.ts');
});
