import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { explain, writeOutputs } from '../../lib';
import { parseYaml } from '../../lib/base/yaml/read';
import { Report } from '../../lib/diagnostics/report';
import { explanations } from '../../lib/explain';
import { scratch, writeFiles } from '../support/files';
import { newOperator, objectsOf, warned } from '../support/operators';
import { opsynth } from '../support/tools';

const SOURCE = ['one', 'two']
  .map(
    (name) =>
      `{apiVersion: v1, kind: ConfigMap, metadata: {name: ${name}, namespace: a}, data: {registry: example.org}}`,
  )
  .join('\n---\n');
const rule = 'image-not-mirrored';
const reason = 'Nothing is pulled from there.';
const operatorWith = (accept) => newOperator({ objects: objectsOf(SOURCE), images: { registry: 'm.test' }, accept });
const write = (accept, options = {}) =>
  writeOutputs(operatorWith(accept), { outdir: scratch(), quiet: true, ...options });
const places = (warnings) => warnings.map(({ id, place }) => `${id} ${place}`);

describe('accept', () => {
  test.each([
    [undefined, []],
    ['ConfigMap/one', [`${rule} ConfigMap/a/two`]],
    ['ConfigMap/a/two', [`${rule} ConfigMap/a/one`]],
  ])('with the object %s leaves %j', (object, left) => {
    expect(places(operatorWith([{ rule, object, reason }]).warnings)).toEqual(left);
    expect(places(write([{ rule, object, reason }]).warnings)).toEqual(left);
  });

  test.each([
    [{ rule: 'image-not-mirored' }, rule],
    [{ rule, object: 'ConfigMap/a/onf' }, 'ConfigMap/a/one'],
    [{ rule, object: 'ConfigMap/b/one' }, 'ConfigMap/a/one'],
  ])('reports %j, which matches nothing, and suggests %s', (entry, meant) => {
    const { warnings } = write([{ ...entry, reason }]);
    expect(warned(warnings, rule)).toHaveLength(2);
    expect(warnings.at(-1)).toMatchObject({
      id: 'accept-unused',
      place: 'accept[0]',
      remedy: expect.stringContaining(meant),
    });
  });

  test("takes a caller's own id", () => {
    const warnings = [{ id: 'mine', place: 'here', cause: 'a', remedy: 'b' }];
    expect(newOperator({ objects: objectsOf(SOURCE), warnings, accept: [{ rule: 'mine', reason }] }).warnings).toEqual(
      [],
    );
  });

  test.each([
    ['ConfigMap/a/one data.registry', 'ConfigMap/one', 0],
    ['ConfigMap/a/one data.registry', 'ConfigMap/a/one', 0],
    ['ConfigMap/a/one', 'ConfigMap/b/one', 1],
    ['in.yaml:3', 'in.yaml', 0],
  ])("reads a caller's own place %s, for the object %s", (place, object, left) => {
    const warnings = [{ id: 'mine', place, cause: 'a', remedy: 'b' }];
    expect(
      newOperator({ objects: [], name: 'a', warnings, accept: [{ rule: 'mine', object, reason }] }).warnings,
    ).toHaveLength(left);
  });

  test('matches the object of a warning, and not the text of its place', () => {
    const objects = objectsOf(SOURCE.replace('one', '"two words"'));
    const left = (object) =>
      newOperator({ objects, images: { registry: 'm.test' }, accept: [{ rule, object, reason }] }).warnings;
    expect(left('ConfigMap/two words')).toMatchObject([{ object: { kind: 'ConfigMap', namespace: 'a', name: 'two' } }]);
    expect(left('ConfigMap/two')).toMatchObject([{ object: { name: 'two words' } }]);
  });

  test.each([{ rule }, { rule, reason: ' ' }])('needs a reason: %j', (entry) => {
    expect(() => operatorWith([entry])).toThrow(/accept\[0\]\.reason/);
  });
});

