import { parseId } from '../../client/ids.js';
import { readHeaders } from '../../client/reads.js';
import type { StoreClient } from '../../client/store-client.js';
import { totalOf } from '../../features/jobs/counts.js';
import { BARRIER_TYPE } from '../../model/barrier.js';
import { hasEnded, type JobState } from '../../stores/contract/index.js';
import { type JobFilter, Matcher } from './filter.js';
import { findByKey } from './listing.js';
import { listedCounts, listedState, typesThatMayBeIn, visibleCounts, walkToCurrentEnd } from './walk.js';

export interface MatchQuery extends JobFilter {
  readonly states: readonly JobState[];
  readonly type?: string;
  /** Leaves out the jobs that ended after this time. */
  readonly endedBy?: number;
}

/** What one page of a long read has found, and how far the read has got. */
export interface Batch<Item> {
  readonly found: readonly Item[];
  readonly seen: number;
  /** How many jobs there were to read at the start. */
  readonly total: number;
}

export interface Match {
  readonly id: string;
  readonly state: JobState;
  /** For a job that has ended, when it did. */
  readonly at: number;
}

/** Finds every job that matches, a page at a time. A job that changes state meanwhile may be found twice. */
export function findMatches(client: StoreClient, query: MatchQuery): AsyncGenerator<Batch<Match>> {
  const { endedBy = Infinity } = query;
  let matcher: Matcher | undefined;
  return scanJobs(client, query, async (state, positions) => {
    matcher ??= await Matcher.for(client, query);
    const due = positions.filter(({ at }) => !hasEnded(state) || at <= endedBy);
    if (matcher.matchesAll) return due;
    const matched = new Set((await matcher.filter(due.map(({ id }) => id))).map(({ id }) => id));
    return due.filter(({ id }) => matched.has(id));
  });
}

/** Like `findMatches`, but a job whose id or whole key is searched for is found by index, at once. */
export async function* searchJobs(client: StoreClient, query: MatchQuery): AsyncGenerator<Batch<Match>> {
  const text = query.anywhere?.text;
  if (text !== undefined) {
    const counts = await visibleCounts(client, query.type);
    const named = await readHeaders(client, [parseId(text) ?? []].flat());
    const ids = named.length > 0 ? named.map(({ id }) => id) : await findByKey(client, counts, text);
    const found = (await (await Matcher.for(client, query)).filter(ids))
      .filter(({ type }) => type === query.type || (query.type === undefined && type !== BARRIER_TYPE))
      .map((job) => ({ id: job.id, state: listedState(client, job), at: job.finishedAt ?? 0 }))
      .filter(({ state }) => query.states.includes(state));
    yield { found, seen: 0, total: 0 };
    if (named.length > 0) return;
  }
  yield* findMatches(client, query);
}

/** Gives each page of the jobs in some states to `inspect`, and yields what it finds. */
export async function* scanJobs<Item>(
  client: StoreClient,
  { states, type }: Pick<MatchQuery, 'states' | 'type'>,
  inspect: (state: JobState, positions: readonly Match[]) => Promise<Item[]>,
): AsyncGenerator<Batch<Item>> {
  const counts = (await listedCounts(client, type)).filter(({ state }) => states.includes(state));
  const total = totalOf(counts);
  let seen = 0;
  yield { found: [], seen, total };
  for (const state of states.filter((each) => typesThatMayBeIn(each, counts, states).length > 0)) {
    for await (const positions of walkToCurrentEnd(client, type, state)) {
      seen = Math.min(seen + positions.length, total);
      yield { found: await inspect(state, positions), seen, total };
    }
  }
}
