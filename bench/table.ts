/** Prints measurements as Markdown tables. */
import type { Cost } from './measure';

export const shown = ({ seconds, mebibytes }: Cost): string =>
  `${seconds.toFixed(2)} s, ${Number.isNaN(mebibytes) ? '?' : mebibytes.toFixed(0)} MiB`;
export const ratio = (a: number, b: number): string => (Number.isNaN(a) ? '?' : `${(a / b).toFixed(2)} ×`);
export const row = (...cells: string[]): void => console.log(`| ${cells.join(' | ')} |`);

export function heading(...cells: string[]): void {
  console.log(`\n| ${cells.join(' | ')} |\n|${'---|'.repeat(cells.length)}`);
}
