import { isDeepStrictEqual } from 'node:util';
import { lastErrorIsLostLease } from './history.js';

/** Checks that `onFailed` has one job for each job that failed for good, and was told of that job and its last error. */
export function* mishandledFailures(history) {
  for (const { id, name, stored, handlers } of history.jobs) {
    const expected = stored?.type === 'handled' && stored.state === 'failed' ? 1 : 0;
    if (handlers.length !== expected) {
      yield `${name} is ${stored?.state ?? 'not stored'}, and has ${handlers.length} handlers`;
      continue;
    }
    for (const { state, result, errors } of handlers) {
      const truth = { id, call: stored.input.call, index: stored.input.index, error: stored.errors.at(-1) };
      // Like any job, a handler may fail for losing its leases.
      if (state === 'failed' && lastErrorIsLostLease({ errors })) continue;
      if (state !== 'finished') yield `the handler of ${name} is ${state}`;
      else if (!isDeepStrictEqual(result, truth))
        yield `the handler of ${name} was told ${JSON.stringify(result)}`;
    }
  }
}

/** Checks that a job which logs its token kept the line of each run whose error is stored, and of no lost run. */
export function* wrongLogs(history) {
  for (const { name, stored } of history.jobs) {
    if (!stored?.logs) continue;
    const expected = stored.errors.filter((message) => history.runs.has(message));
    // A crash may come between a run's failure and its outcome. The job is then handed back with that run's lines.
    const lines = stored.logs.filter((line) => expected.includes(line) || !endedBeforeCrash(history, line));
    if (!isDeepStrictEqual(lines, expected))
      yield `${name} kept the lines ${JSON.stringify(stored.logs)}, for the errors ${JSON.stringify(expected)}`;
  }
}

function endedBeforeCrash(history, token) {
  const run = history.runs.get(token);
  return run?.endedAt !== undefined && history.crashOf(run.by) !== undefined;
}

/** Checks that a transaction which never asked to commit left no job. The rule on lost jobs covers those that did. */
export function* uncommittedJobs(history) {
  for (const { call, transaction, jobs } of history.calls.values())
    if (transaction?.commits === false && jobs.length > 0)
      yield `call ${call} stored ${jobs.length} jobs in a transaction that did not commit`;
}
