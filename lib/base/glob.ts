/** Whether text matches a pattern in which `*` stands for any text. */
export function matchesGlob(text: string, pattern: string): boolean {
  const [first = '', ...rest] = pattern.split('*');
  const last = rest.pop();
  if (last === undefined || !text.startsWith(first)) return text === pattern;
  const reached = rest.reduce(
    (from, part) => (from < 0 || !text.includes(part, from) ? -1 : text.indexOf(part, from) + part.length),
    first.length,
  );
  return reached >= 0 && text.length - last.length >= reached && text.endsWith(last);
}
