import { Testing } from 'cdk8s';
import { PorterOperator } from '../../../lib/index';
import { nameOf } from '../../../lib/kube/object/manifest';
import { chartsOf, describeHelm, expectSameObjects, helmOk, HELMS } from './support';

const porter = (props = {}) => new PorterOperator(Testing.chart(), 'Porter', props);

describeHelm("Porter's chart", () => {
  test('has a chart for the CRDs, since it ships instances of them', () => {
    const { charts, notes, warnings } = chartsOf(porter());
    expect(charts.map(({ name }) => name)).toEqual(['porter-operator-crds', 'porter-operator']);
    expect(notes).toMatch(/AgentConfig.*\n.* porter-operator-crds .*\n.* porter-operator /);
    expect(warnings).toEqual([]);
    for (const version of HELMS) helmOk(version, ['lint', '--strict', ...charts.map(({ path }) => path)]);
  });

  test('in a namespace that it prepares, two servers would collide, unless it is built for that namespace', () => {
    const props = { namespaces: ['team-a', 'team-b'] };
    expect(() => chartsOf(porter(props)).template('helm4', 'team-a')).toThrow(/porter-grpc-\w+ would collide/);
    const there = porter({ ...props, namespace: 'team-a' });
    const built = there.render().objects.map(nameOf);
    expect(chartsOf(there).template('helm4', 'team-a').map(nameOf).sort()).toEqual(
      built.filter((name) => name !== 'Namespace/team-a').sort(),
    );
  });

  test.each([
    { props: {}, namespace: 'porter-operator-system', scope: undefined },
    { props: {}, namespace: '123', scope: 'cluster' },
    { props: {}, namespace: 'team', scope: 'namespaced' },
    { props: { scope: 'namespaced' }, namespace: 'team', scope: undefined },
    { props: { scope: 'namespaced' }, namespace: 'team', scope: 'cluster' },
    { props: { namespaces: [{ name: 'team-a' }, { name: 'team-b' }] }, namespace: 'team', scope: undefined },
    { props: { namespaces: ['team-a'] }, namespace: 'team-a', scope: 'namespaced' },
    { props: { namespaces: [{ name: 'team-a', server: true }] }, namespace: 'team', scope: undefined },
    { props: { server: { placement: 'deployment' } }, namespace: 'team', scope: 'namespaced' },
  ])('built with $props, renders as it builds in $namespace with scope $scope', ({ props, namespace, scope }) => {
    const built = porter({ ...props, namespace, ...(scope && { scope }) }).render().objects;
    const { template } = chartsOf(porter(props));
    for (const version of HELMS) {
      expectSameObjects(template(version, namespace, ...(scope ? [`--set=scope=${scope}`] : [])), built, namespace);
    }
  });
});