test.each([
  [{ patches: [{ target: { kind: 'Secret' }, patch: { data: {} } }] }, 'patches[0].patch', ['patches', 0, 'patch']],
  [{ exclude: [{ kind: 'Secret' }] }, 'exclude[0]', ['exclude', 0]],
  [{ crds: { include: ['none'] } }, 'crds.include', ['crds', 'include']],
])('the error for %j carries the path of its option', (props, place, option) => {
  expect(() => newOperator({ objects: objectsOf(SOURCE), ...props }).render()).toThrow(
    expect.objectContaining({ problem: expect.objectContaining({ place, option }) }),
  );
});

describe('strict', () => {
  test('in the library throws, and writes nothing', () => {
    const outdir = join(scratch(), 'dist');
    expect(() => write([], { outdir, strict: true })).toThrow(/2 warnings/);
    expect(existsSync(outdir)).toBe(false);
    expect(write([{ rule, reason }], { outdir, strict: true }).files).not.toEqual([]);
  });

  test('in the command exits 1 until the warning is accepted', () => {
    const cwd = scratch();
    const config = 'source: in.yaml\nimages: {registry: m.test}\n';
    writeFiles(cwd, { 'in.yaml': SOURCE, 'opsynth.yaml': config });
    const refused = opsynth(['build', '--strict'], { cwd });
    expect(refused.status).toBe(1);
    expect(refused.stderr).toMatch(/^warning: ConfigMap\/a\/one, ConfigMap\/a\/two: .+; .+ \[image-not-mirrored\]\n$/);
    expect(existsSync(join(cwd, 'dist'))).toBe(false);
    expect(opsynth(['build'], { cwd }).status).toBe(0);
    expect(opsynth(['build', '--check', '--strict'], { cwd }).status).toBe(1);

    writeFiles(cwd, { 'opsynth.yaml': `${config}accept:\n- {rule: ${rule}, reason: ${reason}}\n` });
    expect(opsynth(['build', '--check', '--strict'], { cwd })).toMatchObject({ status: 0, stderr: '' });
  });
});

describe('explain', () => {
  test('has whole sentences for every id', () => {
    const wrong = [...explanations()].filter(
      ([id, text]) => !/^[a-z0-9]+(-[a-z0-9]+)*$/.test(id) || !/\. .+\.$/s.test(text),
    );
    expect(wrong).toEqual([]);
  });

  test('knows the rules of review, and suggests an id', () => {
    expect(explain('crd-removed')).toContain('breaking');
    expect(() => explain('image-not-mirored')).toThrow(`'${rule}'`);
  });

  test('as a command prints the same text, and exits 2 for an unknown id', () => {
    expect(opsynth(['explain', rule]).stdout.replaceAll('\n', ' ').trim()).toBe(explain(rule));
    expect(opsynth(['explain']).stdout.split('\n')).toContain(rule);
    expect(opsynth(['explain', 'nothing']).status).toBe(2);
  });
});

describe('a stop', () => {
  const object = { kind: 'Secret', namespace: 'a', name: 'login' };
  const stop = {
    id: 'secret-in-output',
    place: 'Secret/a/login',
    object,
    cause: 'it leaks',
    remedy: 'hide it',
    stops: true,
  };

  test('blocks a run until the entry that it shows is pasted', () => {
    const report = new Report({ blocks: true });
    report.relay([stop]);
    expect(report.refusal.cause).toBe('1 stop is not accepted');
    const [first, , ...entry] = report.text().split('\n');
    expect(first).toBe('stop: Secret/a/login: it leaks; hide it [secret-in-output]');

    const again = new Report({ blocks: true });
    again.forFolder('', ([...parseYaml(entry.join('\n'), 'pasted')][0].value as any).accept).relay([stop]);
    expect([again.refusal, again.text()]).toEqual([undefined, '']);
  });

  test('is lifted by its id, and is a warning in a run that writes nothing', () => {
    const [accepting, reading] = [new Report({ blocks: true, accept: [stop.id] }), new Report()];
    for (const report of [accepting, reading]) report.relay([stop]);
    expect([accepting.refusal, accepting.text(), reading.refusal]).toEqual([undefined, '', undefined]);
    expect(reading.text()).toMatch(/^warning: /);
  });
});
