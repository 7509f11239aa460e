import { clustersOf, formerInstalls } from '../../lib/commands/verify/clusters';
import { inApp } from '../review/fixtures';

/** `a=1` is an object named a with the content 1. */
const install = (folder: string, ...objects: string[]) => ({
  folder,
  objects: objects.map((text) => inApp('v1', 'ConfigMap', text.split('=')[0], { data: { text } })),
});
const names = (installs) => installs.map(({ folder }) => folder).join(' ');

test.each([
  {
    name: 'neighbours share a cluster',
    installs: [install('a', 'a', 'shared'), install('b', 'b', 'shared')],
    want: ['a b'],
  },
  {
    name: 'environments do not',
    installs: [install('dev/a', 'a'), install('dev/b', 'b'), install('prod/a', 'a')],
    want: ['dev/a dev/b', 'prod/a'],
  },
  {
    name: 'each alternative gets the neighbours that it fits',
    installs: [install('base', 'b'), install('one', 'a=1'), install('two', 'a=2')],
    want: ['base one', 'base two'],
  },
  { name: 'the side itself is alone', installs: [install('.', 'a'), install('b', 'b')], want: ['.', 'b'] },
])('$name', ({ installs, want }) => {
  expect(clustersOf(installs).map(names)).toEqual(want);
});

test.each([
  {
    name: 'the folder of the same name',
    before: [install('one', 'a=1'), install('two', 'a=2')],
    after: [install('one', 'a=3'), install('two', 'a=4')],
    want: ['one', 'two'],
  },
  {
    name: 'a neighbour that is deleted',
    before: [install('a', 'a'), install('b', 'b')],
    after: [install('a', 'a')],
    want: ['a b'],
  },
  {
    name: 'a folder that has moved',
    before: [install('.', 'a=1')],
    after: [install('dev/a', 'a=2'), install('prod/a', 'a=3'), install('other/b', 'b')],
    want: ['.', '.', ''],
  },
  {
    name: 'not an alternative that is deleted',
    before: [install('one', 'a=1'), install('two', 'a=2')],
    after: [install('two', 'a=3')],
    want: ['two'],
  },
])('a cluster is upgraded from $name', ({ before, after, want }) => {
  expect(clustersOf(after).map((cluster) => names(formerInstalls(cluster, before, after)))).toEqual(want);
});
