import { expect, it } from 'vitest';
import { after, Simulation } from '../../modules/testing/support/simulation.js';
import { describeEachStore } from '../../support/stores.js';

describeEachStore('The counts of a service without a worker', (store) => {
  it.each([
    ['no other job is scheduled', []],
    ['another job stays scheduled', [60_000]],
  ])('have a due job as ready if another reader promotes it meanwhile, and %s', async (_, delays) => {
    const faulty = store.faulty();
    const { dates, scheduler, jobs } = new Simulation(store, store.configure().useBatchStore(faulty.store));
    for (const delayMs of [1000, ...delays]) await scheduler.queue('send', 0, { delayMs });
    dates.set(after(1000));

    faulty.inject(async (proceed) => {
      const reply = await proceed();
      faulty.heal();
      await jobs.counts();
      return reply;
    }, 'stats');

    expect(await jobs.counts()).toMatchObject({ ready: 1, scheduled: delays.length });
  });
});
