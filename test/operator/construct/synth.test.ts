import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ApiObject, App, Chart, Helm, Include, JsonPatch, Lazy, Testing, YamlOutputType } from 'cdk8s';
import * as kplus from 'cdk8s-plus-28';
import { Construct } from 'constructs';
import { GrpcServer, loadSource, Operator, writeOutputs } from '../../../lib/api';
import { identityOf } from '../../../lib/kube/object/manifest';
import { scratch } from '../../support/files';
import { kiln } from '../../support/kiln';
import { objectsOf, view, WIDGET } from '../../support/operators';
import { describeWith, tool } from '../../support/tools';

const MANAGER = { name: 'kiln', manager: { image: 'example.com/kiln:1.0.0' } };
const RULES = [{ apiGroups: [''], resources: ['configmaps'], verbs: ['get'] }];
const named = (name, more = {}) => ({ metadata: { name, ...more } });
const deployment = (scope, name, more = {}) =>
  new kplus.Deployment(scope, name, { ...named(name), containers: [{ image: 'example.com/a:1' }], ...more });
const read = (...path) => objectsOf(readFileSync(join(...path), 'utf8'));
const synth = (chart) => view({ objects: Testing.synth(chart) });

function start(props = {}, chartProps = {}, appProps = {}) {
  const app = new App({ outdir: scratch(), ...appProps });
  const chart = new Chart(app, 'kiln', chartProps);
  return { app, chart, operator: new Operator(chart, 'Kiln', { ...MANAGER, ...props }) };
}

function printedBy(action) {
  const write = jest.spyOn(process.stderr, 'write').mockImplementation(() => true);
  try {
    action();
    return write.mock.calls.join('');
  } finally {
    write.mockRestore();
  }
}

describe('both writers', () => {
  test('give the same objects in the same order, those beside the operator too', () => {
    const { app, chart, operator } = kiln(scratch());
    const secret = new kplus.Secret(chart, 'Token', named('token'));
    secret.permissions.grantRead(operator.serviceAccount);
    new kplus.ConfigMap(operator, 'Late', named('late')).node.addDependency(secret);
    operator.node.addDependency(new kplus.ConfigMap(chart, 'First', named('first')));
    const outdir = scratch();

    writeOutputs(operator, { outdir, strict: true });
    app.synth();

    const objects = read(app.outdir, 'kiln.k8s.yaml');
    expect(readdirSync(app.outdir)).toEqual(['kiln.k8s.yaml']);
    expect(objects).toEqual(read(outdir, 'kiln.k8s.yaml'));
    expect(objects).toEqual(Testing.synth(chart));
    expect(objects).toEqual(objectsOf(app.synthYaml()));
    expect(view({ objects }).one('Secret').metadata).toEqual({ name: 'token', namespace: 'kiln-system' });
  });

  test.each(['synth', 'writeOutputs'])('%s prints each warning once', (writer) => {
    const { app, chart, operator } = start({
      scope: 'namespaced',
      rules: [{ ...RULES[0], resources: ['nodes', 'pods'] }],
    });

    const printed = printedBy(() =>
      writer === 'synth' ? app.synth() : writeOutputs(operator, { outdir: app.outdir }),
    );

    expect(printed.match(/nodes.*\[grant-dropped\]/g)).toHaveLength(1);
    expect(printedBy(() => Testing.synth(chart))).toBe('');
  });

  test.each([
    { where: 'in the operator', make: ({ operator }) => new Construct(operator, 'Strict') },
    { where: 'beside it', make: ({ chart }) => new Construct(chart, 'Strict') },
  ])('run a validation $where, and write nothing', ({ make }) => {
    const made = start();
    make(made).node.addValidation({ validate: () => ['too loud'] });

    expect(() => made.app.synth()).toThrow(/Strict\] too loud/);
    expect(() => writeOutputs(made.operator, { outdir: made.app.outdir })).toThrow(/Strict\] too loud/);
    expect(readdirSync(made.app.outdir)).toEqual([]);
  });

  test('write nothing while a stop is not accepted', () => {
    const synthWith = (accept) => {
      const { app, operator, firings } = kiln(scratch(), { accept });
      new ApiObject(operator, 'Sample', { apiVersion: `${firings.apiGroup}/v1`, kind: 'Firing', spec: { cone: 0 } });
      return { app, operator };
    };
    const [{ app, operator }, accepted] = [
      synthWith([]),
      synthWith([{ rule: 'custom-resource-invalid', reason: 'a' }]),
    ];

    for (const write of [() => app.synth(), () => writeOutputs(operator, { outdir: app.outdir })]) {
      expect(printedBy(() => expect(write).toThrow('1 stop is not accepted'))).toMatch(/^stop: Firing/m);
    }
    accepted.app.synth();

    expect([readdirSync(app.outdir), readdirSync(accepted.app.outdir)]).toEqual([[], ['kiln.k8s.yaml']]);
  });

  test('run the validations of perInstall, and one that reads the warnings', () => {
    const failing = start({ perInstall: (scope) => (scope.node.addValidation({ validate: () => ['no'] }), {}) });
    const { operator } = start({ warnings: [{ place: 'a', cause: 'doubt', remedy: 'c' }] });
    operator.node.addValidation({ validate: () => operator.warnings.map(({ cause }) => cause) });

    expect(() => failing.operator.render()).toThrow('] no');
    expect(() => operator.render()).toThrow('] doubt');
  });
});

