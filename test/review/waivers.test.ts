import fc from 'fast-check';
import { OpsynthError } from '../../lib/base/errors';
import { reviewObjects } from '../../lib/review/review';
import { parseWaivers } from '../../lib/review/waivers';
import { object } from './fixtures';
import { runsOf } from '../support/tools';

const before = [object('v1', 'Namespace', 'a'), object('v1', 'Namespace', 'b')];
const [{ id }] = reviewObjects(before, []).findings;
const FILE = `apiVersion: opsynth/v1
waivers:
  - id: ${id}
    reason: It is empty.
  - rule: data-removed
    object: Namespace/b
    reason: "Moved: see the runbook"
  - {id: "crd-removed:000000000000", reason: old}
`;

test('waived findings keep their reason and leave the verdict; a waiver that matches nothing is named', () => {
  expect(reviewObjects(before, [], { waivers: parseWaivers(FILE, 'w.yaml') })).toMatchObject({
    verdict: 'none',
    findings: [],
    waived: [
      { object: 'Namespace/a', reason: 'It is empty.' },
      { object: 'Namespace/b', reason: 'Moved: see the runbook' },
    ],
    unusedWaivers: [{ place: 'w.yaml: waivers[2]' }],
  });
});

test('a waiver covers only its own finding', () => {
  const { findings } = reviewObjects(before, [], { waivers: parseWaivers(FILE, 'w.yaml').slice(0, 1) });

  expect(findings).toMatchObject([{ object: 'Namespace/b', severity: 'breaking' }]);
});

test.each(['', '# none yet\n', 'waivers:\n', '{"waivers": []}'])('%j has no waivers', (text) => {
  expect(parseWaivers(text, 'w.yaml')).toEqual([]);
});

test.each([
  [FILE.replace('It is empty.', '" "'), 'w.yaml:3: the waiver has no reason'],
  [FILE.replace('object:', 'objekt:'), "w.yaml:6: unknown key 'waivers[1].objekt'; did you mean 'object'?"],
  [
    FILE.replace('    object: Namespace/b\n', ''),
    "w.yaml:5: the waiver does not say what it accepts; give either 'id', or both 'rule' and 'object'",
  ],
  [
    FILE.replace('rule: data-removed', 'rule: data-remove'),
    `w.yaml:5: there is no rule "data-remove"; did you mean 'data-removed'?`,
  ],
  [FILE.replace(id, 'data-removed'), 'w.yaml:3: "data-removed" is not the id of a finding'],
  [FILE.replace('It is empty.', '[a]'), "w.yaml:4: 'waivers[0].reason' is a list; give text"],
  [FILE.replace('/v1', '/v2'), 'w.yaml:1: this opsynth reads only apiVersion opsynth/v1'],
  [`${FILE}---\n${FILE}`, 'w.yaml:10: the file has more than one document'],
  ['- a', 'w.yaml:1: the content is a list'],
])('%#: a mistake is told with its line', (text, message) => {
  expect(() => parseWaivers(text, 'w.yaml')).toThrow(message);
});

test('a mutated file gives waivers or an OpsynthError, and nothing else', () => {
  const pieces = fc.constantFrom(
    '',
    '\n',
    ' ',
    ':',
    '- ',
    '"',
    "'",
    '{',
    '}',
    '[',
    ']',
    '&a ',
    '*a',
    '<<: ',
    '!!binary ',
    '!x ',
    '? ',
    '|',
    '#',
    '---\n',
    '\0',
    '\t',
    'null',
    '1e999',
    '99999999999999999',
    '__proto__',
    '%',
  );
  const edit = fc.tuple(fc.nat(FILE.length), fc.nat(30), pieces);
  const outcomes = { read: 0, refused: 0 };
  fc.assert(
    fc.property(
      fc.constantFrom(FILE, JSON.stringify({ waivers: [{ id, reason: 'why' }] })),
      fc.array(edit, { minLength: 1, maxLength: 4 }),
      (seed, edits) => {
        const text = edits.reduce(
          (current, [at, length, piece]) => current.slice(0, at) + piece + current.slice(at + length),
          seed as string,
        );
        try {
          reviewObjects(before, [], { waivers: parseWaivers(text, 'w.yaml') });
          outcomes.read++;
        } catch (error) {
          if (!(error instanceof OpsynthError)) throw error;
          outcomes.refused++;
        }
      },
    ),
    { seed: 8, numRuns: runsOf(5000) },
  );

  expect(Math.min(outcomes.read, outcomes.refused)).toBeGreaterThan(runsOf(100));
});

test('a waiver whose object is misspelt is told the right one', () => {
  const waivers = parseWaivers('waivers: [{rule: data-removed, object: namespace/b, reason: gone}]', 'w.yaml');

  expect(reviewObjects(before, [], { waivers }).unusedWaivers).toMatchObject([
    { remedy: "did you mean the object 'Namespace/b'?" },
  ]);
});

test.each([
  { object: 'ConfigMap/c', namespaces: ['a', 'b'], open: [] },
  { object: 'ConfigMap/a/c', namespaces: ['a', 'b'], open: ['ConfigMap/b/c'] },
  { object: 'ConfigMap/c', namespaces: ['a', undefined], open: ['ConfigMap/a/c'] },
])('a waiver of $object, among $namespaces, leaves $open', ({ object: name, namespaces, open }) => {
  const maps = namespaces.map((namespace) => ({
    apiVersion: 'v1',
    kind: 'ConfigMap',
    metadata: { name: 'c', namespace },
  }));
  const waivers = parseWaivers(`waivers: [{rule: object-removed, object: ${name}, reason: gone}]`, 'w.yaml');

  expect(reviewObjects(maps, [], { waivers }).findings.map((finding) => finding.object)).toEqual(open);
});
