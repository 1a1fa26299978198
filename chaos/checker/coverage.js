import { REFUSAL_KINDS } from '../plan/faults.js';
import { ALL_SERVICES, NEIGHBOUR } from '../plan/settings.js';
import { sizeOfAll } from '../plan/workload.js';
import { blockedByOthersMs, lossesOf, wasAffected } from './fault-effects.js';
import { stepsOfFlows } from './flows.js';
import { groupBy } from './history.js';
import { CAUSES, claimsBesideFaultyJobs, hasOwnCause } from './isolation.js';
import { concurrencyAtStarts, rateAtStarts } from './limits.js';
import { debounces, orders } from './order.js';
import { poolsAtStarts, sharedConcurrencyAtStarts, sharedRateAtStarts } from './shared-limits.js';

/** Counts what the run exercised. A count below its `min` means that some rule was not really tested. */
export function coverage(history, settings) {
  return [
    ...ofFaults(history, settings),
    ...ofWork(history, settings),
    ...ofHeldWork(history, settings),
    ...ofAtomicWork(history, settings),
    ...ofSingleRunWork(history),
    ...ofSteps(history),
    ...ofLeases(history, settings),
    ...ofBystanders(history),
    ...ofRefusals(history),
    ...ofBlocks(history, settings),
    ...(settings.hasTenants ? [...ofMoves(history, settings), ...ofIsolation(history)] : []),
  ];
}

function* ofFaults(history, { faults }) {
  const injected = history.events('fault').filter(({ tookEffect }) => tookEffect);
  yield count('faults injected', injected, Math.max(faults, 1));
  const kinds = groupBy(injected, ({ fault }) => fault);
  for (const kind of [...kinds.keys()].sort()) yield count(`  ${kind}`, kinds.get(kind));
  const realSteps = history.events('machineStepped');
  if (realSteps.length > 0) yield count("steps of the machine's own clock", realSteps);
}

function* ofWork(history, settings) {
  const calls = [...history.calls.values()];
  const items = calls
    .filter((call) => call.ids && !isMerged(call) && !isReplaced(call))
    .map(({ flow, ids }) => ({ flow, inputs: ids }));
  yield { name: 'jobs acknowledged', count: sizeOfAll(items), min: settings.jobs };
  const unacknowledged = calls.filter(({ ids, transaction }) => !ids && transaction?.commits !== false);
  yield count('calls left unacknowledged', unacknowledged);
  yield count('calls merged by a key', calls.filter(isMerged), 1);

  const runs = [...history.runs.values()];
  const faultsEndedAt = history.events('fault').at(-1)?.at ?? 0;
  const amidFaults = runs.filter(({ at }) => at < faultsEndedAt);
  const retries = history.events('accepted').filter(({ outcome }) => outcome === 'retrying');
  yield count('runs', runs);
  yield count('runs begun before the last fault ended', amidFaults, 1);
  yield count('retries', retries, 1);

  const flows = history.jobs.filter(({ stored }) => stored?.type === '$flow' && stored.state === 'finished');
  const followers = [...stepsOfFlows(history)].filter(({ call, freeAt }) => freeAt > call.at);
  const occurrences = history.jobs.filter((job) => job.runs[0]?.occurrence);
  yield count('flows finished', flows, 1);
  yield count('steps that followed another', followers, 1);
  yield count('occurrences run', occurrences, 1);
  yield count('starts that filled a concurrency limit', [...concurrencyAtStarts(history)].filter(isFull), 1);
  yield count('starts that filled a rate limit', [...rateAtStarts(history, settings)].filter(isFull), 1);
}

function* ofHeldWork(history, settings) {
  const waiters = (groups) =>
    [...groups.values()].flatMap((jobs) =>
      jobs.slice(1).filter((job, index) => job.call.acknowledgedAt < jobs[index].endedAt),
    );
  const ordered = [...orders(history).values()].flat();
  const lostLeases = (jobs) => jobs.flatMap((job) => job.claims.filter((claim) => job.successorOf(claim)));
  const full = (starts) => [...starts].filter(isFull);
  const shared = history.jobs.filter(({ stored }) => stored?.type === 'shared');
  // Moves break the bursts up, and the shared limit does not move, so the runs on one store have to fill it.
  const minShared = settings.hasTenants ? 0 : 1;
  const twins = full(concurrencyAtStarts(history)).filter(({ run }) => run.job.stored.type === 'twin');
  yield count('jobs that waited for their order', waiters(orders(history)), 1);
  yield count(
    '  holds released',
    history.jobs.filter((job) => job.releasedAt !== undefined),
    1,
  );
  yield count('  leases of ordered jobs taken over', lostLeases(ordered));
  yield count('debounced inputs replaced', [...history.calls.values()].filter(isReplaced), 1);
  yield count('  debounced jobs that waited for an earlier one', waiters(debounces(history)));
  yield count('starts of a second type that filled a named limit', twins, 1);
  yield count(
    'starts that filled the shared concurrency',
    full(sharedConcurrencyAtStarts(history, settings)),
    minShared,
  );
  yield count('starts that filled the shared rate', full(sharedRateAtStarts(history, settings)), minShared);
  yield count('  leases of jobs under the shared limit taken over', lostLeases(shared));
  yield count('starts that filled a pool', full(poolsAtStarts(history)), 1);
}

