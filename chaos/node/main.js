// The entry point of a node: one process under test, which hosts every service as a producer, a worker or a clock.
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { MinionHost } from 'minion-host';
import { destination, pino } from 'pino';
import { Channel } from '../channel.js';
import { now, openEventLog } from '../event-log.js';
import { ALL_SERVICES, ISOLATING_NODE, POOL_SIZE, sharedLimit } from '../plan/settings.js';
import { configure, namedStores, unlessOutage } from '../services.js';
import { Breakpoints } from './breakpoints.js';
import { clock } from './clock.js';
import { INJECTED_BUGS } from './injected-bugs.js';
import { countReady, hasEnded, move, producer, queue, releaseHold, runNow, sendMessage } from './producer.js';
import { recordStoreCalls } from './record-store-calls.js';
import { watchStores } from './watch-stores.js';
import { worker } from './worker.js';

const ISOLATION = { module: new URL('isolation-module.js', import.meta.url), processes: 2, memoryMb: 96 };

const settings = JSON.parse(process.env.CHAOS_NODE);
const { name, nodeName, role, addresses, mainStore, hasTenants, folder, leaseMs, plant = [] } = settings;
const behaviour = { producer, worker, clock }[role];
const record = openEventLog(folder, name);
const logger = pino(destination(join(folder, `${name}.log`)));
const breakpoints = new Breakpoints((breakpoint) => controller.request('breakpointHit', breakpoint));
const waitForInstructions = (hold) => controller.request('held', hold);
const isolates = hasTenants && nodeName === ISOLATING_NODE;
const node = { ...settings, isolates, record, breakpoints, waitForInstructions, lastOfSender: new Map() };
const stores = namedStores(addresses);
watchStores((store, storeName) => {
  for (const bug of plant) INJECTED_BUGS[bug](store);
  breakpoints.instrument(store, storeName);
  recordStoreCalls(store, storeName, node);
});
const host = new MinionHost({
  logger,
  stores,
  limits: { provider: { store: mainStore, ...sharedLimit(leaseMs) } },
  pools: { urgent: POOL_SIZE },
  isolation: isolates ? ISOLATION : undefined,
});
const controller = new Channel(process, {
  setBreakpoint: (breakpoint) => breakpoints.setBreakpoint(breakpoint),
  queue: (item) => queue(host.get(item.service), item, node),
  sendMessage: (message) => sendMessage(host.get(message.service), message, node),
  releaseHold: (job) => releaseHold(host.get(job.service), job, node),
  runNow: (job) => runNow(host.get(job.service), job, node),
  hasEnded: (job) => hasEnded(host.get(job.service), job),
  move: (request) => move(host, request, node),
  countReady: () => countReady(host),
  ping: () => true,
  health: () => host.health(),
  deploy,
  stop: () => host.stop().then(() => process.disconnect()),
});

const pollMs = leaseMs / 10;
const options = { roles: behaviour.roles, leaseMs, pollMs, ...behaviour.options?.(node) };
const configurationOf = (service) => behaviour.configure(configure(service.name, options, logger), node);
if (hasTenants)
  await whenStoreIsUp(() => host.useTenants({ directory: mainStore, configure: configurationOf, pollMs }));
for (const service of ALL_SERVICES) {
  const added = await whenStoreIsUp(() =>
    hasTenants ? host.tenants.get(service) : host.add(stores[mainStore](configurationOf({ name: service }))),
  );
  await whenStoreIsUp(async () => behaviour.prepare(added, node));
}

await host.start();
await controller.request('ready');

async function deploy() {
  const beganAt = now();
  await host.stop();
  record('stopped', { beganAt });
  process.exit(0);
}

/** A node may be started in the middle of an outage. */
async function whenStoreIsUp(work) {
  for (;;) {
    try {
      return await work();
    } catch (error) {
      unlessOutage(error);
      await setTimeout(100);
    }
  }
}
