import { setImmediate } from 'node:timers/promises';
import { readHeaders } from '../../client/reads.js';
import type { StoreClient } from '../../client/store-client.js';
import { stateOfFlow } from '../../features/flows/action-rules.js';
import { currentCounts, typesIn } from '../../features/jobs/counts.js';
import { BARRIER_TYPE } from '../../model/barrier.js';
import { isHiddenType } from '../../model/job-classes.js';
import {
  compareSortKeys,
  type Count,
  FLOW_TYPE,
  hasEnded,
  JOB_STATES,
  type JobHeader,
  type JobState,
  WORK_PER_CALL,
} from '../../stores/contract/index.js';
import type { Position } from './cursor.js';

/** The counts of one type, or without a type, of all but the engine's hidden types. */
export async function visibleCounts(client: StoreClient, type: string | undefined): Promise<Count[]> {
  return (await currentCounts(client)).filter((count) =>
    type ? count.type === type && type !== BARRIER_TYPE : !isHiddenType(count.type),
  );
}

/** The state under which a job is listed. To the store, a flow whose start date has not come is running. */
export function listedState(client: StoreClient, job: JobHeader): JobState {
  return job.type === FLOW_TYPE ? stateOfFlow(job, client.clock.time()) : job.state;
}

/** Like `visibleCounts`, by `listedState`. It reads each flow whose start date has not come. */
export async function listedCounts(client: StoreClient, type: string | undefined): Promise<Count[]> {
  const counts = await visibleCounts(client, type);
  const running = counts.find((count) => count.type === FLOW_TYPE && count.state === 'running');
  if (!running) return counts;
  let scheduled = 0;
  for await (const { length } of walk(client, counts, ['scheduled'], undefined, WORK_PER_CALL))
    scheduled += length;
  const split: Count[] = [
    { ...running, state: 'scheduled', count: scheduled },
    { ...running, count: running.count - scheduled },
  ];
  return [...counts.filter((count) => count !== running), ...split.filter(({ count }) => count > 0)];
}

/**
 * The types that may have a job in `state` by the time that a walk of `states` gets there. Since the counts were read,
 * a job may have moved on to it from an earlier one of those states.
 */
export function typesThatMayBeIn(
  state: JobState,
  counts: readonly Count[],
  states: readonly JobState[],
): string[] {
  const earlier = JOB_STATES.slice(0, JOB_STATES.indexOf(state));
  const sources = [state, ...earlier.filter((each) => states.includes(each) && !hasEnded(each))];
  return [...new Set(sources.flatMap((source) => typesIn(counts, source)))];
}

/**
 * Yields the positions of jobs a page at a time, state by state. States come in the order of a job's life, so a job
 * that changes state between pages is not missed.
 */
export async function* walk(
  client: StoreClient,
  counts: readonly Count[],
  states: readonly JobState[],
  from: Position | undefined,
  pageSize: number,
): AsyncGenerator<Position[]> {
  const limit = Math.min(pageSize, WORK_PER_CALL);
  for (const state of states.slice(from ? states.indexOf(from.state) : 0)) {
    const isOfFlows = counts[0]?.type === FLOW_TYPE && (state === 'scheduled' || state === 'running');
    const stored = isOfFlows ? 'running' : state;
    const types = typesThatMayBeIn(stored, counts, states);
    const start = stored === state ? undefined : { rank: 0, at: client.clock.time(), id: '' };
    for (let after = state === from?.state ? from : start; types.length > 0; await setImmediate()) {
      const query = { state: stored, types, limit, after, descending: hasEnded(state) };
      const positions = (await client.read((store, scope) => store.list(scope, query))).map((sortKey) => ({
        ...sortKey,
        state,
      }));
      const listed = isOfFlows ? await flowsIn(client, state, positions) : positions;
      if (listed.length > 0) yield listed;
      if (positions.length < limit) break;
      after = positions.at(-1);
    }
  }
}

/** A flow is sorted by the start date that it was queued with, which `runNow` may have brought forward since. */
async function flowsIn(
  client: StoreClient,
  state: JobState,
  positions: readonly Position[],
): Promise<Position[]> {
  const now = client.clock.time();
  const dated = positions.filter(({ at }) => at > now).map(({ id }) => id);
  const roots = await readHeaders(client, dated);
  const scheduled = new Set(
    roots.filter((root) => stateOfFlow(root, now) === 'scheduled').map(({ id }) => id),
  );
  return positions.filter(({ id }) => scheduled.has(id) === (state === 'scheduled'));
}

/** Walks one state, and stops at the job that is last in it now. Otherwise the walk of a busy queue would never end. */
export async function* walkToCurrentEnd(
  client: StoreClient,
  type: string | undefined,
  state: JobState,
): AsyncGenerator<Position[]> {
  const counts = await visibleCounts(client, type);
  const types = typesIn(counts, state);
  // Two cases need no end mark: ended jobs are walked newest first, and running jobs are few. An end mark would also
  // miss running jobs, since each renewal moves them to the end.
  const growsAhead = types.length > 0 && !hasEnded(state) && state !== 'running';
  const query = { state, types, limit: 1, descending: true };
  const [end] = growsAhead ? await client.read((store, scope) => store.list(scope, query)) : [];
  if (growsAhead && !end) return;

  for await (const positions of walk(client, counts, [state], undefined, WORK_PER_CALL)) {
    yield positions;
    if (end && compareSortKeys(positions.at(-1)!, end) >= 0) return;
  }
}
