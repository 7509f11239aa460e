import { PROXY_SCRIPT } from '../../../lib/operator/proxy/program-text';

test('the script holds nothing that Helm, Flux or the kubelet would expand, and imports only from Node', () => {
  expect(PROXY_SCRIPT).not.toMatch(/\$|\{\{|\}\}/);
  expect(PROXY_SCRIPT.match(/from '[^']*'/g).filter((from) => !from.startsWith("from 'node:"))).toEqual([]);
});
