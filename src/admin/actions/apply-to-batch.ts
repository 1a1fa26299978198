import { readHeaders } from '../../client/reads.js';
import type { StoreClient } from '../../client/store-client.js';
import { changeJobs } from '../../features/steps/change-jobs.js';
import { FLOW_TYPE, type JobHeader } from '../../stores/contract/index.js';
import {
  type AdminAction,
  applyAction,
  changeFor,
  isJobRefusal,
  notifyWaiters,
  protectedChildren,
} from './apply.js';

/** Applies an action to one batch of jobs, whose states must allow it. Resolves to how many jobs it changed. */
export async function applyToBatch(
  client: StoreClient,
  jobs: readonly JobHeader[],
  action: AdminAction,
): Promise<number> {
  const left = await protectedChildren(client, jobs, action);
  const plain = jobs.filter((job) => job.type !== FLOW_TYPE && !left.has(job));
  const changes = plain.map((job) => ({ job, change: changeFor(client, job, action)! }));
  const results = await changeJobs(client, changes);
  plain.forEach((job) => notifyWaiters(client, job));

  let changed = results.filter((result) => result === 'applied').length;
  // A job that a worker claimed meanwhile must still be cancelled. A retry or a delete skips such a job.
  const justClaimed = action === 'cancel' ? plain.filter((_, index) => results[index] === 'stale') : [];
  for (const { id } of [...justClaimed, ...jobs.filter(({ type }) => type === FLOW_TYPE)])
    if (await applyAction(client, id, action).catch(skipIfChanged)) changed++;
  return changed;
}

/**
 * The jobs that may be deleted. A flow that can still go on keeps its finished steps, because later steps may ask for
 * their results. With `everyStep` it keeps its other steps too.
 */
export async function withoutNeededSteps(
  client: StoreClient,
  jobs: readonly JobHeader[],
  everyStep: boolean,
): Promise<readonly JobHeader[]> {
  const isNeeded = ({ flow, state }: JobHeader): boolean => !!flow && (everyStep || state === 'finished');
  const ids = [...new Set(jobs.filter(isNeeded).map(({ flow }) => flow!))];
  if (ids.length === 0) return jobs;
  const roots = await readHeaders(client, ids);
  const unfinished = new Set(
    roots.filter(({ state }) => state !== 'finished' && state !== 'cancelled').map(({ id }) => id),
  );
  return jobs.filter((job) => !(isNeeded(job) && unfinished.has(job.flow!)));
}

function skipIfChanged(error: unknown): false {
  if (isJobRefusal(error)) return false;
  throw error;
}
