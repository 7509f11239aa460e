import { writeSync } from 'node:fs';
import { isatty } from 'node:tty';
import { mebibytes } from '../base/limits';

const REDRAW_MS = 100;

/** One line on standard error that redraws itself. Silent unless that is a terminal. */
export class Progress {
  private readonly isShown = isatty(2) && process.env.TERM !== 'dumb';
  private readonly name: string;
  private drawnAt = 0;

  constructor(image: string) {
    const short = image.replace(/(@\w+:.{8}).*/, '$1');
    // A line that wraps cannot be redrawn.
    this.name = short.length > 40 ? `...${short.slice(-37)}` : short;
  }

  public step(verb: string): void {
    this.draw(`${verb} ${this.name}`);
  }

  /** `total` is NaN where the server does not say. */
  public received(bytes: number, total: number): void {
    if (Date.now() - this.drawnAt < REDRAW_MS && bytes !== total) return;
    this.draw(`pulling ${this.name}: ${mebibytes(bytes)}${total ? ` of ${mebibytes(total)}` : ''}`);
  }

  public clear(): void {
    this.draw('');
  }

  private draw(text: string): void {
    this.drawnAt = Date.now();
    try {
      if (this.isShown) writeSync(2, `\r\x1b[K${text}`);
    } catch {
      // A terminal that is busy or gone is no reason to stop a pull.
    }
  }
}
