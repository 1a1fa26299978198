import type { StoreClient } from '../../client/store-client.js';
import { isHiddenType } from '../../model/job-classes.js';
import { type Count, JOB_STATES, type JobState, type Stats } from '../../stores/contract/index.js';

export type JobCounts = Record<JobState, number>;

/**
 * The counts by type and state, after promoting due jobs to `ready`. Only an exchange promotes jobs, so with no
 * worker running they would be counted as `scheduled`.
 */
export async function currentCounts(client: StoreClient): Promise<readonly Count[]> {
  const readStats = (): Promise<Stats> => client.read((store, scope) => store.stats(scope));
  const { counts, now } = await readStats();
  const types = typesIn(counts, 'scheduled');
  if (types.length === 0) return counts;

  for (let more = true; more;) {
    const [first] = await client.read((store, scope) =>
      store.list(scope, { state: 'scheduled', types, limit: 1 }),
    );
    if (!first || first.at > now) break;
    ({ more } = await client.change([], false));
  }
  // Even if no job was due, the first counts may be stale: another caller may have promoted jobs since.
  return (await readStats()).counts;
}

export function typesIn(counts: readonly Count[], state: JobState): string[] {
  return counts.filter((count) => count.state === state).map(({ type }) => type);
}

export function totalOf(counts: readonly Count[]): number {
  return counts.reduce((sum, { count }) => sum + count, 0);
}

export function sumByState(counts: readonly Count[]): JobCounts {
  const sums = Object.fromEntries(JOB_STATES.map((state) => [state, 0])) as JobCounts;
  for (const { type, state, count } of counts) if (!isHiddenType(type)) sums[state] += count;
  return sums;
}
