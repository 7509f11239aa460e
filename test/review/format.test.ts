import { withOrigin } from '../../lib/kube/object/manifest';
import { reportEntriesOf } from '../../lib/review/report/entries';
import { formatGithub, formatJson, formatSummary, formatText } from '../../lib/review/report/format';
import { formatMarkdown, LEAST_BYTES } from '../../lib/review/report/markdown';
import { reviewObjects } from '../../lib/review/review';
import { binding, crd, deployment, inApp, object, role, rule, version } from './fixtures';

const small = reviewObjects(
  [withOrigin(object('v1', 'Namespace', 'app'), { file: 'old.yaml', line: 1 }), deployment()],
  [
    withOrigin(role('r', [rule('list', 'secrets')]), { file: 'a,b.yaml', line: 7 }),
    binding('b', 'ClusterRole/r'),
    deployment({ image: 'example.com/a:1.1' }),
  ],
);

const many = <T>(count: number, make: (name: string) => T) =>
  Array.from({ length: count }, (_, index) => make(`näme-${index}`));
const large = reviewObjects(
  many(900, (name) => object('v1', 'Namespace', name)),
  [
    ...many(900, (name) => inApp('v1', 'ConfigMap', name)),
    role(
      'r',
      many(900, (name) => rule(name, name)),
    ),
    binding('b', 'ClusterRole/r'),
    deployment(),
  ],
);

describe('text', () => {
  test('gives the verdict, what to do, and then the worst', () => {
    expect(
      formatText(small)
        .replace(/:[0-9a-f]{12}/g, ':HASH')
        .split('\n'),
    ).toEqual([
      'Verdict: breaking (1 breaking, 1 risky, 2 info)',
      'Before merging:',
      '  * data-removed: Deleting it deletes what it holds. Move the data first, or keep the object.',
      '  * permission-gained: Check that the subject needs this access.',
      'Notes:',
      '  * The new version holds no CRDs, so changes to its API, if it has one, cannot be seen.',
      'breaking data-removed',
      '  - Namespace/app: is removed, and with it every object in it (data-removed:HASH)',
      'risky permission-gained',
      '  - ServiceAccount/app/manager: gains list on secrets cluster-wide [Secrets], through ClusterRole/r (permission-gained:HASH)',
      'info image-changed',
      '  - Deployment/app/a: spec.template.spec.containers[main].image "example.com/a:1" -> "example.com/a:1.1"',
      'info object-added',
      '  - ClusterRole/r, ClusterRoleBinding/b: is added',
      '',
    ]);
    expect(formatText(small, { colour: true })).toContain('\x1b[1;31mVerdict: breaking\x1b[0m');
    expect(formatText(reviewObjects([], []))).toBe('Verdict: no changes\n');
  });

  test('the summary has at most 40 lines, and counts what it leaves out', () => {
    const lines = formatSummary(large).trimEnd().split('\n');

    expect(lines).toHaveLength(40);
    expect(lines.at(-1)).toMatch(/^Not listed: \d+ breaking \(\d+ data-removed\); 899 risky .*; 2 info /);
  });

  test('stays under 15 KB, shows each serious rule, and counts the rest; `all` lists every finding', () => {
    const text = formatText(large);
    const left = [
      ...text
        .split('\n')
        .at(-2)
        .matchAll(/(\d+) (?:breaking|risky|info) /g),
    ].map(([, count]) => Number(count));

    expect(Buffer.byteLength(text)).toBeLessThan(15_000);
    expect(text).toMatch(/\nbreaking data-removed\n[^]*\nrisky permission-gained\n[^]*\nrisky registry-added\n/);
    expect(left.reduce((a, b) => a + b) + text.match(/^ {2}- /gm).length).toBe(reportEntriesOf(large.findings).length);
    expect(formatText(large, { all: true }).match(/^ {2}- /gm)).toHaveLength(large.findings.length);
  });

  test('stays under 5 KB when nothing in it is urgent, and so does the Markdown before it is expanded', () => {
    const review = reviewObjects(
      [],
      [
        role(
          'r',
          many(900, (name) => rule(name, name)),
        ),
        binding('b', 'ClusterRole/r'),
      ],
    );

    expect(Buffer.byteLength(formatText(review))).toBeLessThan(5000);
    expect(Buffer.byteLength(formatMarkdown(review).split('<details>')[0])).toBeLessThan(5000);
  });
});

describe('Markdown', () => {
  test('leads with the verdict and what to do, and folds the detail', () => {
    expect(formatMarkdown(small)).toMatch(
      /^## Verdict: breaking\n[^#]*### Before merging[^#]*### Notes[^#]*### Breaking[^#]*### New permissions\n\n\| Subject[^#]*\*\*Secrets\*\*[^#]*<details>[^]*a:1.1[^]*<\/details>\n$/,
    );
  });

  test.each([undefined, LEAST_BYTES, 5000])('fits in %s bytes, and says how much it leaves out', (most) => {
    const markdown = formatMarkdown(large, most);
    const shown = markdown.match(/^[-|] <code>/gm)?.length ?? 0;

    expect(Buffer.byteLength(markdown)).toBeLessThanOrEqual(most ?? 60_000);
    expect(markdown).toContain(`leaves out ${large.findings.length - shown} findings`);
    expect(markdown.split('<details>')).toHaveLength(markdown.split('</details>').length);
  });

  test('keeps some of each kind of risk when it is cut', () => {
    expect(formatMarkdown(large)).toMatch(
      /### Breaking[^]*### New permissions[^]*### Risky: registry-added[^]*<details>/,
    );
  });
});

