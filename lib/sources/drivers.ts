/** Matches a source with its driver. Each is loaded on first use, since most runs need none. */
import { existsSync } from 'node:fs';
import { OpsynthError } from '../base/errors';
import { IS_A_CHART, NO_SUCH_IMAGE } from '../registry/options';
import type { Driver, PinChange, PinnedSource, Resolved, SourceContext } from './driver';
import { isChartFolder, pathFrom } from './files';
import { chartsOfKustomization } from './kustomize';
import type { Pin } from './pin';
import { isArchiveName, isWebAddress, type OneSource } from './spec';
import type { Task } from './task';

type Kind = NonNullable<Pin['kind']> | 'bundle';

/* eslint-disable @typescript-eslint/no-require-imports */
const MODULES: Readonly<Record<Kind, () => { driver: Driver }>> = {
  bundle: () => require('./bundle/driver'),
  chart: () => require('./chart/driver'),
  url: () => require('./url'),
};
/* eslint-enable @typescript-eslint/no-require-imports */

export function driverOf(kind: Kind = 'bundle'): Driver {
  return MODULES[kind]().driver;
}

/** Undefined for plain files, which need no pin. A bare `oci://` image counts as a bundle until it is pulled. */
export function kindOf(spec: OneSource, baseDir?: string): Kind | undefined {
  if (typeof spec !== 'string') return 'chart' in spec ? 'chart' : 'url' in spec ? 'url' : 'bundle';
  if (isImage(spec)) return 'bundle';
  if (isWebAddress(spec)) return isArchiveName(spec) ? 'chart' : 'url';
  if (spec === '' || spec === '-') return undefined;
  const path = pathFrom(baseDir, spec);
  const isChart = isArchiveName(spec)
    ? existsSync(path)
    : isChartFolder(path) || chartsOfKustomization(path).length > 0;
  return isChart ? 'chart' : undefined;
}

function isImage(spec: OneSource): spec is string {
  return typeof spec === 'string' && spec.startsWith('oci://');
}

/** Whether the pin's driver can read this source. */
export function isOfKind(spec: OneSource, { kind }: Pin, baseDir?: string): boolean {
  return kindOf(spec, baseDir) === (kind ?? 'bundle') || (kind === 'chart' && isImage(spec));
}

/** Whether the pin is one of this source, at whatever version. */
export function standsFor(pin: Pin, spec: OneSource, baseDir?: string): boolean {
  return isOfKind(spec, pin, baseDir) && driverOf(pin.kind).asked(spec) === driverOf(pin.kind).held(pin);
}

export function resolvePin(spec: OneSource, context: SourceContext, change: PinChange = {}): Resolved {
  try {
    return driverOf(kindOf(spec, context.baseDir)).resolve(spec, context, change);
  } catch (error) {
    if (!isImage(spec) || !(error instanceof OpsynthError)) throw error;
    const { cause } = error.problem;
    // Charts have no tag 'latest', which is what an image without a tag means.
    const mayBeChart = cause.startsWith(NO_SUCH_IMAGE) && !/[:@][^/]*$/.test(spec);
    if (cause !== IS_A_CHART && !mayBeChart) throw error;
    try {
      return driverOf('chart').resolve(spec, context, change);
    } catch (asChart) {
      throw mayBeChart ? error : asChart;
    }
  }
}

/** Loads a pin, from the lock or from `resolvePin`. `spec` gives what the pin does not hold, such as a chart's values. */
export function* loadPin(spec: OneSource, resolved: Resolved, context: SourceContext): Task<PinnedSource> {
  const { pin, source } = resolved;
  if (source) return { ...resolved, source };
  const own = isOfKind(spec, pin, context.baseDir) ? spec : undefined;
  return { ...resolved, ...(yield* driverOf(pin.kind).load(own, pin, context)) };
}
