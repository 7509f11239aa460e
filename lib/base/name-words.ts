/** The words of the name of a variable, flag or field, in lowercase: `busImage`, `BUS_IMAGE` and `--bus-image` all give `bus`, `image`. */
export function wordsOfName(name: string): string[] {
  return name
    .replace(/([a-z0-9])([A-Z])/g, '$1 $2')
    .toLowerCase()
    .split(/[^a-z0-9]+/)
    .filter(Boolean);
}
