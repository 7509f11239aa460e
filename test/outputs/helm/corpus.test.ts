import { loadSource } from '../../../lib/api';
import { corpus, corpusOperators, describeCorpus } from '../../support/corpus';
import { newOperator } from '../../support/operators';
import { chartsOf, describeHelm, expectSameObjects, helmOk, HELMS, THOROUGH } from './support';

describeCorpus(describeHelm)('the chart of each operator in the corpus', () => {
  test.each(corpusOperators())('%s lints, and renders as it builds', (path) => {
    const source = loadSource(corpus(path));
    const operator = newOperator(source);
    const { charts, template, warned } = chartsOf(operator);
    expect([...warned('helm-scope-unavailable'), ...warned('helm-value-derived-from-namespace')]).toEqual([]);
    for (const version of HELMS) helmOk(version, ['lint', '--strict', ...charts.map((chart) => chart.path)]);

    const installs = [
      { namespace: operator.namespace, scope: undefined },
      { namespace: 'elsewhere', scope: undefined },
      { namespace: 'elsewhere', scope: 'cluster' },
      { namespace: operator.namespace, scope: 'cluster' },
      { namespace: operator.namespace, scope: 'namespaced' },
      { namespace: 'elsewhere', scope: 'namespaced' },
    ] as const;
    installs.forEach(({ namespace, scope }, index) => {
      const built = newOperator({ ...source, namespace, scope }).render().objects;
      for (const version of THOROUGH ? HELMS : [HELMS[index % 2]]) {
        expectSameObjects(template(version, namespace, ...(scope ? [`--set=scope=${scope}`] : [])), built, namespace);
      }
    });
  });
});
