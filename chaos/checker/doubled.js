import { groupBy } from './history.js';

/** Checks that no occurrence of a schedule, no flow's key and no call to `queue` stored a job twice. */
export function* doubled(history) {
  const fired = history.events('fired');
  const ran = [...history.runs.values()].filter(({ occurrence }) => occurrence);
  const sightings = [...fired, ...ran.map((run) => ({ ...run, schedule: run.input.schedule }))];
  for (const [occurrence, group] of groupBy(sightings, nameOf)) {
    const ids = new Set(group.map(({ id }) => id));
    if (ids.size > 1) yield `${occurrence} has the jobs ${[...ids].join(' and ')}`;
  }
  for (const [occurrence, group] of groupBy(fired, nameOf))
    if (group.length > 1) yield `${occurrence} was announced by ${group.map(({ by }) => by).join(' and ')}`;

  const keyedFlows = [...history.calls.values()].filter(({ flow, options }) => flow && options?.key);
  for (const [name, calls] of groupBy(keyedFlows, ({ service, options }) => `${service}/${options.key}`)) {
    const copies = calls.filter(({ jobs }) => jobs.length > 0).length;
    const ids = new Set(calls.flatMap((call) => call.ids ?? []));
    if (copies !== 1 || ids.size > 1)
      yield `the key ${name} has the steps of ${copies} flows, and gave ${ids.size} ids`;
  }

  // A call whose reply is lost is sent again, and must add nothing.
  for (const { call, jobs } of history.calls.values()) {
    const inputs = new Set(jobs.map(({ stored }) => stored.input.index));
    if (inputs.size < jobs.length) yield `call ${call} stored ${jobs.length} jobs for ${inputs.size} inputs`;
  }
}

function nameOf({ service, schedule, occurrence }) {
  return `${service}/${schedule} at ${new Date(occurrence).toISOString()}`;
}
