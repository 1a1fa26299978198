/** Stores keep time in whole milliseconds. */
export const ROUNDING_MS = 1;

/** PostgreSQL flushes a commit that did not wait for the disk within three times `wal_writer_delay`. */
const MAX_UNFLUSHED_MS = 600;

export function lastErrorIsLostLease({ errors }) {
  // A flow that failed with its step has no error of its own.
  return /\blease/.test(errors.at(-1) ?? '');
}

/** Joins the recorded events and the final state into the history of each job and of each call to `queue`. */
export class History {
  /** By number: `{ at, service, flow, options }`, with `ids` and `acknowledgedAt` if it was acknowledged, and the `jobs` that it stored. */
  calls = new Map();
  /** By token. */
  runs = new Map();
  /** Each lease that a process took on its places under the shared limit: `{ by, at, renewedAt }`, oldest first. */
  placeLeases = [];
  #jobs = new Map();
  #events;
  #runsByProcess;

  constructor(events, stored, { hasTenants }) {
    this.#events = groupBy(events, ({ kind }) => kind);
    for (const call of this.events('queueing')) this.calls.set(call.call, { ...call, jobs: [] });
    for (const { call, ids, at } of this.events('queued'))
      Object.assign(this.calls.get(call), { ids, acknowledgedAt: at });
    for (const event of events) this.#applyEvent(event);
    for (const record of stored) this.#applyStored(record);
    this.jobs = [...this.#jobs.values()];
    // A tenant's call may have gone to another store.
    const flushes = hasTenants ? [] : this.events('queued');
    const unflushed = this.events('serverCrashed').map((crash) => this.#unflushedSpan(crash, flushes));
    for (const job of this.jobs) {
      job.claims.sort((a, b) => a.version - b.version);
      job.mayBeUndone = unflushed.some((span) => job.wasWrittenDuring(span));
    }
  }

  events(kind) {
    return this.#events.get(kind) ?? [];
  }

  runsIn(by) {
    return (this.#runsByProcess ??= groupBy(this.runs.values(), (run) => run.by)).get(by) ?? [];
  }

  /** The event that a job recorded as it crashed that process, if any job did. */
  crashOf(by) {
    return this.events('crashed').find((crash) => crash.by === by);
  }

  job(service, id) {
    const name = `${service}/${id}`;
    if (!this.#jobs.has(name)) this.#jobs.set(name, new JobHistory(name, service, id));
    return this.#jobs.get(name);
  }

  /** The time before a crash in which a commit may not have been flushed. Each `queue` flushes all earlier commits. */
  #unflushedSpan({ beganAt, at }, flushes) {
    const from = flushes
      .filter((queued) => queued.at < at)
      .reduce((latest, { call }) => Math.max(latest, this.calls.get(call).at), beganAt - MAX_UNFLUSHED_MS);
    return { from, to: at };
  }

  #applyEvent(event) {
    const { kind, at, by, service, store, askedAt } = event;
    if (kind === 'claimed') {
      for (const [id, version, attempt, lostLeases] of event.jobs) {
        const job = this.job(service, id);
        const isRepeat = job.claims.some((claim) => claim.version === version && claim.askedAt === askedAt);
        if (!isRepeat)
          job.claims.push({ by, store, version, attempt, lostLeases, askedAt, at, renewedAt: askedAt });
      }
    } else if (kind === 'renewed') {
      for (const [id, version] of event.jobs)
        this.job(service, id).claims.findLast((claim) => claim.version === version).renewedAt = askedAt;
    } else if (kind === 'placesLeased') {
      this.placeLeases.push({ by, at, renewedAt: askedAt });
    } else if (kind === 'placesRenewed') {
      this.placeLeases.findLast((lease) => lease.by === by).renewedAt = askedAt;
    } else if (kind === 'releasing') {
      this.job(service, event.id).releasedAt ??= at;
    } else if (kind === 'promoting') {
      this.job(service, event.id).promotedAt ??= at;
    } else if (kind === 'handingBack') {
      for (const [id, version] of event.jobs) this.job(service, id).handBack(version, at);
    } else if (kind === 'started') {
      const job = this.job(service, event.id);
      const claim = job.claims.findLast((claim) => claim.by === by && claim.attempt === event.attempt);
      const run = { ...event, job, claim };
      job.runs.push(run);
      this.runs.set(event.token, run);
    } else if (kind === 'ended') {
      Object.assign(this.runs.get(event.token), { endedAt: at, previous: event.previous });
    } else if (kind === 'accepted') {
      this.job(service, event.id).announced.push(event);
    } else {
      this.#applyStepEvent(event);
    }
  }

  #applyStepEvent(event) {
    const { kind, at, service, id, token } = event;
    const run = this.runs.get(token);
    if (kind === 'stepCalled') run.job.stepCalls.push({ ...event, run });
    else if (kind === 'stepGiven') run.job.stepsGiven.push(event);
    else if (kind === 'abandoned') run.endedAt ??= at;
    else if (kind === 'sending') this.job(service, id).messages.set(token, { ...event });
    else if (kind === 'sent') this.job(service, id).messages.get(token).isAcknowledged = true;
  }

  #applyStored(record) {
    // A handler has the input of the job that failed, and would otherwise count as a second job of that call.
    if (record.failedJobId) return this.job(record.service, record.failedJobId).handlers.push(record);
    const job = this.job(record.service, record.id);
    job.stored = record;
    job.call = this.calls.get(record.input?.call);
    if (job.call?.service === record.service) job.call.jobs.push(job);
    if (record.input?.parent) this.job(record.service, record.input.parent).children.push(job);
  }
}

