import type { StoreClient } from '../../client/store-client.js';
import { totalOf } from '../../features/jobs/counts.js';
import { A_STRING, oneOf, type Rules } from '../../model/checks.js';
import { serviceError } from '../../model/errors.js';
import { PROGRESS_RULES } from '../../model/options/progress-options.js';
import { FLOW_TYPE, JOB_STATES, type JobHeader, type JobState } from '../../stores/contract/index.js';
import { type JobFilter, Matcher, TEXT_FILTER_RULES, type TextFilters } from '../listing/filter.js';
import { listedCounts, listedState, walkToCurrentEnd } from '../listing/walk.js';
import type { AdminAction } from './apply.js';
import { applyToBatch, withoutNeededSteps } from './apply-to-batch.js';

export interface BulkOptions extends TextFilters {
  /**
   * By default, a retry takes failed jobs, and a cancel or a delete takes every state that allows it. A cancel then also
   * takes the failed jobs that hold up their order.
   */
  readonly state?: JobState;
  /** `$flow` selects whole flows. A cancel or a delete with no filter at all also takes flows whole. */
  readonly type?: string;
  /**
   * Called after each batch, with how many jobs have been examined and how many there were at the start. It is
   * awaited.
   */
  readonly onProgress?: (seen: number, total: number) => unknown;
  /** Ends the call after the batch that is under way. What was done stays done. */
  readonly signal?: AbortSignal;
}

export interface BulkResult {
  readonly done: number;
  /**
   * Jobs that matched, but had changed state meanwhile, have a key that a newer job holds, are still needed by
   * their flow or parent, or are children whose parent has gone on without them.
   */
  readonly skipped: number;
}

export const BULK_RULES: Rules = {
  state: oneOf(...JOB_STATES),
  type: A_STRING,
  ...TEXT_FILTER_RULES,
  ...PROGRESS_RULES,
};

/** The states in which each action is allowed. */
export const ALLOWED_STATES: Readonly<Record<AdminAction, readonly JobState[]>> = Object.freeze({
  retry: ['failed', 'cancelled'],
  cancel: ['waiting', 'scheduled', 'ready', 'running'],
  delete: JOB_STATES.filter((state) => state !== 'running'),
});

/**
 * Applies an action to all the jobs that match, a batch at a time. Jobs that are queued meanwhile are left alone. With
 * `only`, so are all but those jobs, which is how an action keeps to what a person has agreed to.
 */
export async function applyToAll(
  client: StoreClient,
  action: AdminAction,
  { state, type, signal, onProgress, ...filters }: BulkOptions & JobFilter,
  only?: ReadonlySet<string>,
): Promise<BulkResult> {
  const states = statesFor(client.service, action, state, type);
  signal?.throwIfAborted();
  const { now: startedAt } = await client.read((store, scope) => store.stats(scope));
  const matcher = await Matcher.for(client, filters);
  const takesFlowsWhole = action !== 'retry' && !state && !type && matcher.matchesAll;
  const takesHolders = takesOrderHolders(action, state, type);
  const counts = (await listedCounts(client, type)).filter(
    (count) => states.includes(count.state) || (takesHolders && count.state === 'failed'),
  );
  const total = totalOf(counts);
  let [seen, done, skipped] = [0, 0, 0];

  const pass = async (
    type: string | undefined,
    states: readonly JobState[],
    wanted = matcher,
  ): Promise<void> => {
    for await (const ids of idsIn(client, type, states)) {
      const jobs = await wanted.filter(only ? ids.filter((id) => only.has(id)) : ids);
      signal?.throwIfAborted();
      const chosen = jobs.filter((job) => job.createdAt <= startedAt && !isAlreadyCancelled(action, job));
      const stillInState = chosen.filter((job) => states.includes(listedState(client, job)));
      const allowed =
        action === 'delete' ? await withoutNeededSteps(client, stillInState, takesFlowsWhole) : stillInState;
      const changed = await applyToBatch(client, allowed, action);
      done += changed;
      skipped += chosen.length - changed;
      await onProgress?.((seen = Math.min(seen + ids.length, total)), total);
    }
  };

  if (takesFlowsWhole) await pass(FLOW_TYPE, statesFor(client.service, action, state, FLOW_TYPE));
  let doneBefore: number;
  do {
    doneBefore = done;
    await pass(type, states);
    // A job that threw meanwhile is back in a state that was already walked, and is still to be cancelled.
  } while (action === 'cancel' && !state && done > doneBefore);
  // These come last, since the jobs that wait behind them would otherwise start before they were cancelled.
  if (takesHolders) await pass(type, ['failed'], await Matcher.for(client, { ...filters, holdsOrder: true }));
  if (seen < total) await onProgress?.(total, total);
  return { done, skipped };
}

/** The states that a bulk action goes through. It throws if the caller named a state that does not allow the action. */
export function statesFor(
  service: string,
  action: AdminAction,
  state: JobState | undefined,
  type: string | undefined,
): readonly JobState[] {
  const allowed = ALLOWED_STATES[action];
  if (state && allowed.includes(state)) return [state];
  if (state) {
    const message = `it cannot ${action} jobs that are ${state}. Choose from ${allowed.join(', ')}.`;
    throw serviceError(service, 'INVALID_STATE', message);
  }
  // Someone cancelled those jobs on purpose, so they are retried only if the caller names that state.
  if (action === 'retry') return ['failed'];
  // A running flow cannot be deleted, and is counted as skipped.
  return action === 'delete' && type === FLOW_TYPE ? JOB_STATES : allowed;
}

/** Whether a bulk action also takes the failed jobs that hold up their order, which `statesFor` does not cover. */
export function takesOrderHolders(
  action: AdminAction,
  state: JobState | undefined,
  type: string | undefined,
): boolean {
  return action === 'cancel' && !state && type !== FLOW_TYPE;
}

async function* idsIn(
  client: StoreClient,
  type: string | undefined,
  states: readonly JobState[],
): AsyncGenerator<string[]> {
  for (const state of states)
    for await (const positions of walkToCurrentEnd(client, type, state)) yield positions.map(({ id }) => id);
}

/** A later pass meets the running jobs that an earlier one cancelled, stopped or not, and must not count them again. */
function isAlreadyCancelled(action: AdminAction, { state, cancelling }: JobHeader): boolean {
  return action === 'cancel' && (state === 'cancelled' || (state === 'running' && cancelling));
}
