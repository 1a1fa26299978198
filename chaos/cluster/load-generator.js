import { setTimeout } from 'node:timers/promises';
import { sizeOf, sizeOfAll } from '../plan/workload.js';

/** A larger backlog would run after the last fault, where it tests nothing. */
const MAX_BACKLOG = 2000;
/** How often a producer looks whether a job has failed and holds up its order. */
const HOLD_CHECK_MS = 300;

/** Sends the workload's items to the producers, which queue them, send their messages and release their holds. They move the tenants too. */
export class LoadGenerator {
  #cluster;
  #calls = 0;
  #nextProducer = 0;
  #deliveries = [];
  #undelivered = 0;
  #ready = 0;
  #counting;

  constructor(cluster) {
    this.#cluster = cluster;
  }

  /** Sends the items evenly over `ms`, and does not wait for them to be stored. */
  async spread(items, ms) {
    const msPerJob = ms / sizeOfAll(items);
    let dueAt = performance.now();
    for (const item of items) {
      this.#deliveries.push(this.#deliver(item));
      dueAt += sizeOf(item) * msPerJob;
      await setTimeout(Math.max(dueAt - performance.now(), 0));
    }
    if (items.length === 0) await setTimeout(ms);
  }

  /** Has the next producer queue the item, with no retry. Resolves to the ids, if they were acknowledged. */
  submit(item) {
    return this.submitTo(this.#takeProducer(), item);
  }

  async submitTo(node, item) {
    const call = ++this.#calls;
    await node.started;
    return node.request('queue', { ...item, call });
  }

  /** Queues an item of one job, and resolves once that job has ended. */
  async runToEnd(item) {
    const id = await this.#queue(item);
    await untilAcknowledged(() => this.#askProducer('hasEnded', { service: item.service, id }));
  }

  /** Repeats the call until it is acknowledged, which is how a user finishes a move that was cut short. */
  move(service, store) {
    return untilAcknowledged(() => this.#askProducer('move', { service, store }));
  }

  /**
   * Waits while the backlog is too large. It uses the last known count, so that an outage alone does not make it wait.
   */
  async whenCaughtUp() {
    for (;;) {
      this.#counting ??= this.#count().finally(() => (this.#counting = undefined));
      if (this.#undelivered + this.#ready <= MAX_BACKLOG) return;
      await setTimeout(100);
    }
  }

  whenDelivered() {
    return Promise.all([...this.#deliveries, this.#counting]);
  }

  async #deliver({ followers = [], ...first }) {
    const releases = [];
    for (const item of [first, ...followers]) {
      if (item.pauseMs) await setTimeout(item.pauseMs);
      const id = await this.#queue(item);
      if (item.messages) await this.#sendMessages(item, id);
      if (item.isPromoted)
        await untilAcknowledged(() => this.#askProducer('runNow', { service: item.service, id }));
      if (item.type === 'holding') releases.push(this.#releaseHold(item, id));
    }
    await Promise.all(releases);
  }

  /**
   * Repeats the call until it is acknowledged. An unacknowledged call may have stored its jobs, which then run as
   * well.
   */
  async #queue(item) {
    this.#undelivered += sizeOf(item);
    const [id] = await untilAcknowledged(() => this.submit(item));
    this.#undelivered -= sizeOf(item);
    return id;
  }

  #releaseHold({ service }, id) {
    return untilAcknowledged(async () => {
      await setTimeout(HOLD_CHECK_MS);
      return this.#askProducer('releaseHold', { service, id });
    });
  }

  async #askProducer(name, request) {
    const node = this.#takeProducer();
    await node.started;
    return node.request(name, request);
  }

  /** The producers take turns, and each message is acknowledged before the next is sent. */
  async #sendMessages({ service, messages: { name, pausesMs } }, id) {
    for (const [index, pauseMs] of pausesMs.entries()) {
      await setTimeout(pauseMs);
      const isLast = index === pausesMs.length - 1;
      await untilAcknowledged(() => this.#askProducer('sendMessage', { service, id, name, isLast }));
    }
  }

  #takeProducer() {
    const producers = this.#cluster.all('producer');
    return producers[++this.#nextProducer % producers.length];
  }

  async #count() {
    const [node] = this.#cluster.all('producer');
    await node.started;
    this.#ready = (await node.request('countReady')) ?? this.#ready;
  }
}

async function untilAcknowledged(call) {
  for (;;) {
    const reply = await call();
    if (reply) return reply;
    await setTimeout(100);
  }
}
