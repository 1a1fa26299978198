import { setTimeout } from 'node:timers/promises';
import { MinionHost, Tokens } from 'minion-host';
import { PROGRAM_TYPE } from '../plan/programs.js';
import { ALL_SERVICES, firstStoreOf } from '../plan/settings.js';
import { configure, namedStores } from '../services.js';

/** After this many leases with no change and no fault, a job that has not ended never will. */
const MAX_IDLE_LEASES = 30;

/** Reads the services through the public API, and not through a proxy. */
export class Inspector {
  #stores;
  #settings;

  /** Opens the stores once to create their tables, so that the nodes do not compete to create them. */
  static async open(stores, settings) {
    const inspector = new Inspector();
    const addresses = Object.entries(stores).map(([name, { address }]) => [name, address]);
    inspector.#stores = namedStores(Object.fromEntries(addresses));
    inspector.#settings = settings;
    await inspector.#withServices(async (_, { tenants }) => {
      for (const name of tenants ? ALL_SERVICES : [])
        await tenants.add(name, { store: firstStoreOf(name, settings.storeNames) });
    });
    return inspector;
  }

  /** Waits until every schedule has queued an occurrence later than `time`, or clearly will not. */
  waitForOccurrences(time, leaseMs) {
    return this.#withServices(async (services) => {
      for (const end = performance.now() + MAX_IDLE_LEASES * leaseMs; performance.now() < end;) {
        const schedules = await Promise.all(services.map(({ recurring }) => recurring.list()));
        if (schedules.flat().every(({ lastAt }) => lastAt > time)) return;
        await setTimeout(leaseMs / 5);
      }
    });
  }

  /** Waits until all jobs have ended, or the work is stuck. The checker reports whatever is left. */
  waitUntilSettled(leaseMs) {
    return this.#withServices(async (services) => {
      const count = async () => JSON.stringify(await Promise.all(services.map(({ jobs }) => jobs.counts())));
      for (
        let last, changedAt = performance.now();
        performance.now() - changedAt < MAX_IDLE_LEASES * leaseMs;
      ) {
        const counts = await count();
        if (counts !== last) [last, changedAt] = [counts, performance.now()];
        else if ((await Promise.all(services.map(isSettled))).every(Boolean) && counts === (await count()))
          return;
        await setTimeout(leaseMs / 5);
      }
    });
  }

  /** Every job and flow, each with its `service`, with its `steps` if it has a program, and with its `logs` if it logs. */
  readEverything() {
    return this.#withServices(async (services) => {
      const stored = [];
      for (const { name, jobs } of services) {
        for (const filter of [{}, { type: '$flow' }])
          for await (const job of each(jobs, filter))
            stored.push({
              ...toStored(name, job),
              steps: await stepsOf(jobs, job),
              logs: await logsOf(jobs, job),
            });
      }
      return stored;
    });
  }

  /** For each tenant, the `store` and `state` that the directory has, and its `copies`: what each store holds of it. */
  readPlacements() {
    return this.#withServices(async (_, host) => {
      const { tenants } = await host.tenants.list();
      const placements = tenants.map(({ name, store, state }) => ({
        service: name,
        store,
        state,
        copies: [],
      }));
      for (const [name, useStore] of Object.entries(this.#stores)) {
        const { container } = await host.add(useStore(configure(`reader-of-${name}`, { roles: [] })));
        for (const { service, copies } of placements)
          copies.push({ store: name, ...(await copyIn(container.get(Tokens.BatchStore), service)) });
      }
      return placements;
    });
  }

  /**
   * Connects only for the length of `work`. An open connection would keep SQLite from recovering the file after a
   * crash.
   */
  async #withServices(work) {
    const { hasTenants, mainStore } = this.#settings;
    const host = new MinionHost({ stores: this.#stores });
    const configurationOf = ({ name }) => configure(name, { roles: [] });
    if (hasTenants) await host.useTenants({ directory: mainStore, configure: configurationOf });
    else for (const name of ALL_SERVICES) await host.add(this.#stores[mainStore](configurationOf({ name })));
    const result = await work(host.services, host);
    await host.stop();
    return result;
  }
}

/** No public call shows what a tenant has left in a store, so this asks the store itself, with the token of its fence. */
async function copyIn(store, service) {
  const { fence } = await store.fence({ service });
  const scope = { service, token: fence?.sealToken ?? fence?.token };
  const { counts } = await store.stats(scope);
  const { records } = await store.records(scope, { prefix: '' });
  const jobs = counts.reduce((sum, { type, count }) => sum + (type === '$gate' ? 0 : count), 0);
  return { isOpen: fence !== undefined && fence.sealToken === undefined, jobs, records: records.length };
}

/** A step may wait for ever, once its flow has failed. */
async function isSettled({ jobs }) {
  const { scheduled, ready, running } = await jobs.counts();
  if (scheduled + ready + running > 0) return false;
  for (const state of ['waiting', 'running'])
    if ((await jobs.list({ type: '$flow', state, limit: 1 })).jobs.length > 0) return false;
  for await (const job of each(jobs, { state: 'waiting' })) if (!job.flowId) return false;
  return true;
}

async function* each(jobs, filter) {
  let cursor;
  do {
    const page = await jobs.list({ ...filter, limit: 1000, cursor });
    yield* page.jobs;
    cursor = page.cursor;
  } while (cursor);
}

async function stepsOf(jobs, { id, type }) {
  if (type !== PROGRAM_TYPE) return undefined;
  return (await jobs.steps(id)).map(({ name, number, kind, state, result, error }) => {
    return { name, number, kind, state, result, error: error?.message };
  });
}

async function logsOf(jobs, { id, input }) {
  return input?.logs ? (await jobs.logs(id)).map(({ msg }) => msg) : undefined;
}

function toStored(service, { id, type, state, input, result, errors, key, flowId, failedJobId }) {
  return {
    service,
    id,
    type,
    state,
    input,
    result,
    key,
    flowId,
    failedJobId,
    errors: errors.map(({ message }) => message),
  };
}
