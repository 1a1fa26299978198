import { SCHEDULES, SERVICES, secondsApart } from '../plan/settings.js';
import { stepsOfFlows } from './flows.js';
import { groupBy } from './history.js';

/** Checks that every acknowledged job, flow and occurrence was stored and ran to its end. */
export function* lost(history, { leaseMs }) {
  for (const call of history.calls.values()) yield* lostFromCall(history, call);
  for (const { service, id } of history.events('fired'))
    if (!history.job(service, id).stored) yield `${service}/${id} was fired, and is not stored`;
  yield* gapsInSchedules(history, secondsApart(leaseMs) * 1000);
  yield* stoppedSchedules(history);

  const blocked = new Set();
  for (const { call, job, step, isBlocked } of stepsOfFlows(history)) {
    if (!job) yield `the flow of call ${call.call} is stored without its step ${step.input.index}`;
    else if (isBlocked) blocked.add(job);
  }
  const flowsThatMayFail = new Set(
    history.jobs.filter((job) => job.wasGivenUp).map((job) => job.stored.flowId),
  );
  for (const job of history.jobs) {
    const { type, state } = job.stored ?? {};
    if (type !== '$flow') yield* blocked.has(job) ? [] : unfinished(job);
    else if (state !== 'finished' && !(state === 'failed' && flowsThatMayFail.has(job.id)))
      yield `the flow ${job.name} is ${state}`;
  }
}

function* lostFromCall(history, { call, service, at, ids = [], flow, options, jobs }) {
  for (const [index, id] of ids.entries()) {
    const { name, stored, announced, runs, mayBeUndone } = history.job(service, id);
    if (!stored) yield `${name} was acknowledged, and is not stored`;
    else if (flow && options?.key)
      yield* stored.key === options.key ? [] : [`the flow ${name} has another key`];
    else if (flow) yield* jobs.length > 0 ? [] : [`the flow ${name} has no steps`];
    else if (stored.input.call === call && stored.input.index === index) continue;
    else if (options?.debounce) continue;
    else if (!options?.key || stored.key !== options.key)
      yield `${name} is not the job that call ${call} queued`;
    else if (options.keyUntil === 'removed') continue;
    else if (!mayBeUndone && announced.some((outcome) => outcome.outcome !== 'retrying' && outcome.at < at))
      yield `call ${call} was merged into ${name}, which had ended`;
    else if (options.keyUntil === 'started' && !runs.some((run) => run.at > at))
      yield `call ${call} was merged into ${name}, which had started`;
  }
}

function* unfinished(job) {
  const { name, stored, runs } = job;
  if (!stored) return yield* runs.length > 0 ? [`${name} ran, and is not stored`] : [];
  if (!job.hasEnded) return yield `${name} is still ${stored.state}`;
  // Such a job never comes to its end, and has a rule of its own.
  if (stored.type === 'faulty') return;
  // A job with `rerun: false` fails without a run if its worker dies between the claim and the start.
  if (runs.length === 0 && !job.wasNotRepeated) return yield `${name} is ${stored.state}, and never ran`;
  for (const { token, outcome } of job.announced)
    if (!job.mayBeUndone && !job.storedTokens.includes(token))
      yield `${name} was announced as ${outcome}, and that is not stored`;
  if (job.wasGivenUp || job.wasNotRepeated) return;
  if (job.lastRun?.endedAt === undefined) yield `${name} is ${stored.state}, by no run that came to its end`;
  else if (job.state !== (stored.input.fails ? 'failed' : 'finished'))
    yield `${name} is wrongly ${stored.state}`;
}

/** With `missed: 'all'`, no occurrence is left out. */
function* gapsInSchedules(history, apartMs) {
  const runs = [...history.runs.values()].filter(({ input }) => SCHEDULES[input.schedule]?.missed === 'all');
  for (const [name, group] of groupBy(runs, ({ service, input }) => `${service}/${input.schedule}`)) {
    const times = [...new Set(group.map(({ occurrence }) => occurrence))].sort((a, b) => a - b);
    for (const [index, time] of times.slice(0, -1).entries())
      if (times[index + 1] !== time + apartMs)
        yield `${name} left out ${new Date(time + apartMs).toISOString()}`;
  }
}

/**
 * Finds schedules that stopped for good. `gapsInSchedules` misses those, since it needs an occurrence after the gap.
 */
function* stoppedSchedules(history) {
  const [faultsEnded] = history.events('faultsEnded');
  if (!faultsEnded) return;
  const later = [...history.runs.values()].filter(({ occurrence }) => occurrence > faultsEnded.time);
  for (const service of SERVICES) {
    for (const schedule of Object.keys(SCHEDULES))
      if (!later.some((run) => run.service === service && run.input.schedule === schedule))
        yield `${service}/${schedule} did not fire after the last fault`;
  }
}