describe('app.synth()', () => {
  test.each([
    { data: { mode: '0o14' }, place: 'data.mode' },
    { data: { '<<': 'x' }, place: '<<' },
    { data: { tab: '\ta\nb' }, place: 'data.tab' },
    { data: { bell: 'a\u007fb' }, place: 'data.bell' },
  ])("stops where cdk8s' writer would change $data", ({ data, place }) => {
    const { app, chart, operator } = start();
    new kplus.ConfigMap(operator, 'Odd', { ...named('odd'), data });

    expect(() => app.synth()).toThrow(new RegExp(`ConfigMap/kiln-system/odd .*${place}.*would change this value`));
    expect(existsSync(join(app.outdir, 'kiln.k8s.yaml'))).toBe(false);
    expect(synth(chart).one('ConfigMap').data).toEqual(data);
  });

  test.each(Object.values(YamlOutputType).filter(Number.isInteger))(
    'writes what is rendered in layout %s',
    (yamlOutputType) => {
      const { app, operator } = start({ rules: RULES }, {}, { yamlOutputType, recordConstructMetadata: true });
      new kplus.ConfigMap(operator, 'Settings', named('settings'));

      app.synth();

      const files = readdirSync(app.outdir, { recursive: true, encoding: 'utf8' }).filter((name) =>
        name.endsWith('.yaml'),
      );
      expect(files.flatMap((file) => read(app.outdir, file).map(identityOf)).sort()).toEqual(
        operator.render().objects.map(identityOf).sort(),
      );
      expect(operator.node.findChild('Settings').node.path).toBe('kiln/Kiln/Settings');
    },
  );

  test('stops where a file for each object would lose one', () => {
    const props = { rules: RULES, watch: { namespaces: ['a', 'b'] } };
    const { app } = start(props, {}, { yamlOutputType: YamlOutputType.FILE_PER_RESOURCE });

    expect(() => app.synth()).toThrow('Role/b/kiln-manager-role: cdk8s would write it to the same file');
  });

  test("gives a chart's own toJson the rendered objects", () => {
    class Kinds extends Chart {
      toJson() {
        return super.toJson().map(({ kind }) => kind);
      }
    }
    const chart = new Kinds(Testing.app(), 'kinds');
    new Operator(chart, 'Kiln', MANAGER);

    expect(Testing.synth(chart)).toEqual(['Namespace', 'ServiceAccount', 'Deployment']);
  });

  test('writes a construct of another chart once, and a neighbour of two operators once', () => {
    const app = Testing.app();
    const [library, chart] = [new Chart(app, 'library'), new Chart(app, 'chart')];
    const shared = new kplus.ConfigMap(library, 'Shared', named('shared'));
    new kplus.ConfigMap(library, 'Left', named('left'));
    new kplus.ConfigMap(chart, 'Beside', named('beside'));
    for (const name of ['a', 'b']) new Operator(chart, name, { ...MANAGER, name, objects: [shared] });
    const places = (one) =>
      synth(one)
        .all('ConfigMap')
        .map(({ metadata }) => `${metadata.namespace ?? ''}/${metadata.name}`);

    expect(places(library)).toEqual(['/left']);
    expect(places(chart)).toEqual(['/beside', 'a-system/shared', 'b-system/shared']);
  });
});

