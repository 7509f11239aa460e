import { join } from 'node:path';
import { loadSource } from '../../../lib/api';
import { apiVersionsOf } from '../../../lib/sources/chart/capabilities';
import { crd, operator, platform, yamlOf } from '../../build/platform/fixtures';
import { describeCluster, useCluster } from '../../support/cluster';
import { scratch } from '../../support/files';
import { view } from '../../support/operators';
import { describeWith, run, tool } from '../../support/tools';
import { below, chartFiles, configMap, CRD, useHelm, user } from './fixtures';

const has = (api) => `(.Capabilities.APIVersions.Has "${api}")`;
const where = (condition, name) => `{{- if ${condition} }}\n${configMap('1', name)}{{- end }}\n`;
const LOOKOUT = crd('lookout.example.com', 'Probe');

describeWith(
  'helm3',
  'helm4',
  'kustomize',
)('beside a live Helm', () => {
  describeCluster()('on an API server', () => {
    const cluster = useCluster({ controllers: false });
    beforeAll(async () => {
      cluster.apply([LOOKOUT, crd('absent.example.com', 'Alarm')]);
      await cluster.established();
    });

    describe.each(['helm3', 'helm4'] as const)('with %s', (helm) => {
      useHelm(helm);

      test('each object of an install or an upgrade is in the output, or a warning names it', async () => {
        const chart = chartFiles({
          'crds/kiln.yaml': CRD,
          'templates/own.yaml': where(has('example.com/v1/Kiln'), 'own'),
          'templates/neighbour.yaml': where(has('lookout.example.com/v1/Probe'), 'neighbour'),
          'templates/computed.yaml': where(
            '.Capabilities.APIVersions.Has (print "lookout.example.com" "/v1")',
            'computed',
          ),
          'templates/kind.yaml': where(has('policy/v1/PodDisruptionBudget'), 'kind'),
          'templates/removed.yaml': where(`or ${has('policy/v1beta1')} ${has('extensions/v1beta1')}`, 'removed'),
          'templates/current.yaml': where(`not ${has('batch/v1beta1')}`, 'current'),
          'templates/absent.yaml': where(has('absent.example.com/v1'), 'unlisted'),
          'templates/upgrade.yaml': where('.Release.IsUpgrade', 'migration'),
          'templates/revision.yaml': where('gt $.Release.Revision 1', 'second'),
        });
        const baseDir = scratch({ ...below('kiln', chart), 'lookout.yaml': yamlOf(LOOKOUT) });
        const live = (...args) => {
          const env = { KUBECONFIG: cluster.kubeconfig, HELM_CACHE_HOME: scratch(), KUBECACHEDIR: scratch() };
          const outcome = run(tool(helm), [...args, 'kiln', join(baseDir, 'kiln'), '-n', helm], { env });
          expect(outcome).toMatchObject({ status: 0 });
          return cluster.get('configmaps', '-n', helm).items.map(({ metadata }) => metadata.name);
        };
        const [installed, upgraded] = [live('install', '--create-namespace'), live('upgrade')];

        const source = loadSource(['kiln', 'lookout.yaml'], { baseDir, namespace: helm });
        const ours = view(source)
          .all('ConfigMap')
          .map(({ metadata }) => metadata.name);
        const named = (id) => source.warnings.find((one) => one.id === id).cause.match(/(?<=ConfigMap\/)\w+/g);
        expect(named('chart-api-absent')).toEqual(['unlisted']);
        expect([...ours, 'unlisted'].sort()).toEqual(installed);
        expect([...installed, ...named('chart-upgrade-differs')].sort()).toEqual(upgraded);
      });
    });

    test('templates see each kind that it serves', async () => {
      const { groups } = (await cluster.request('GET', '/apis')).body;
      const versions = groups.flatMap((group) => group.versions.map(({ groupVersion }) => groupVersion));
      const seen = apiVersionsOf('1.34.0', [], []);
      for (const version of [
        'v1',
        ...versions.filter((one) => /^[^/]+\/v\d+$/.test(one) && !one.includes('example')),
      ]) {
        const { resources } = (await cluster.request('GET', version === 'v1' ? '/api/v1' : `/apis/${version}`)).body;
        const kinds = resources.filter(({ name }) => !name.includes('/')).map(({ kind }) => `${version}/${kind}`);
        expect(kinds.filter((kind) => !seen.includes(kind))).toEqual([]);
      }
    });
  });
});

describeWith('helm4', 'kustomize')('a chart of a platform', () => {
  useHelm('helm4');
  const needy = chartFiles({
    'templates/a.yaml': `{{ if not ${has('lookout.example.com/v1')} }}{{ fail "no API" }}{{ end }}${configMap('1')}`,
  });
  const files = { ...below('kiln', needy), 'lookout.yaml': operator('lookout', LOOKOUT) };
  const operators = { kiln: { source: './kiln' }, lookout: { source: 'lookout.yaml' } };

  test('sees the CRDs of its own environment, also when it is updated alone', async () => {
    const environments = { prod: {}, dev: { operators: { lookout: { enabled: false } } } };
    const { opsynth } = user({ ...files, 'opsynth.yaml': JSON.stringify({ operators, environments }) });
    expect(await opsynth('build', '--env', 'prod')).toMatchObject({ status: 0 });
    expect(await opsynth('update', 'kiln', '--env', 'prod')).toMatchObject({ status: 0 });
    expect((await opsynth('build')).stderr).toMatch(
      /^error: dev\/kiln: .*no API.*lookout.example.com\/v1.*apiVersions/,
    );
  });

  test('sees a CRD that it writes itself, and keeps one that it writes only where that is absent', async () => {
    const chart = chartFiles({
      'templates/crd.yaml': `{{ if not ${has('example.com/v1')} }}\n${CRD}{{ end }}`,
      'templates/a.yaml': where(has('example.com/v1'), 'own'),
    });
    const made = platform({ operators: { kiln: operators.kiln } }, below('kiln', chart));
    await made.build();
    expect(['ConfigMap', 'CustomResourceDefinition'].map((kind) => made.one('kiln', kind).metadata.name)).toEqual([
      'own',
      'kilns.example.com',
    ]);
  });
});

test('templates see the kinds of a later Kubernetes, and only there', () => {
  const sees = (version) =>
    apiVersionsOf(version, [], []).includes('admissionregistration.k8s.io/v1/MutatingAdmissionPolicy');
  expect([sees('1.35.0'), sees('1.36.0')]).toEqual([false, true]);
});
