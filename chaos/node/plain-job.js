import { randomUUID } from 'node:crypto';
import { setTimeout } from 'node:timers/promises';
import { Job } from 'minion-host';
import { now } from '../event-log.js';
import { digest } from '../plan/random.js';
import { BACKOFF_MS } from '../plan/settings.js';
import { machineNow } from '../wall-clock.js';
import { CRASHES } from './crashes.js';

export const NODE = Symbol('node');
const TENANT = Symbol('tenant');

/** Each run has a token of its own, which is its result or its error's message. It ignores its signal. */
export class Plain extends Job {
  static type = 'plain';
  static inject = [NODE, TENANT];
  static options = { maxAttempts: 50, backoffMs: BACKOFF_MS };

  constructor(node, tenant) {
    super();
    this.node = node;
    this.tenant = tenant;
  }

  async execute(input, context) {
    const { record } = this.node;
    const { id, service, attempt, isRerun, scheduledFor } = context;
    const token = randomUUID();
    const occurrence = input.schedule && scheduledFor.getTime();
    const lateMs = occurrence && machineNow() - occurrence;
    record('started', {
      token,
      service,
      id,
      attempt,
      isRerun,
      input,
      tenant: this.tenant,
      occurrence,
      lateMs,
    });
    if (input.logs) context.logger.info(token);

    await this.#followInstructions(id, input, token);
    // Reading the previous result fails while the store is down, which costs the job one more attempt.
    const previous = await context.previous().then(digest, () => undefined);
    await setTimeout(input.ms);
    record('ended', { token, previous });

    if (previous === undefined || attempt <= (input.throws ?? 0)) throw new Error(token);
    return input.fails ? this.failed(new Error(token)) : token;
  }

  async #followInstructions(id, { hold }, token) {
    const { record, breakpoints, waitForInstructions } = this.node;
    const { blockMs, crash } = await (hold ? waitForInstructions(hold) : breakpoints.pass('job', id));
    if (crash) await CRASHES[crash](() => record('crashed', { token, way: crash }));
    if (!blockMs) return;
    const beganAt = now();
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, blockMs);
    record('blocked', { token, beganAt });
  }
}

/** Adds job classes to a service, with the bindings that they need. */
export function useJobs(configuration, classes, node) {
  return configuration.useJobs(...classes).useBindings((own) => {
    own.bind(NODE).toConstantValue(node);
    own.bind(TENANT).toConstantValue(configuration.name);
  });
}