describe('the order of statements', () => {
  test('the manager, its container and the target of a patch may come last', () => {
    const patch = { apiVersion: 'v1', kind: 'ConfigMap', ...named('late'), data: { patched: 'yes' } };
    const { chart, operator } = start({ manager: undefined, rules: RULES, patches: [{ patch }] });
    const server = new GrpcServer(operator, 'Api', { image: 'example.com/api:1' });
    const manager = deployment(operator, 'manager', { containers: [], serviceAccount: operator.serviceAccount });
    const early = [operator.namespace, operator.scope, operator.serviceAccount.name, server.address];
    manager.addContainer({ name: 'manager', image: 'example.com/kiln:1' });
    new kplus.ConfigMap(operator, 'Late', named('late'));

    const { one } = synth(chart);

    expect(early).toEqual(['kiln-system', 'cluster', 'kiln-controller-manager', 'kiln-grpc:3001']);
    expect(one('ConfigMap').data).toEqual({ patched: 'yes' });
    expect(one('Deployment').spec.template.spec.serviceAccountName).toBe(one('ServiceAccount').metadata.name);
  });

  test('an answer that a later statement changes is an error', () => {
    const { operator } = start({ name: undefined, manager: undefined });
    operator.addEnv('API', new GrpcServer(operator, 'Api', { image: 'example.com/api:1' }).address);
    deployment(operator, 'kiln');

    expect(() => operator.render()).toThrow("its name was read as 'operator', and a later statement made it 'kiln'");
  });

  test('a child keeps its id, and can be removed by it after a synth', () => {
    const { chart, operator } = start();
    new kplus.ConfigMap(operator, 'MyId');
    expect(synth(chart).all('ConfigMap')).toHaveLength(1);

    expect(operator.node.tryRemoveChild('MyId')).toBe(true);

    expect(synth(chart).all('ConfigMap')).toEqual([]);
  });

  test("a construct's own patch comes before the options, and that of object() survives later statements", () => {
    const { chart, operator } = start({ images: { registry: 'mirror.test' } });
    operator.object('Deployment', 'kiln-controller-manager').addJsonPatch(JsonPatch.add('/spec/minReadySeconds', 5));
    ApiObject.of(deployment(operator, 'ui')).addJsonPatch(
      JsonPatch.replace('/spec/template/spec/containers/0/image', 'b.test/ui:2'),
    );
    operator.addEnv('LATE', 'yes');
    for (const object of operator.apiObjects) object.metadata.addLabel('team', 'a');

    const { one, objects } = synth(chart);

    expect(one('Deployment', 'ui').spec.template.spec.containers[0].image).toBe('mirror.test/ui:2');
    expect(one('Deployment', 'kiln-controller-manager').spec).toMatchObject({
      minReadySeconds: 5,
      template: { spec: { containers: [{ env: [{ name: 'LATE', value: 'yes' }] }] } },
    });
    expect(new Set(objects.map(({ metadata }) => metadata.labels.team))).toEqual(new Set(['a']));
  });

  test('a patch whose object has gone is an error', () => {
    const { operator } = start();
    new kplus.ConfigMap(operator, 'Gone', named('gone'));
    operator.object('ConfigMap', 'gone').metadata.addLabel('a', 'b');
    operator.node.tryRemoveChild('Gone');

    expect(() => operator.render()).toThrow('ConfigMap/kiln-system/gone: it was patched');
  });
});

describe('addDependency', () => {
  const names = (chart) => Testing.synth(chart).map(({ kind, metadata }) => `${kind}/${metadata.name}`);

  test('orders objects, also through a change of scope and a GrpcServer', () => {
    const { chart, operator } = start({ scope: 'namespaced' });
    const role = new kplus.ClusterRole(operator, 'Role', named('reader'));
    role.allowRead(kplus.ApiResource.PODS);
    role.bind(operator.serviceAccount);
    const settings = new kplus.ConfigMap(operator, 'Settings', named('settings'));
    role.node.addDependency(settings);
    settings.node.addDependency(new GrpcServer(operator, 'Api', { image: 'a.test/a:1', placement: 'deployment' }));
    const wanted = ['Namespace/kiln-system', 'Deployment/kiln-grpc', 'ConfigMap/settings', 'Role/reader'];

    expect(names(chart).filter((name) => wanted.includes(name))).toEqual(wanted);
  });

  test('puts the operator after a neighbour, but not its Namespace', () => {
    const { chart, operator } = start();
    operator.node.addDependency(deployment(chart, 'store'));

    expect(names(chart).slice(0, 3)).toEqual([
      'Namespace/kiln-system',
      'Deployment/store',
      'ServiceAccount/kiln-controller-manager',
    ]);
  });

  test("numbers the charts' files, and refuses a cycle", () => {
    const { app, operator } = start();
    const [a, b] = ['a', 'b'].map((id) => new kplus.ConfigMap(operator, id));
    a.node.addDependency(new kplus.ConfigMap(new Chart(app, 'first'), 'c'), b);
    app.synth();
    b.node.addDependency(a);

    expect(readdirSync(app.outdir)).toEqual(['0000-first.k8s.yaml', '0001-kiln.k8s.yaml']);
    expect(() => operator.render()).toThrow('Dependency cycle detected');
  });
});

