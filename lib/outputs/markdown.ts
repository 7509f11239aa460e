/** The parts of the README files that outputs have. */

/** Makes each run of space and control characters one space, so that text cannot leave a comment or a table's cell. */
export function onOneLine(text: string): string {
  return text.replace(/[\p{C}\p{Z}]+/gu, ' ');
}

/** Text that Markdown shows as it is. */
export function markdown(text: string): string {
  return onOneLine(text).replace(/[\\`*_[\]<>|&#~]/g, '\\$&');
}

/** Indented, so that no text can close it. */
export function commands(lines: readonly string[]): string {
  return lines.map((line) => `    ${line.replace(/\p{Cc}/gu, ' ')}`).join('\n');
}

export function paragraphs(all: readonly (string | false | undefined)[]): string {
  return `${all.filter(Boolean).join('\n\n')}\n`;
}
