import { skippedMs } from './clock-steps.js';
import { ROUNDING_MS } from './history.js';

/** Checks that only the worker that held a job's lease could run it and store its outcome. */
export function* stale(history, { leaseMs }) {
  const realSteps = history.events('machineStepped');
  const endOf = ({ renewedAt }, at) => renewedAt + leaseMs - skippedMs(realSteps, renewedAt, at);
  for (const job of history.jobs) {
    if (job.mayBeUndone) continue;
    for (const run of job.acceptedRuns) {
      const later = job.claims.find((claim) => claim.version > run.claim.version && isRival(job, run, claim));
      if (later) yield `${job.name} took the outcome of ${run.by}, though ${later.by} had claimed it since`;
    }
    for (const [index, claim] of job.claims.entries()) {
      const next = job.claims[index + 1];
      if (next?.version === claim.version) yield `${job.name} was given to both ${claim.by} and ${next.by}`;
      if (job.successorOf(claim) && next.at < endOf(claim, next.at) - ROUNDING_MS)
        yield `${job.name} was taken from ${claim.by} before its lease had ended`;
    }
    yield* unexplainedReruns(history, job);
  }

  for (const { service, id, attempt, by } of history.events('leaseLost')) {
    const job = history.job(service, id);
    if (job.mayBeUndone) continue;
    if (
      !job.claims.some(
        (claim) => claim.by === by && job.mayBeOfAttempt(claim, attempt) && job.successorOf(claim),
      )
    )
      yield `${by} was told that it lost ${job.name}, and nobody took it over`;
  }
}

/** The next attempt may claim a job after a retry, but nothing may claim it after its last run. */
function isRival(job, run, claim) {
  if (run === job.lastRun) return true;
  if (!job.hasSteps) return claim.attempt === run.attempt;
  // A step's success resets the attempts. A retry came in between unless take-overs alone have raised the version.
  return claim.version - run.claim.version === claim.lostLeases - run.claim.lostLeases;
}

/** A job runs again only after a retry, a take-over, a hand-back or a suspension. */
function* unexplainedReruns(history, job) {
  const settled = job.settledRuns;
  if (new Set(job.runs.map(({ claim }) => claim)).size < job.runs.length)
    yield `${job.name} ran twice under one claim`;
  for (const run of job.runs) {
    const next = job.claims[job.claims.indexOf(run.claim) + 1];
    // The lease thread of a process that crashes hands its jobs back, on a connection whose calls are not recorded.
    const isHandedBack = (run.claim.handedBackAt ?? history.crashOf(run.by)?.at) < next?.at;
    if (next && !settled.includes(run) && !job.successorOf(run.claim) && !isHandedBack)
      yield `${job.name} was claimed again while ${run.by} still had it`;
  }
}