describe('tokens', () => {
  const resolvers = [{ resolve: (context) => context.value === '${IMAGE}' && context.replaceValue('a.test/real:1') }];

  test("an app's resolvers reach props, plain objects, addEnv, a GrpcServer and perInstall", () => {
    const { chart, operator } = start(
      {
        manager: { image: '${IMAGE}', env: { A: '${IMAGE}' } },
        objects: [{ apiVersion: 'v1', kind: 'ConfigMap', ...named('plain'), data: { a: '${IMAGE}' } }],
        perInstall: (scope) => (new kplus.ConfigMap(scope, 'Made', { data: { a: '${IMAGE}' } }), {}),
      },
      {},
      { resolvers },
    );
    operator.addEnv('B', '${IMAGE}');
    new GrpcServer(operator, 'Api', { image: '${IMAGE}' });

    const text = JSON.stringify(Testing.synth(chart));

    expect(text).not.toContain('${IMAGE}');
    expect(text.match(/a\.test\/real:1/g)).toHaveLength(6);
  });

  test('a Lazy is read at synth, may ask for the namespace, and is checked then', () => {
    let replicas: unknown = 1;
    const { chart, operator } = start({
      manager: { image: 'a.test/a:1', args: [Lazy.any({ produce: () => `--home=${operator.namespace}` })] },
      deployments: { 'kiln-controller-manager': { replicas: Lazy.any({ produce: () => replicas }) } },
    });
    replicas = 3;

    expect(synth(chart).one('Deployment').spec).toMatchObject({
      replicas: 3,
      template: { spec: { containers: [{ args: ['--home=kiln-system'] }] } },
    });
    replicas = 'many';
    expect(() => synth(chart)).toThrow("replicas' is 'many'");
  });

  test('a Lazy that asks for the rendered objects is an error', () => {
    const { operator } = start();
    operator.addEnv('A', Lazy.any({ produce: () => operator.object('Namespace', 'kiln-system').name }));

    expect(() => operator.render()).toThrow("asks for the operator's objects");
  });
});

describe('namespaces', () => {
  test("the operator's wins over the chart's, unless a construct names one or is beside it", () => {
    const { chart, operator } = start({ namespace: 'kiln-system' }, { namespace: 'platform' });
    const account = new kplus.ServiceAccount(operator, 'Helper', named('helper'));
    new kplus.Secret(operator, 'Token', named('token')).permissions.grantRead(account);
    new kplus.ConfigMap(operator, 'Named', named('named', { namespace: 'platform' }));
    new kplus.ConfigMap(chart, 'Beside', named('beside'));

    const { objects, one } = synth(chart);

    expect(
      objects.filter(({ metadata }) => metadata.namespace === 'platform').map(({ metadata }) => metadata.name),
    ).toEqual(['beside', 'named']);
    expect(one('RoleBinding').subjects).toMatchObject([{ name: 'helper', namespace: 'kiln-system' }]);
  });

  test('a construct in another namespace does not take the manager there', () => {
    const { chart, operator } = start();
    new kplus.ConfigMap(operator, 'Dashboard', named('dashboard', { namespace: 'monitoring' }));

    expect(synth(chart).one('Deployment').metadata.namespace).toBe('kiln-system');
  });

  test('a neighbour follows another install, and no other option; its Namespace is the only one', () => {
    const { chart, operator } = start({ scope: 'namespaced', labels: { team: 'a' } });
    new kplus.Namespace(chart, 'Home', named('kiln-system', { labels: { tier: 'infra' } }));
    new kplus.ClusterRole(chart, 'Wide', named('wide')).allowRead(kplus.ApiResource.NODES);
    new kplus.ConfigMap(chart, 'Beside', named('beside'));

    const { one } = view(operator.render({ namespace: 'pots' }));

    expect(one('Namespace').metadata).toMatchObject({ name: 'pots', labels: { team: 'a', tier: 'infra' } });
    expect(one('ClusterRole').metadata).toEqual({ name: 'wide' });
    expect(one('ConfigMap').metadata).toEqual({ name: 'beside', namespace: 'pots' });
  });
});

