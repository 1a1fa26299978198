// Plans work that its caller wants done once: a job that must not be repeated, a flow with a key, and a job that is
// started by hand.
import { inTurn, roundsFor, times } from './items.js';
import { SERVICES } from './settings.js';

const MIN_ROUNDS = 4;
const DAY_MS = 86_400_000;

export function planSingleRunWork(random, faults) {
  return times(roundsFor(faults, MIN_ROUNDS), (_, round) => [
    unrepeatableJobs(random),
    keyedFlow(random, `flow-${round}`),
    promotedJob(random, `promoted-${round}`),
  ]).flat();
}

/** Jobs with `rerun: false`. They are long, so that faults often cut them short. */
function unrepeatableJobs(random) {
  const inputs = times(6, () => ({
    ms: random.between(200, 1500),
    throws: random.chance(0.3) ? 1 : undefined,
  }));
  return { service: random.pick(SERVICES), type: 'plain', inputs, options: { rerun: false } };
}

/** Each producer queues the same flow, under a key that is never freed. */
function keyedFlow(random, key) {
  const step = () => ({ type: 'plain', input: { ms: random.between(0, 30) }, options: {} });
  const flow = { kind: 'sequence', steps: [step(), { kind: 'set', steps: times(3, step) }] };
  const item = { service: random.pick(SERVICES), flow, options: { key, keyUntil: 'removed' } };
  return inTurn([item, item]);
}

/** A job that only `runNow` can make due in time. Its key keeps a repeated call from leaving a second one behind. */
function promotedJob(random, key) {
  const options = { delayMs: DAY_MS, key, keyUntil: 'removed' };
  return { service: random.pick(SERVICES), type: 'plain', inputs: [{ ms: 0 }], options, isPromoted: true };
}
