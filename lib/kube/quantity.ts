const DECIMAL_SUFFIXES = ['n', 'u', 'm', '', 'k', 'M', 'G', 'T', 'P', 'E'];
const BINARY_SUFFIXES = ['', 'Ki', 'Mi', 'Gi', 'Ti', 'Pi', 'Ei'];
const PARTS = /^([-+]?)(?=\.?\d)(\d{0,30})(?:\.(\d{0,30}))?(?:([KMGTPE]i)|[eE]([-+]?\d{1,2})|([numkMGTPE]?))$/;
const NANOS = 10n ** 9n;

/**
 * A quantity as the API server spells it: `2000m` is `2`, and `1.5Gi` is `1536Mi`. Undefined for what is no quantity, or is
 * past what 64 bits hold.
 * @param finest the suffix that the server rounds up to
 */
export function canonicalQuantity(text: string, finest: 'n' | 'm' = 'n'): string | undefined {
  const [matched, sign, whole, fraction = '', binary, exponent, decimal] = PARTS.exec(text) ?? [];
  if (!matched) return undefined;
  const tens = 9 - fraction.length + Number(exponent ?? 3 * (DECIMAL_SUFFIXES.indexOf(decimal ?? '') - 3));
  const digits = BigInt(whole + fraction) * 1024n ** BigInt(BINARY_SUFFIXES.indexOf(binary ?? ''));
  const step = finest === 'm' ? 10n ** 6n : 1n;
  const divisor = 10n ** BigInt(Math.max(0, -tens)) * step;
  const nanos = ((digits * 10n ** BigInt(Math.max(0, tens)) + divisor - 1n) / divisor) * step;
  if (nanos === 0n) return '0';
  if (nanos >= 2n ** 63n * NANOS) return undefined;
  const minus = sign === '-' ? '-' : '';
  if (binary && nanos % NANOS === 0n && nanos >= 1024n * NANOS) {
    const [amount, power] = withoutFactors(nanos / NANOS, 1024n);
    return `${minus}${amount}${BINARY_SUFFIXES[power]}`;
  }
  const [amount, power] = withoutFactors(nanos, 1000n);
  return `${minus}${amount}${exponent !== undefined && power !== 3 ? `e${3 * (power - 3)}` : DECIMAL_SUFFIXES[power]}`;
}

function withoutFactors(amount: bigint, base: bigint, power = 0): [amount: bigint, power: number] {
  return amount % base === 0n ? withoutFactors(amount / base, base, power + 1) : [amount, power];
}