function* ofAtomicWork(history, { store }) {
  const handlers = history.jobs.flatMap((job) => job.handlers);
  yield count('failures handled', handlers, 1);
  yield count(
    'log lines kept',
    history.jobs.flatMap(({ stored }) => stored?.logs ?? []),
    1,
  );
  if (store !== 'postgres') return;
  const committed = [...history.calls.values()].filter(({ ids, transaction }) => ids && transaction);
  yield count('transactions committed', committed, 1);
  yield count('transactions rolled back', history.events('rolledBack'), 1);
}

function* ofSingleRunWork(history) {
  const mergedFlows = [...history.calls.values()].filter((call) => call.flow && isMerged(call));
  yield count('flows merged by a key', mergedFlows, 1);
  yield count(
    'jobs started by runNow',
    history.jobs.filter((job) => job.promotedAt < job.runs[0]?.at),
    1,
  );
  yield count(
    'runs that were told of a lost one',
    [...history.runs.values()].filter((run) => run.isRerun),
  );
  yield count(
    'jobs with rerun: false that failed for a lost run',
    history.jobs.filter((job) => job.wasNotRepeated),
  );
}

function isMerged({ ids, options, jobs }) {
  return ids && options?.key && jobs.length === 0;
}

function isReplaced({ ids, options, jobs }) {
  return ids && options?.debounce && jobs.length === 0;
}

function isFull({ max, count }) {
  return max > 1 && count === max;
}

function* ofSteps(history) {
  const jobs = history.jobs.filter((job) => job.hasSteps);
  const ofAll = (pick) => jobs.flatMap(pick);
  const finished = jobs.filter(({ stored }) => stored.state === 'finished');
  const takeOvers = ofAll((job) => job.claims.filter((claim) => job.successorOf(claim)));
  const replayed = ofAll(({ stepsGiven }) =>
    [...groupBy(stepsGiven, ({ name, number }) => `${name} ${number}`).values()].flatMap((all) =>
      all.slice(1),
    ),
  );
  const unacknowledged = ofAll(({ messages }) =>
    [...messages.values()].filter((sent) => !sent.isAcknowledged),
  );
  const [children, received] = [ofAll((job) => job.children), ofAll((job) => job.messagesReceived)];
  yield count('jobs with durable steps finished', finished, 1);
  yield count('  their leases taken over', takeOvers);
  yield count('  their steps replayed', replayed, 1);
  yield count('  their children', children, 1);
  yield count('  their messages received', received, 1);
  yield count('  their messages left unacknowledged', unacknowledged);
}

/** Some kinds of fault cost no lease, so a run with chosen kinds need not show a take-over. */
function* ofLeases(history, { only }) {
  const min = only ? 0 : 1;
  const takeOvers = history.jobs.flatMap((job) => job.claims.filter((claim) => job.successorOf(claim)));
  const outlived = [...history.runs.values()].filter((run) => run.endedAt > takeOverOf(run)?.at);
  const refused = history.events('refused').flatMap(({ ids }) => ids);
  const givenUp = history.jobs.filter((job) => job.wasGivenUp);
  yield count('leases taken over', takeOvers, min);
  yield count('runs that went on after a take-over', outlived, min);
  yield count('stale outcomes that the store refused', refused);
  yield count('jobs failed for losing leases', givenUp);
  const exempt = history.jobs.filter((job) => job.mayBeUndone);
  if (exempt.length > 0) yield count("jobs whose claim or outcome a server's crash may have undone", exempt);
}