/** Everything that is known of one job. */
class JobHistory {
  /** By version. Each took effect between `askedAt` and `at`. */
  claims = [];
  runs = [];
  /** The outcomes that an engine announced as stored. */
  announced = [];
  /** Its record in the final state. */
  stored;
  /** The call to `queue` that its stored input names, if any. */
  call;
  /** Whether a crash of PostgreSQL may have undone one of its claims or outcomes, as docs/postgres.md allows. */
  mayBeUndone = false;
  /** When a producer first tried to cancel it, after it had failed and held up its order. */
  releasedAt;
  /** When a producer first called `runNow` for it. */
  promotedAt;
  /** Each call of a step's function, with its `run`. */
  stepCalls = [];
  /** Each outcome of a step that a run was given, whether new or replayed. */
  stepsGiven = [];
  /** Each try to send it a message, by token, in order. */
  messages = new Map();
  /** The stored jobs whose inputs name it as their parent. */
  children = [];
  /** The records of the jobs that run its class's `onFailed`. */
  handlers = [];

  constructor(name, service, id) {
    Object.assign(this, { name, service, id });
  }

  get hasSteps() {
    return this.stored?.steps !== undefined;
  }

  /** The values that its stored `receive` steps hold, in order. */
  get messagesReceived() {
    return this.stored.steps.flatMap(({ kind, result }) => (kind === 'receive' && result) || []);
  }

  /** The tokens that the final state holds. */
  get storedTokens() {
    const { errors = [], result } = this.stored ?? {};
    return result === undefined ? errors : [...errors, result];
  }

  /** The runs whose outcome was announced or is in the final state. */
  get acceptedRuns() {
    const tokens = [...this.storedTokens, ...this.announced.map(({ token }) => token)];
    return this.runs.filter(({ token }) => tokens.includes(token));
  }

  /** The run that ended the job. */
  get lastRun() {
    return this.hasEnded ? this.runs.find(({ token }) => token === this.storedTokens.at(-1)) : undefined;
  }

  get firstClaimedAt() {
    return Math.min(...this.claims.map(({ at }) => at));
  }

  /** Its final state. One that was cancelled only to release its hold counts as failed. */
  get state() {
    return this.stored?.state === 'cancelled' && this.releasedAt !== undefined
      ? 'failed'
      : this.stored?.state;
  }

  get hasEnded() {
    return this.state === 'finished' || this.state === 'failed';
  }

  get wasGivenUp() {
    return this.state === 'failed' && lastErrorIsLostLease(this.stored);
  }

  /** Whether it failed because a run was lost and it has `rerun: false`. */
  get wasNotRepeated() {
    return this.state === 'failed' && this.stored.errors.at(-1)?.includes('rerun: false');
  }

  /** Each attempt that fails leaves one error. */
  get timedOutRuns() {
    return (this.stored?.errors ?? []).flatMap((message, index) =>
      message.includes('timed out') ? (this.runs.findLast(({ attempt }) => attempt === index + 1) ?? []) : [],
    );
  }

  /** The runs that were not lost: those that were accepted, and those whose time-out was stored. */
  get settledRuns() {
    return [...this.acceptedRuns, ...this.timedOutRuns];
  }

  /** The earliest time at which the store can have ended the job. */
  get endedAt() {
    return (this.wasGivenUp ? this.claims.at(-1).at : this.lastRun?.endedAt) ?? Infinity;
  }

  /** Whether a claim or an announced outcome may have been committed in a span of time. */
  wasWrittenDuring(span) {
    const overlaps = (from, to) => from < span.to && to > span.from;
    const endOf = (token) => this.runs.find((run) => run.token === token)?.endedAt;
    return (
      this.claims.some(({ askedAt, at }) => overlaps(askedAt, at)) ||
      this.announced.some(({ token, at }) => overlaps(endOf(token) ?? at, at))
    );
  }

  /** A run that is suspended cannot record its own end. */
  handBack(version, at) {
    const claim = this.claims.findLast((claim) => claim.version === version);
    claim.handedBackAt ??= at;
    const run = this.runs.find((run) => run.claim === claim);
    if (run?.input.program) run.endedAt ??= at;
  }

  /** Whether a claim may be of this attempt. A step's success resets the attempts, so there the numbers say nothing. */
  mayBeOfAttempt(claim, attempt) {
    return this.hasSteps || claim.attempt === attempt;
  }

  /** The claim that took over the lease of `claim`, if any did. */
  successorOf(claim) {
    const next = this.claims[this.claims.indexOf(claim) + 1];
    return next?.lostLeases > claim.lostLeases && this.mayBeOfAttempt(next, claim.attempt) ? next : undefined;
  }
}

export function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (key !== undefined && !groups.get(key)?.push(item)) groups.set(key, [item]);
  }
  return groups;
}
