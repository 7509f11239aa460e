/** An operator of a platform gets another key, and so another folder, Kustomization and Application. */
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { reviewSides } from '../../lib/commands/review/review';
import { scratch } from '../support/files';
import { WIDGET } from '../support/operators';
import { opsynth } from '../support/tools';

describe.each([
  ['flux', { sourceRef: { name: 'a' } }, { spec: { deletionPolicy: 'Orphan' } }, 'deletionPolicy: Orphan'],
  ['argocd', { repoURL: 'https://git.example.com/a' }, { metadata: { finalizers: null } }, 'finalizers: null'],
])('under %s', (controller, settings, orphan, remedy) => {
  function built(name, patch?) {
    const cwd = scratch({
      'install.yaml': readFileSync(WIDGET, 'utf8'),
      'opsynth.yaml': JSON.stringify({
        operators: { [name]: { source: './install.yaml' } },
        environments: { dev: {} },
        gitops: { [controller]: { ...settings, path: 'dist', patch } },
      }),
    });
    expect(opsynth(['build'], { cwd }).status).toBe(0);
    return cwd;
  }

  test('objects may be deleted and created again, unless the old version leaves them', async () => {
    const [plain, orphaning, renamed] = [built('old'), built('old', orphan), built('new')];

    for (const path of ['dist', 'opsynth.yaml']) {
      const review = async (old) => (await reviewSides(join(old, path), join(renamed, path), {}, () => {})).findings;
      const [risky, safe] = [await review(plain), await review(orphaning)];
      const ofManager = (findings) => findings.find(({ object }) => object.startsWith('Deployment/')).message;

      expect(risky.filter(({ severity }) => severity !== 'info')).toMatchObject([
        { message: expect.stringContaining('stay, with their data'), remedy: expect.stringContaining(remedy) },
      ]);
      expect(ofManager(risky)).toContain('may be deleted and created again');
      expect(safe.filter(({ severity }) => severity !== 'info')).toEqual([]);
      expect(ofManager(safe)).toContain('is not deleted');
    }
  });
});
