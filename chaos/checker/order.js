import { groupBy } from './history.js';

/** Checks that the jobs of each order ran one at a time, in the order of their calls. */
export function* disordered(history) {
  for (const [order, jobs] of orders(history)) yield* outOfTurn(order, jobs);
}

/** Checks that each debounced call's input ran unless a later one replaced it, and that the last input ran last. */
export function* misdebounced(history) {
  for (const call of history.calls.values()) {
    const job = call.options?.debounce && call.ids && history.job(call.service, call.ids[0]);
    if (job?.stored && job.call.acknowledgedAt < call.at)
      yield `${job.name} kept the input of call ${job.stored.input.call}, and dropped that of the later call ${call.call}`;
  }
  for (const [key, jobs] of debounces(history)) {
    for (const { name, runs, stored } of jobs)
      if (runs.some(({ input }) => input.call !== stored.input.call))
        yield `${name} was given the input of call ${stored.input.call} after it had started`;
    yield* outOfTurn(key, jobs);
  }
}

/** The jobs of each order, by its name, in the order in which they were first claimed. */
export function orders(history) {
  return byTurn(
    history,
    ({ service, options }) => options?.order && `the order ${service}/${options.order.key}`,
  );
}

export function debounces(history) {
  return byTurn(
    history,
    ({ service, options }) => options?.debounce && `the debounce ${service}/${options.debounce.key}`,
  );
}

function byTurn(history, nameOf) {
  const jobs = [...history.calls.values()]
    .filter(nameOf)
    .flatMap((call) => call.jobs)
    .filter((job) => job.claims.length > 0 && !job.mayBeUndone)
    .sort((a, b) => a.firstClaimedAt - b.firstClaimedAt);
  return groupBy(jobs, (job) => nameOf(job.call));
}

function* outOfTurn(name, jobs) {
  for (const [index, job] of jobs.entries()) {
    const before = jobs[index - 1];
    if (job.firstClaimedAt < before?.endedAt)
      yield `in ${name}, ${job.name} began before ${before.name} had ended`;
    else if (before?.stored.type === 'holding' && job.firstClaimedAt < (before.releasedAt ?? Infinity))
      yield `in ${name}, ${job.name} began while ${before.name} held it up`;
    const overtaker = jobs.slice(0, index).find((earlier) => precedes(job, earlier));
    if (overtaker) yield `in ${name}, ${overtaker.name} ran before ${job.name}, which was queued first`;
  }
}

/** Calls that overlap may take either order. The jobs of one call have the order of its inputs. */
function precedes(a, b) {
  return a.call === b.call ? a.stored.input.index < b.stored.input.index : a.call.acknowledgedAt < b.call.at;
}
