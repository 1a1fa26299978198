import { requireHeader } from '../../client/job-lookup.js';
import type { StoreClient } from '../../client/store-client.js';
import { appliesToFlow, dueOnRetry } from '../../features/flows/action-rules.js';
import { flowKey } from '../../features/flows/members.js';
import { runFlowOperations } from '../../features/flows/operations.js';
import {
  cancellingByHand,
  deleting,
  type JobAction,
  keyHeld,
  retrying,
} from '../../features/jobs/action-changes.js';
import { changeJobs } from '../../features/steps/change-jobs.js';
import { abandonedChildren, neededChildren } from '../../features/steps/parents.js';
import { hasCode, type MinionError, serviceError } from '../../model/errors.js';
import { readMeta } from '../../model/job-meta.js';
import { type Change, FLOW_TYPE, type JobHeader } from '../../stores/contract/index.js';
import { isDeadEnd } from './dead-end.js';

export type AdminAction = 'retry' | 'cancel' | 'delete';

/** `stale` means that the job changed between the read and the write, so the action must be tried again. */
type ActionResult = 'done' | 'needless' | 'stale';

const CHANGES: Readonly<Record<AdminAction, JobAction>> = {
  retry: retrying,
  cancel: cancellingByHand,
  delete: deleting,
};

/** Whether an action was refused for a reason that concerns one job alone, so that it can go on with others. */
export function isJobRefusal(error: unknown): error is MinionError {
  return hasCode(error, 'JOB_NOT_FOUND', 'INVALID_STATE', 'KEY_HELD');
}

/** Retries, cancels or deletes one job or flow. Resolves to `false` if there was nothing to do. */
export async function applyAction(client: StoreClient, id: string, action: AdminAction): Promise<boolean> {
  for (;;) {
    const job = await requireHeader(client, id);
    const result = await (job.type === FLOW_TYPE ? applyToFlow : applyToJob)(client, job, action);
    notifyWaiters(client, job);
    if (result !== 'stale') return result === 'done';
  }
}

/** The change that an action makes to a job that is not a flow, or `undefined` if there is nothing to do. */
export function changeFor(client: StoreClient, job: JobHeader, action: AdminAction): Change | undefined {
  const change = CHANGES[action](job, client.service);
  return change && job.flow && action === 'retry'
    ? { ...change, due: dueOnRetry(job, client.clock.time()) }
    : change;
}

/** The children among `jobs` that the action must leave alone, for their parents' sake. */
export async function protectedChildren(
  client: StoreClient,
  jobs: readonly JobHeader[],
  action: AdminAction,
): Promise<Set<JobHeader>> {
  if (action === 'retry') return abandonedChildren(client, jobs);
  return neededChildren(client, action === 'delete' ? jobs.filter(({ state }) => state === 'finished') : []);
}

export function notifyWaiters({ waiters }: StoreClient, { id, flow }: JobHeader): void {
  waiters.mayHaveEnded(id);
  if (flow) waiters.mayHaveEnded(flow);
}

async function applyToJob(client: StoreClient, job: JobHeader, action: AdminAction): Promise<ActionResult> {
  const change = changeFor(client, job, action);
  if (!change) return 'needless';
  if ((await protectedChildren(client, [job], action)).size > 0) throw childRefusal(client, job, action);
  const [result] = await changeJobs(client, [{ job, change }]);
  if (result === 'keyHeld') throw keyHeld(job, client.service);
  return result === 'applied' ? 'done' : 'stale';
}

async function applyToFlow(client: StoreClient, root: JobHeader, action: AdminAction): Promise<ActionResult> {
  if (!appliesToFlow(action, root, client.service, client.clock.time())) return 'needless';
  if (action === 'retry') await Promise.all([checkKeyIsFree(client, root), checkCanFinish(client, root)]);
  return (await runFlowOperations(client, action, [root])).length > 0 ? 'done' : 'stale';
}

async function checkCanFinish(client: StoreClient, root: JobHeader): Promise<void> {
  if (!(await isDeadEnd(client, root))) return;
  const problem = `flow ${root.id} cannot finish, because a step was deleted before it had finished. Queue a new flow.`;
  throw serviceError(client.service, 'INVALID_STATE', problem);
}

async function checkKeyIsFree(client: StoreClient, root: JobHeader): Promise<void> {
  const { key } = readMeta(root);
  if (key === undefined) return;
  const [holder = root.id] = await client.read((store, scope) => store.findByKeys(scope, [flowKey(key)]));
  if (holder !== root.id) throw keyHeld(root, client.service);
}

function childRefusal({ service }: StoreClient, child: JobHeader, action: AdminAction): Error {
  const parent = readMeta(child).parent!.id;
  const problem =
    action === 'retry'
      ? `job ${child.id} cannot be retried, because its parent ${parent} has gone on without it. Queue a new job.`
      : `job ${child.id} cannot be deleted while its parent ${parent} may need its result.`;
  return serviceError(service, 'INVALID_STATE', problem);
}
