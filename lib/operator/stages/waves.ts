/** Argo CD starts a sync wave only when the one before is healthy, so no object may come after something that needs it. */
import { annotate, annotationOf, edited, type Manifest } from '../../kube/object/manifest';
import { givenWave, isHook, SYNC_WAVE, turnsOf } from '../../kube/ordering/hooks';
import { phasesOf } from '../../kube/ordering/phases';
import type { Transform } from '../pipeline/rendering';

export const withSyncWaves: Transform = (objects) => {
  // A hook of another phase comes after all of these, whatever its wave.
  const synced = objects.filter((object) => !isHook(object) || turnsOf(object).includes('Sync'));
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
  // Even a wave that the source or a patch sets gives way here: the first sync would never end.
  for (const object of synced.filter((one) => givenWave(one) !== undefined || isHook(one))) {
    for (const needed of prerequisites.withAllOf([object])) {
      waves.set(needed, Math.min(waves.get(needed)!, waves.get(object)!));
    }
  }
  return objects.map((object) => {
    const wave = waves.get(object);
    const stays = wave === undefined || wave === (givenWave(object) ?? 0);
    return stays ? object : edited(object, (copy) => annotate(copy, SYNC_WAVE, String(wave)));
  });
};
