/** Argo CD starts a sync wave only when the one before is healthy, so no object may come after something that needs it. */
import { about } from '../../kube/object/about';
import { annotate, annotationOf, edited, nameOf, type Manifest } from '../../kube/object/manifest';
import { isHook } from '../../kube/ordering/hooks';
import { phasesOf } from '../../kube/ordering/phases';
import { isCustom, Prerequisites } from '../../kube/ordering/prerequisites';
import { podSpecOf } from '../../kube/workloads/pods';
import type { Check, Transform } from '../pipeline/rendering';

const SYNC_WAVE = 'argocd.argoproj.io/sync-wave';

/** The wave that an object is annotated with. Argo CD reads Helm's hook weight as one too. */
function givenWave(object: Manifest): number | undefined {
  const texts = [SYNC_WAVE, 'helm.sh/hook-weight'].map((key) => annotationOf(object, key) ?? '');
  return texts.filter((text) => /^[-+]?\d+$/.test(text)).map(Number)[0];
}

export const withSyncWaves: Transform = (objects) => {
  // A hook runs in a phase of its own, whatever its wave.
  const synced = objects.filter((object) => !isHook(object));
  const { prerequisites, later, lateWebhooks } = phasesOf(synced);
  const waves = new Map(synced.map((object) => [object, givenWave(object) ?? 0]));
  const move = (some: Iterable<Manifest>, to: (wave: number) => number): void => {
    for (const object of some) {
      if (annotationOf(object, SYNC_WAVE) === undefined) waves.set(object, to(waves.get(object)!));
    }
  };
  const last = (): number =>
    Math.max(0, ...new Set(synced.filter((one) => !later.has(one)).map((one) => waves.get(one)!)));
  const given = synced
    .filter((object) => waves.get(object) !== 0)
    .map((object) => [object, waves.get(object)!] as const);

  for (const [object, wave] of given) {
    if (wave > 0) move(prerequisites.withDependents([object]), (own) => Math.max(own, wave));
  }
  const afterWorkloads = last() + 1;
  move(lateWebhooks, () => afterWorkloads);
  const afterWebhooks = last() + 1;
  move(later, (own) => Math.max(own, afterWebhooks));
  for (const object of synced.filter((one) => givenWave(one) !== undefined)) {
    move(prerequisites.withAllOf([object]), (own) => Math.min(own, waves.get(object)!));
  }
  return objects.map((object) => {
    const wave = waves.get(object);
    const stays = wave === undefined || wave === (givenWave(object) ?? 0);
    return stays ? object : edited(object, (copy) => annotate(copy, SYNC_WAVE, String(wave)));
  });
};

/** Waves that the source or a patch sets are kept, even where they cannot work. */
export const checkSyncWaves: Check = (objects, { warn }) => {
  const synced = objects.filter((object) => !isHook(object));
  if (synced.every((object) => givenWave(object) === undefined)) return;
  const prerequisites = new Prerequisites(synced);
  const waveOf = (object: Manifest): number => givenWave(object) ?? 0;
  for (const object of synced.filter((one) => isCustom(one) || podSpecOf(one))) {
    for (const needed of prerequisites.of(object).filter((one) => waveOf(one) > waveOf(object))) {
      warn({
        id: 'sync-wave-too-early',
        ...about(object),
        cause: `it is in Argo CD's sync wave ${waveOf(object)} and needs ${nameOf(needed)}, which is in wave ${waveOf(needed)}, so the first sync may never end`,
        remedy: `give both the same '${SYNC_WAVE}', or remove that annotation from one`,
      });
    }
  }
};
