// The paired test of `itemlake compare`, for any two models. The tests hold it to measure/comparison/paired_tests.py.

const ALPHA = 0.05;
const Z95 = 1.959963984540054;

/** The mean of second − first, with its 95% interval and p-value. McNemar's test if all are 0 or 1, and else Student's. */
function pairedTest(first, second) {
  const gaps = second.map((score, place) => score - first[place]);
  const gained = d3.count(gaps.filter((gap) => gap > 0));
  const lost = d3.count(gaps.filter((gap) => gap < 0));
  const isRightOrWrong = [first, second].every((scores) => scores.every((score) => score === 0 || score === 1));
  const found = isRightOrWrong ? mcnemar(gained, lost, gaps.length) : student(gaps, gained + lost);
  return { count: gaps.length, difference: d3.mean(gaps), gained, lost, ...found };
}

function mcnemar(gained, lost, count) {
  const fewer = Math.min(gained, lost);
  const p = gained === lost ? 1 : Math.min(1, 2 * betaShare(0.5, gained + lost - fewer, fewer + 1));
  // Bonett and Price's interval adds one gain and one loss.
  const [up, down] = [gained, lost].map((flips) => (flips + 1) / (count + 2));
  const reach = Z95 * Math.sqrt((up + down - (up - down) ** 2) / (count + 2));
  return { p, low: Math.max(up - down - reach, -1), high: Math.min(up - down + reach, 1) };
}

function student(gaps, differing) {
  const freedom = gaps.length - 1;
  if (freedom < 1) return { p: 1, low: null, high: null };
  const mean = d3.mean(gaps);
  const error = d3.deviation(gaps) / Math.sqrt(gaps.length);
  const tails = (t) => betaShare(freedom / (freedom + t * t), freedom / 2, 0.5);
  let [below, above] = [1, 20];
  while (above - below > 1e-9) {
    const middle = (below + above) / 2;
    if (tails(middle) > ALPHA) below = middle;
    else above = middle;
  }
  // However alike the differences, the signs of a handful can agree by chance.
  const p = Math.min(1, Math.max(tails(mean / Math.max(error, 1e-150)), 2 ** (1 - differing)));
  return { p, low: mean - above * error, high: mean + above * error };
}

/** Whether each p-value passes Holm's correction. */
function passesHolm(pValues) {
  const passes = pValues.map(() => false);
  for (const [step, place] of d3.sort(d3.range(pValues.length), (place) => pValues[place]).entries()) {
    if (pValues[place] > ALPHA / (pValues.length - step)) break;
    passes[place] = true;
  }
  return passes;
}

/** The regularised incomplete beta function, by its hypergeometric series on the side where that converges. */
function betaShare(x, a, b) {
  if (x <= 0) return 0;
  if (x > (a + 1) / (a + b + 2)) return 1 - betaShare(1 - x, b, a);
  let sum = 0;
  for (let step = 0, term = 1; term > 1e-15 * sum; step++) {
    sum += term;
    term *= (x * (a + b + step)) / (a + 1 + step);
  }
  return (sum * Math.exp(a * Math.log(x) + b * Math.log1p(-x) + logGamma(a + b) - logGamma(a) - logGamma(b))) / a;
}

/** Stirling's series, which is exact enough from 10 up. */
function logGamma(x) {
  if (x < 10) return logGamma(x + 1) - Math.log(x);
  return (x - 0.5) * Math.log(x) - x + Math.log(2 * Math.PI) / 2 + 1 / (12 * x) - 1 / (360 * x ** 3) + 1 / (1260 * x ** 5);
}