test('annotations have a level, a file and a line, worst first', () => {
  expect(
    formatGithub(small)
      .split('\n')
      .slice(0, 3)
      .map((line) => line.split('::')[1]),
  ).toEqual([
    'error file=old.yaml,line=1,title=breaking%3A data-removed',
    'warning file=a%2Cb.yaml,line=7,title=risky%3A permission-gained',
    'notice title=info%3A image-changed',
  ]);
});

describe('text from an object stays text', () => {
  const MARKUP =
    '</details><img src=x> `a` **b** _c_ [d](http://e.example) www.f.example me@f.example | @octocat #1 $g$ ~~h~~ &lt; \\ %0A\n# i\r\n::error file=j::k ##[error]l \x1b[31m\u202E\u0085';
  const side = (text) =>
    [
      withOrigin(object('v1', MARKUP, MARKUP, { metadata: { annotations: { [MARKUP]: text, plain: text } } }), {
        file: MARKUP,
        line: 1,
      }),
      crd([version('v1', { type: 'object', properties: { [text]: { type: 'string' } } })]),
      role(MARKUP, [rule('get', 'pods', '', { verbs: [text], resources: [text], resourceNames: [text] })]),
      binding(MARKUP, `ClusterRole/x`, MARKUP, [{ kind: 'User', name: MARKUP }]),
    ].map((item) => (item.roleRef ? { ...item, roleRef: { kind: 'ClusterRole', name: MARKUP } } : item));
  const waivers = [{ rule: 'permission-lost', object: `User/${MARKUP}`, reason: MARKUP, place: 'waivers' }];
  const review = reviewObjects(side('old'), side(MARKUP), { waivers });
  const ACTS = /[^\P{Cc}\n]|\u202E|##\[/u;

  test.each([formatSummary(review), formatText(review, { all: true })])('in text (%#)', (text) => {
    expect(text).toContain('</details><img src=x>');
    expect(text).not.toMatch(ACTS);
    expect(
      text
        .trimEnd()
        .split('\n')
        .filter((line) => !/^(Verdict|Before|Notes|Not listed|breaking|risky|info|waived| {2}[-*] )/.test(line)),
    ).toEqual([]);
  });

  test('in JSON', () => {
    expect(formatJson(review)).not.toMatch(ACTS);
    expect(JSON.parse(formatJson(review)).findings.map((finding) => finding.object)).toContain(`${MARKUP}/${MARKUP}`);
  });

  test('in annotations', () => {
    const lines = formatGithub(review).trimEnd().split('\n').slice(0, -2);

    expect(lines).toHaveLength(review.findings.length);
    for (const line of lines) {
      expect(line).toMatch(/^::(error|warning|notice) (file=[^,:]+,line=1,)?title=[^,:]+::/);
      expect([line.split('::').length, line.split('%0A').length]).toEqual([3, 2]);
      expect(line).not.toMatch(ACTS);
    }
  });

  test('in Markdown', () => {
    const markdown = formatMarkdown(review);
    const code = [...markdown.matchAll(/<code>(.*?)<\/code>/g)].map(([, inner]) => inner);
    const outside = markdown.replace(/<code>.*?<\/code>/g, '');

    expect(review.waived).toHaveLength(1);
    expect(markdown).not.toMatch(ACTS);
    expect(code.join(' ').replace(/&#\d+;(<wbr>)?/g, ' ')).not.toMatch(/[<>`*[\]|@#$~&\\]|\b_|_\b|::|:\/|www\./);
    expect(code.map((inner) => inner.replace(/&#(\d+);/g, (_, point) => String.fromCharCode(point))).join()).toContain(
      '</details><img src=x> `a` **b**',
    );
    expect(markdown).toContain('me&#64;<wbr>f.example');
    expect(outside).not.toMatch(/img|octocat|example|::|[$~&\\]/);
    expect(outside.match(/<[^>]*>/g).join('')).toBe('<details><summary></summary></details>'.repeat(2));
    expect(
      markdown
        .split('\n')
        .filter((line) => line.startsWith('|'))
        .map((line) => line.split('|').length),
    ).toEqual([8, 8, 8]);
  });
});

test('Markdown keeps a quoted value in one piece', () => {
  const review = reviewObjects([deployment({ args: ['a'] })], [deployment({ args: ['one (two) three'] })]);

  expect(formatMarkdown(review)).toContain('"one (two) three"');
});