describe('Include and Helm', () => {
  test.each([{}, { namespace: 'other', scope: 'namespaced' }])(
    'an included operator is as a loaded one, with %j',
    (props) => {
      const [included, loaded] = [Testing.chart(), Testing.chart()];
      new Include(new Operator(included, 'Widget', props), 'Upstream', { url: WIDGET });
      new Operator(loaded, 'Widget', { ...loadSource(WIDGET), ...props });

      expect(Testing.synth(included)).toEqual(Testing.synth(loaded));
    },
  );

  describeWith('helm4')('with Helm', () => {
    test('a List is flattened', () => {
      const folder = scratch({
        'Chart.yaml': '{apiVersion: v2, name: extras, version: 1.0.0}',
        'templates/list.yaml': `apiVersion: v1\nkind: List\nitems:\n${['a', 'b'].map((name) => `- {apiVersion: v1, kind: ConfigMap, metadata: {name: ${name}}}\n`).join('')}`,
      });
      const { chart, operator } = start();
      new Helm(operator, 'Extras', { chart: folder, helmExecutable: tool('helm4') });

      expect(
        synth(chart)
          .all('ConfigMap')
          .map(({ metadata }) => metadata),
      ).toEqual(['a', 'b'].map((name) => ({ name, namespace: 'kiln-system' })));
    });
  });
});

describe('a manager from cdk8s-plus', () => {
  const tokenOf = (object) => object.spec.template.spec.automountServiceAccountToken;

  test.each([true, false])('has a token if a role is bound to its account: %s', (bound) => {
    const { chart, operator } = start({ manager: undefined });
    const serviceAccount = new kplus.ServiceAccount(operator, 'Account');
    deployment(operator, 'manager', { serviceAccount });
    if (bound) new kplus.ClusterRole(operator, 'Role').bind(serviceAccount);

    expect(tokenOf(synth(chart).one('Deployment'))).toBe(bound);
  });

  test.each([
    { written: undefined, token: true },
    { written: false, token: false },
  ])('a plain Deployment whose setting is $written, with an account from cdk8s-plus', ({ written, token }) => {
    const { chart, operator } = start({ manager: undefined });
    const account = new kplus.ServiceAccount(operator, 'Account');
    new kplus.ClusterRole(operator, 'Role').bind(account);
    const spec = {
      serviceAccountName: account.name,
      automountServiceAccountToken: written,
      containers: [{ name: 'a', image: 'a' }],
    };
    new kplus.k8s.KubeDeployment(operator, 'Manager', { spec: { selector: {}, template: { spec } } });

    expect(tokenOf(synth(chart).one('Deployment'))).toBe(token);
  });

  test('another workload that lacks its token is warned of', () => {
    const { operator } = start({ rules: RULES });
    deployment(operator, 'helper', { serviceAccount: operator.serviceAccount });
    deployment(operator, 'ui');

    expect(view(operator.render()).warned('token-not-mounted')).toEqual([expect.stringContaining('/helper:')]);
  });

  test.each([
    { names: ['manager', 'kiln'], manager: 'manager' },
    { names: ['kiln', 'kiln-controller-manager'], manager: 'kiln-controller-manager' },
    { names: ['kiln', 'ui'], manager: 'kiln' },
  ])('among $names, it is $manager', ({ names, manager }) => {
    const { chart, operator } = start({ manager: undefined, rules: RULES });
    for (const name of names) deployment(operator, name);

    expect(
      synth(chart)
        .all('Deployment')
        .filter(tokenOf)
        .map(({ metadata }) => metadata.name),
    ).toEqual([manager]);
  });

  test("a later Deployment with the operator's name does not take the rules", () => {
    const { operator } = start({ manager: undefined, rules: RULES });
    for (const name of ['brain', 'kiln']) deployment(operator, name);

    expect(() => operator.render()).toThrow("set 'primaryDeployment' to one of brain, kiln");
  });
});
