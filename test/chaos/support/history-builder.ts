import { checkHistory } from '../../../chaos/checker/check-history.js';

export const service = 'acme';

/** Builds a history by hand, to find the edges of the rules. Leases last 1,000 ms. */
export class HistoryBuilder {
  events = [];
  stored = [];
  store = 'sqlite';

  /** A worker claims a job at `from`, and runs it until `to`, or until it is killed. */
  run(
    id,
    by,
    from,
    to,
    {
      version = 2,
      lostLeases = 0,
      type = 'narrow',
      isRerun = version > 2,
      isAccepted = to !== undefined,
      input = { service, account: 'a' },
    } = {},
  ) {
    const token = `${id} by ${by}`;
    this.record('claimed', from, { by, askedAt: from, jobs: [[id, version, 1, lostLeases]] });
    this.record('started', from, { by, id, token, attempt: 1, isRerun, input, tenant: service });
    if (to !== undefined) this.record('ended', to, { by, token });
    if (isAccepted)
      this.stored.push({ service, id, type, state: 'finished', input, result: token, errors: [] });
    return this;
  }

  /** A producer calls `queue` at `from`, and is given the ids at `to`. */
  call(call, from, to, ids, options) {
    return this.record('queueing', from, { call, options }).record('queued', to, { call, ids });
  }

  takeOver(id, by, from, to, options) {
    return this.run(id, by, from, to, { version: 3, lostLeases: 1, ...options });
  }

  /** A job loses a lease in each of the workers w0, w1 and so on, 2,000 ms apart, and is then failed for that. */
  giveUp(id, losses, during) {
    for (let n = 0; n < losses; n++) {
      this.run(id, `w${n}`, n * 2000, undefined, { version: 2 + n, lostLeases: n, type: 'plain' });
      during(this, `w${n}`, n * 2000);
    }
    const at = losses * 2000;
    this.record('claimed', at, { by: 'last', askedAt: at, jobs: [[id, 2 + losses, 1, losses]] });
    return this.keep(id, 'failed', { service }, ['it lost its lease']);
  }

  keep(id, state, input, errors) {
    this.stored.push({ service, id, type: 'plain', state, input, errors });
    return this;
  }

  violationsOf(rule) {
    return this.report.rules.find(({ name }) => name === rule).violations;
  }

  record(kind, at, facts) {
    this.events.push({ kind, at, service, ...facts });
    return this;
  }

  get report() {
    const events = this.events.toSorted((a, b) => a.at - b.at);
    const stores = { store: this.store, storeNames: [], hasTenants: this.store === 'tenants' };
    return checkHistory(events, this.stored, { ...stores, leaseMs: 1000, jobs: 0, faults: 0 });
  }

  get violations() {
    return this.report.rules.flatMap(({ violations }) => violations);
  }
}
