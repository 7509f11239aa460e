import type { Problem } from '../base/errors';
import { ACCESS } from './kinds/access';
import { CERTIFICATES } from './kinds/certificates';
import { CHANGES } from './kinds/changes';
import { EXPANSION } from './kinds/expansion';
import { GITOPS } from './kinds/gitops';
import { HELM } from './kinds/helm';
import { HOOKS } from './kinds/hooks';
import { IMAGES } from './kinds/images';
import { INSTALL } from './kinds/install';
import { NAMESPACES } from './kinds/namespaces';
import { OBJECTS } from './kinds/objects';
import { OLM } from './kinds/olm';
import { PROJECT } from './kinds/project';
import { REVIEW } from './kinds/review';
import { RUNNING } from './kinds/running';
import { SOURCES } from './kinds/sources';

/** Every kind of warning, with what `opsynth explain` says of it. Project files hold these ids: never rename one. */
export const WARNINGS = {
  ...ACCESS,
  ...CERTIFICATES,
  ...CHANGES,
  ...EXPANSION,
  ...GITOPS,
  ...HELM,
  ...HOOKS,
  ...IMAGES,
  ...INSTALL,
  ...NAMESPACES,
  ...OBJECTS,
  ...OLM,
  ...PROJECT,
  ...REVIEW,
  ...RUNNING,
  ...SOURCES,
} as const;

export type WarningId = keyof typeof WARNINGS;

/** A problem that does not stop the work. Its place comes from `about`, `atOption` or `atLine`. */
export interface Warning extends Problem {
  readonly id: WarningId;
}

export type Warn = (warning: Warning) => void;
