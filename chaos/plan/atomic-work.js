// Plans work that must be stored together with something else: a failure's handler and log lines with the
// failure, and jobs with their caller's transaction.
import { inTurn, roundsFor, times } from './items.js';
import { SERVICES } from './settings.js';

const MIN_ROUNDS = 4;

/** Of the stores, only PostgreSQL gets transactions. */
export function planAtomicWork(random, faults, store) {
  const rounds = roundsFor(faults, MIN_ROUNDS);
  const kinds = store === 'postgres' ? [handledJobs, transactions] : [handledJobs];
  return times(rounds, () => kinds.map((make) => make(random))).flat();
}

/** Jobs whose class has `onFailed`. Some throw first, and only those that then fail for good may be handled. */
function handledJobs(random) {
  const inputs = [true, true, undefined].map((fails) => ({
    ms: random.between(0, 200),
    throws: random.chance(0.5) ? 1 : undefined,
    fails,
    logs: true,
  }));
  return { service: random.pick(SERVICES), type: 'handled', inputs };
}

/** One transaction that is rolled back, and then one that commits. Each stays open for a while after its call. */
function transactions(random) {
  const service = random.pick(SERVICES);
  const calls = [false, true].map((commits) => ({
    service,
    type: 'plain',
    inputs: times(random.between(1, 10), () => ({ ms: random.between(0, 30) })),
    transaction: { commits, openMs: random.between(0, 300) },
  }));
  return inTurn(calls);
}