function* ofBystanders(history) {
  const held = history.jobs.filter(({ stored }) => stored?.input?.hold && stored.service !== NEIGHBOUR);
  const losing = (times, cause) =>
    held.filter((job) => lossesOf(history, job).filter((loss) => loss.cause === cause).length >= times);
  const runs = held.flatMap((job) => job.runs);
  const overdue = runs.filter(
    (run) => blockedByOthersMs(history, run) > history.calls.get(run.input.call).options?.timeoutMs,
  );
  const spanning = runs.filter((run) =>
    history.events('stepped').some((step) => run.at < step.beganAt && run.endedAt > step.at),
  );
  yield count(
    "long jobs cut short by a neighbour's crash",
    losing(1, "a neighbour's crash"),
    minIfInjected(history, 'crash-once'),
  );
  yield count(
    '  three times or more',
    losing(3, "a neighbour's crash"),
    minIfInjected(history, 'crash-repeatedly'),
  );
  yield count(
    'long jobs that outlasted three stops or more',
    held.filter((job) => stopsOutlasted(history, job) >= 3),
    minIfInjected(history, 'deploy-repeatedly'),
  );
  yield count(
    'runs that a neighbour blocked past their timeoutMs',
    overdue,
    minIfInjected(history, 'block-timed-job'),
  );
  yield count(
    'long runs that spanned both steps of the clock',
    spanning,
    minIfInjected(history, 'step-clock'),
  );
}

function stopsOutlasted(history, { runs }) {
  return history.events('stopped').filter(({ by }) => runs.some((run) => run.by === by && !run.endedAt))
    .length;
}

function* ofRefusals(history) {
  const checks = history.events('health').filter(({ during }) => during);
  yield count('health checks after a refused write', checks, minIfInjected(history, ...REFUSAL_KINDS));
}

/** The minimum for a count that only these kinds of fault can raise: 1 if any of them was injected, or else 0. */
function minIfInjected(history, ...kinds) {
  return history.events('fault').some(({ fault }) => kinds.includes(fault)) ? 1 : 0;
}

/** A busy machine may starve the lease thread now and then, but not as a rule. */
function* ofBlocks(history, { leaseMs }) {
  const blocks = ['block-event-loop', 'block-timed-job'];
  const blocked = history
    .events('blocked')
    .map(({ token, at }) => ({ ...history.runs.get(token), endedAt: at }));
  const undisturbed = blocked.filter(
    (run) => !wasAffected(history, run.by, run.at - leaseMs, run.endedAt, blocks),
  );
  const kept = undisturbed.filter((run) => !takeOverOf(run));
  yield count('blocked runs that no other fault affected', undisturbed);
  yield count('  those that kept their lease', kept, Math.ceil(undisturbed.length / 2));
}

function* ofMoves(history, { storeNames }) {
  const moves = history.events('moved');
  const unfinished = history.events('moving').slice(moves.length);
  const spansMove = ({ service, at, endedAt }) =>
    history.events('moving').some((begun) => {
      if (begun.service !== service || begun.at < at) return false;
      return moves.find((move) => move.service === service && move.at > begun.at)?.at < endedAt;
    });
  const storesOf = ({ claims }) => new Set(claims.map(({ store }) => store));
  yield count('moves', moves);
  for (const name of storeNames)
    yield count(
      `  to ${name}`,
      moves.filter(({ store }) => store === name),
      1,
    );
  yield count('calls to move that failed or were cut short', unfinished);
  const spanning = [...history.runs.values()].filter(spansMove);
  yield count('runs that spanned a whole move', spanning);
  yield count(
    '  those that kept their lease',
    spanning.filter((run) => !takeOverOf(run)),
  );
  yield count(
    'jobs claimed in more than one store',
    history.jobs.filter((job) => storesOf(job).size > 1),
    1,
  );
  yield count('tenants sought in every store', history.events('placement'), ALL_SERVICES.length);
}

function* ofIsolation(history) {
  const min = minIfInjected(history, 'fail-isolated-jobs');
  const ofType = (type) => history.jobs.filter(({ stored }) => stored?.type === type);
  const failed = ofType('faulty').filter(hasOwnCause);
  yield count('isolated jobs that did nothing wrong', ofType('isolated'), 1);
  yield count('isolated jobs that failed with their own cause', failed);
  for (const way of Object.keys(CAUSES))
    yield count(
      `  ${way}`,
      failed.filter(({ stored }) => stored.input.way === way),
      min,
    );
  yield count('leases of other jobs in their worker meanwhile', claimsBesideFaultyJobs(history), min);
}

function takeOverOf({ job, claim }) {
  return job.successorOf(claim);
}

function count(name, things, min = 0) {
  return { name, count: things.length, min };
}
