/** Wording for messages: short lists, and suggestions for a misspelt word. */

/** "a, b and 3 more", for messages. */
export function listed(items: Iterable<string>, most = 8): string {
  const all = [...items];
  return all.length <= most ? all.join(', ') : `${all.slice(0, most).join(', ')} and ${all.length - most} more`;
}

/** The candidate that `word` is most likely a misspelling of. */
export function nearest(word: string, candidates: Iterable<string>): string | undefined {
  let best: string | undefined;
  let least = Math.max(2, Math.floor(word.length / 2)) + 1;
  for (const candidate of candidates) {
    const [a, b] = [word.toLowerCase(), candidate.toLowerCase()];
    const shortened = Math.min(a.length, b.length) >= 3 && (a.includes(b) || b.includes(a));
    const distance = Math.min(editDistance(a, b), shortened ? 2 : Infinity);
    if (distance < least) [best, least] = [candidate, distance];
  }
  return best;
}

/** The remedy for a word that is like one of the candidates. */
export function didYouMean(word: string, candidates: Iterable<string>): string | undefined {
  const near = nearest(word, candidates);
  return near ? `did you mean '${near}'?` : undefined;
}

/** The remedy for a name that is none of `names`: the one that it is like, or else a list of them. */
export function choiceAmong(name: string, names: readonly string[], ifNone: string): string {
  return didYouMean(name, names) ?? (names.length > 0 ? `use one of ${listed(names, 20)}` : ifNone);
}

/** Whether `word` is so close to `right` that it can hardly be meant as another. */
export function isTypoOf(word: string, right: string): boolean {
  return editDistance(word.toLowerCase(), right.toLowerCase()) <= (right.length < 4 ? 0 : right.length < 8 ? 1 : 2);
}

function editDistance(a: string, b: string): number {
  let row = Array.from({ length: b.length + 1 }, (_, index) => index);
  for (let i = 1; i <= a.length; i++) {
    const next = [i];
    for (let j = 1; j <= b.length; j++) {
      next[j] = Math.min(row[j]! + 1, next[j - 1]! + 1, row[j - 1]! + (a[i - 1] === b[j - 1] ? 0 : 1));
    }
    row = next;
  }
  return row[b.length]!;
}

/** The words of the name of a variable, flag or field, in lowercase: `busImage`, `BUS_IMAGE` and `--bus-image` all give `bus`, `image`. */
export function wordsOfName(name: string): string[] {
  return name
    .replace(/([a-z0-9])([A-Z])/g, '$1 $2')
    .toLowerCase()
    .split(/[^a-z0-9]+/)
    .filter(Boolean);
}
