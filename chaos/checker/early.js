import { BACKOFF_MS } from '../plan/settings.js';
import { leadMs, skippedMs, storeClockSteps } from './clock-steps.js';
import { stepsOfFlows } from './flows.js';
import { ROUNDING_MS } from './history.js';

/** Checks that no job started before its earlier steps, its delay, its back-off or its occurrence allowed. */
export function* early(history, settings) {
  const clockSteps = storeClockSteps(history, settings);
  for (const { job, step, freeAt, previous, isBlocked } of stepsOfFlows(history)) {
    if (job?.mayBeUndone) continue;
    for (const run of job?.runs ?? []) {
      if (isBlocked || run.at < freeAt)
        yield `${job.name} started before the steps that it follows had ended`;
      else if (run.previous !== undefined && run.previous !== previous)
        yield `${job.name} was not given the stored result of the step before`;
      else yield* tooSoon(clockSteps, run, freeAt, step.options.delayMs, 'its delay');
    }
  }

  for (const run of history.runs.values()) {
    const call = history.calls.get(run.input.call);
    const isPromoted = run.job.promotedAt < run.at;
    if (call && !isPromoted) yield* tooSoon(clockSteps, run, call.at, call.options?.delayMs, 'its delay');
    if (run.lateMs < -leadMs(clockSteps, run.at))
      yield `${run.job.name} started ${-run.lateMs} ms before its occurrence`;
    const before = run.attempt > 1 && run.job.acceptedRuns.find(({ attempt }) => attempt === run.attempt - 1);
    if (before && !run.job.mayBeUndone)
      yield* tooSoon(clockSteps, run, before.endedAt, BACKOFF_MS, 'its back-off');
  }
}

function* tooSoon(clockSteps, run, from, waitMs, what) {
  const earlyMs = from + (waitMs ?? 0) - run.at - skippedMs(clockSteps, from, run.at);
  if (earlyMs > ROUNDING_MS)
    yield `${run.job.name} started ${Math.round(earlyMs)} ms before the end of ${what}`;
}
