/** Keeps a name from a source from steering a terminal or starting a CI command. */

/** Controls, line breaks and marks that reorder text; and the '[' of '##[', a command to CI runners anywhere in a line. */
const UNPRINTABLE = /[\p{Cc}\p{Cs}\u061C\u200E\u200F\u2028-\u202E\u2066-\u2069]|(?<=##(?:vso)?)\[/gu;

/** Text on one line, with such characters as JSON escapes. */
export function printable(text: string): string {
  return text.replace(UNPRINTABLE, (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`);
}
