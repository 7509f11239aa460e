/** Finds the tokens of GitHub, GitLab, Slack, AWS and other services by their shapes, with secretlint's rules. */

/** As much of a secretlint rule as is used here. Its own runner is asynchronous, and messages cannot wait. */
interface Rule {
  readonly meta: { readonly id: string; readonly type: string };
  create(context: object, options: object): { file?(source: { content: string; filePath: string }): void };
}

/** These read files, or find what `withoutPasswords` and the check for private keys find. */
const OTHER_RULES = /-(gcp|basicauth|database-connection-string|privatekey)$/;
/** secretlint has no rule for a JSON Web Token, which is what a ServiceAccount has. */
const WEB_TOKEN = /(?<![\w-])eyJ[\w-]{10,}\.eyJ[\w-]{10,}\.[\w-]{20,}/g;
/** A long run after a prefix, or a long word with digits and capitals. Most runs meet none, and so never load the rules. */
const MAY_HOLD_TOKEN = /[_./-][A-Za-z\d]{20}|(?<![\w-])(?=[\w-]{0,99}[A-Z])(?=[\w-]{0,99}\d)[\w-]{20}|xox\w-|xapp-/;

let rules: readonly Rule[] | undefined;

function loadRules(): readonly Rule[] {
  // eslint-disable-next-line @typescript-eslint/no-require-imports
  const preset = require('@secretlint/secretlint-rule-preset-recommend') as { rules: Rule[] };
  return preset.rules.filter(({ meta }) => meta.type === 'scanner' && !OTHER_RULES.test(meta.id));
}

export function tokensIn(text: string): string[] {
  if (!MAY_HOLD_TOKEN.test(text)) return [];
  const tokens: string[] = [...(text.match(WEB_TOKEN) ?? [])];
  const context = {
    createTranslator: () => (id: string, data?: object) => ({ id, ...data }),
    report: ({ message, range }: { message: { id: string; KEY?: string }; range: [number, number] }): void => {
      // The range of an AWS secret key starts at the name before it. An account's number is no secret.
      if (message.id === 'AWSSecretAccessKey') tokens.push(message.KEY!);
      else if (message.id !== 'AWSAccountID') tokens.push(text.slice(...range));
    },
  };
  for (const rule of (rules ??= loadRules())) {
    rule.create(context, { enableIDScanRule: true }).file?.({ content: text, filePath: '' });
  }
  return tokens;
}
