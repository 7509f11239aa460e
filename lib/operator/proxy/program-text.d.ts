/** program.ts as JavaScript. `npm run build` writes this module, with scripts/proxy-text.js. */
export declare const PROXY_SCRIPT: string;
