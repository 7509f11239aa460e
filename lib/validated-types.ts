/** The types that `validateAs` knows, with all that they refer to. Run `npm run schema` after a change to any of them. */
export type { WaiverFile } from './review/waivers';
export type { ProjectSchema } from './config/file';
export type { ImagePin, LockOwner } from './lock/format';
export type { Env, ManagerProps } from './operator/construct/props';
export type { WebhookOptions } from './operator/webhook/options';
export type { KnownPin } from './sources/kinds';
