// When a new version's errors are clear evidence. test/deploy/shift/gate-rule.test.ts simulates this rule.

export interface Counts {
  requests: number;
  errors: number;
}

export interface Comparison {
  fresh: Counts;
  /** The old version in the same minutes. At 100% it has none, and this is its last half hour. */
  old: Counts;
  /** The old version before those minutes. */
  earlier: Counts;
}

/** How unlikely the errors must be by chance. It is small because each step is looked at several times. */
const CLEAR = 0.0005;
const SUGGESTIVE = 0.02;
/** Stands in for the past of a function that had few requests. */
const ASSUMED_PAST: Counts = { requests: 100, errors: 1 };

/** `functions` is how many the release shifts: each is another chance of a false alarm. */
export function isClearlyWorse({ fresh, old, earlier }: Comparison, functions: number): boolean {
  const clear = CLEAR / functions;
  const now = chanceOf(fresh, old);
  if (now < clear) return true;
  // The past adds evidence only where the present agrees, since an outage elsewhere fails both versions.
  return (old.requests === 0 || now < SUGGESTIVE) && chanceOf(fresh, sum([old, earlier, ASSUMED_PAST])) < clear;
}

/** A minute's errors can arrive before its requests. */
export function sum(counts: readonly Counts[]): Counts {
  return {
    requests: counts.reduce((total, { requests, errors }) => total + Math.max(requests, errors), 0),
    errors: counts.reduce((total, { errors }) => total + errors, 0),
  };
}

/** The chance that `a` has this many of the errors or more, if both fail equally often: Fisher's exact test. */
function chanceOf(a: Counts, b: Counts): number {
  if (a.requests === 0 || b.requests === 0) return 1;
  // With millions of requests, a difference that nobody would notice is significant too.
  const usual = b.errors / b.requests;
  if (a.errors / a.requests <= usual + Math.min(Math.max(usual / 2, 0.001), 0.05)) return 1;

  const errors = a.errors + b.errors;
  // As logarithms, and relative to the first case.
  let [weight, all, tail] = [0, -Infinity, -Infinity];
  for (let own = Math.max(0, errors - b.requests); own <= Math.min(errors, a.requests); own++) {
    all = addLogarithms(all, weight);
    if (own >= a.errors) tail = addLogarithms(tail, weight);
    weight += Math.log(((errors - own) * (a.requests - own)) / ((own + 1) * (b.requests - errors + own + 1)));
  }
  return Math.exp(tail - all);
}

function addLogarithms(a: number, b: number): number {
  return Math.max(a, b) + Math.log1p(Math.exp(-Math.abs(a - b)));
}
