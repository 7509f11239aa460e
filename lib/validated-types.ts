/** The types that `validateAs` knows, with all that they refer to. Run `npm run schema` after a change to any of them. */
export type { ProjectSchema } from './project/config';
export type { WaiverFile } from './review/waivers';
