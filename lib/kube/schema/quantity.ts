/** Reads resource quantities, such as `500m` and `1.5Gi`. */
const DECIMAL_SUFFIXES = ['n', 'u', 'm', '', 'k', 'M', 'G', 'T', 'P', 'E'];
const BINARY_SUFFIXES = ['', 'Ki', 'Mi', 'Gi', 'Ti', 'Pi', 'Ei'];
const PARTS = /^([-+]?)(?=\.?\d)(\d*)(?:\.(\d*))?(?:([KMGTPE]i)|[eE]([-+]?\d+)|([numkMGTPE]?))$/;
const NANOS = 10n ** 9n;

interface Quantity {
  readonly negative: boolean;
  /** The size in billionths, rounded up. */
  readonly nanos: bigint;
  readonly format: 'binary' | 'exponent' | 'decimal';
}

function partsOf(value: unknown): RegExpExecArray | null {
  return ['string', 'number', 'bigint'].includes(typeof value) ? PARTS.exec(String(value)) : null;
}

export function isQuantity(value: unknown): boolean {
  return partsOf(value) !== null;
}

/** Undefined for what is no quantity, or has too many digits to work out quickly. */
function parseQuantity(value: unknown): Quantity | undefined {
  const [matched, sign, whole = '', fraction = '', binary, exponent, decimal] = partsOf(value) ?? [];
  if (!matched || whole.length > 30 || fraction.length > 30 || Math.abs(Number(exponent)) > 99) return undefined;
  const tens = 9 - fraction.length + Number(exponent ?? 3 * (DECIMAL_SUFFIXES.indexOf(decimal ?? '') - 3));
  const digits = BigInt(whole + fraction) * 1024n ** BigInt(BINARY_SUFFIXES.indexOf(binary ?? ''));
  const divisor = 10n ** BigInt(Math.max(0, -tens));
  const nanos = (digits * 10n ** BigInt(Math.max(0, tens)) + divisor - 1n) / divisor;
  return { negative: sign === '-', nanos, format: binary ? 'binary' : exponent ? 'exponent' : 'decimal' };
}

/** A quantity as a number, to compare it with another. NaN for anything else. */
export function amountOf(value: unknown): number {
  const quantity = parseQuantity(value);
  return quantity ? Number(quantity.nanos) / (quantity.negative ? -1e9 : 1e9) : NaN;
}

/**
 * A quantity as the API server spells it: `2000m` is `2`, and `1.5Gi` is `1536Mi`. Undefined for what is no quantity, or is
 * past what 64 bits hold.
 * @param finest the suffix that the server rounds up to
 */
export function canonicalQuantity(text: string, finest: 'n' | 'm' = 'n'): string | undefined {
  const quantity = parseQuantity(text);
  if (!quantity) return undefined;
  const step = finest === 'm' ? 10n ** 6n : 1n;
  const nanos = ((quantity.nanos + step - 1n) / step) * step;
  if (nanos === 0n) return '0';
  if (nanos >= 2n ** 63n * NANOS) return undefined;
  const minus = quantity.negative ? '-' : '';
  if (quantity.format === 'binary' && nanos % NANOS === 0n && nanos >= 1024n * NANOS) {
    const [amount, power] = withoutFactors(nanos / NANOS, 1024n);
    return `${minus}${amount}${BINARY_SUFFIXES[power]}`;
  }
  const [amount, power] = withoutFactors(nanos, 1000n);
  return `${minus}${amount}${quantity.format === 'exponent' && power !== 3 ? `e${3 * (power - 3)}` : DECIMAL_SUFFIXES[power]}`;
}

function withoutFactors(amount: bigint, base: bigint, power = 0): [amount: bigint, power: number] {
  return amount % base === 0n ? withoutFactors(amount / base, base, power + 1) : [amount, power];
}
