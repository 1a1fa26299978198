import { randomUUID } from 'node:crypto';
import { JobSet, Sequence } from 'minion-host';
import { stepsOf } from '../plan/workload.js';
import { unlessOutage } from '../services.js';
import { inTransaction } from './transaction.js';
import { JOBS } from './worker.js';

export const producer = { roles: [], configure: (configuration) => configuration, prepare() {} };

/** Resolves to the ids, if they were acknowledged. Each input gets the item's `call`, its own index, and its service. */
export async function queue({ scheduler }, item, node) {
  const { record, name } = node;
  // One producer queues by name, so that workers have to work out the limits' keys.
  const jobOf = (type) => (name.startsWith('producer-1') ? type : (JOBS[type] ?? type));
  const { service, call, type, flow, inputs, options, transaction } = item;
  const all = flow ? stepsOf(flow).map((step) => step.input) : inputs;
  all.forEach((input, index) => Object.assign(input, { service, call, index }));
  const send = async (options) => {
    if (flow) return [await scheduler.queue(build(flow, jobOf), options)];
    if (inputs.length === 1) return [await scheduler.queue(jobOf(type), inputs[0], options)];
    return scheduler.queueMany(jobOf(type), inputs, options);
  };

  record('queueing', { service, call, flow, options, transaction });
  try {
    const ids = await (transaction ? inTransaction(transaction, send, node) : send(options));
    if (ids) record(transaction?.commits === false ? 'rolledBack' : 'queued', { call, ids });
    return ids;
  } catch (error) {
    return unlessOutage(error);
  }
}

/** Resolves to whether the message needs no further try. Each try has a token of its own. */
export async function sendMessage({ jobs }, { service, id, name, isLast }, { record }) {
  const token = randomUUID();
  record('sending', { service, id, token, isLast });
  try {
    await jobs.send(id, name, { token, isLast });
    record('sent', { service, id, token });
    return true;
  } catch (error) {
    return needsNoFurtherTry(error);
  }
}

/** Cancels a job if it has failed and holds up its order. Resolves to whether the job needs no further try. */
export async function releaseHold({ jobs }, { service, id }, { record }) {
  try {
    const job = await jobs.get(id);
    // An earlier try may have cancelled it. The checker reports a job that is gone, or that failed and held nothing up.
    if (!job?.holdsOrder) return !job || job.state === 'cancelled' || job.state === 'failed';
    record('releasing', { service, id });
    await jobs.cancel(id);
    return true;
  } catch (error) {
    return error.code === 'INVALID_STATE' ? false : unlessOutage(error);
  }
}

/** Makes a delayed job due. Resolves to whether the job needs no further try. */
export async function runNow({ jobs }, { service, id }, { record }) {
  record('promoting', { service, id });
  try {
    await jobs.runNow(id);
    return true;
  } catch (error) {
    return needsNoFurtherTry(error);
  }
}

export function hasEnded({ jobs }, { id }) {
  // The checker reports a job that is gone.
  return jobs.get(id).then((job) => !job || job.state === 'finished' || job.state === 'failed', unlessOutage);
}

/** Resolves to whether the move was acknowledged. */
export async function move({ tenants }, { service, store }, { record }) {
  record('moving', { service, store });
  try {
    await tenants.move(service, store);
    record('moved', { service, store });
    return true;
  } catch (error) {
    record('moveFailed', { service, store, error: error.message });
    // Another process may have taken the move over while this one was frozen or cut off.
    return error.code === 'SERVICE_FENCED' ? false : unlessOutage(error);
  }
}

export function countReady({ services }) {
  const sum = (counts) => counts.reduce((total, { ready }) => total + ready, 0);
  return Promise.all(services.map(({ jobs }) => jobs.counts())).then(sum, unlessOutage);
}

/** The job may have ended after an earlier try that was not acknowledged. The checker reports a job that is gone. */
function needsNoFurtherTry(error) {
  return error.code === 'INVALID_STATE' || error.code === 'JOB_NOT_FOUND' || unlessOutage(error);
}

function build({ kind, steps }, jobOf) {
  const flow = kind === 'set' ? new JobSet() : new Sequence();
  for (const step of steps) {
    if (step.steps) flow.add(build(step, jobOf));
    else flow.add(jobOf(step.type), step.input, step.options);
  }
  return flow;
}
