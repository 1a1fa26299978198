import { SimpleDateSimulationService } from 'minion-host/testing';
import { expect, it } from 'vitest';
import { describeEachStore } from '../../support/stores.js';

describeEachStore('The counts of a service without a worker', (store) => {
  it.each([
    ['no other job is scheduled', []],
    ['another job stays scheduled', [60_000]],
  ])('have a due job as ready if another reader promotes it meanwhile, and %s', async (_, delays) => {
    const dates = new SimpleDateSimulationService();
    const faulty = store.faulty();
    const { scheduler, jobs } = store.service(
      store.configure().useBatchStore(faulty.store).useDateService(dates),
    );
    for (const delayMs of [1000, ...delays]) await scheduler.queue('send', 0, { delayMs });
    dates.set(new Date(dates.now().getTime() + 1000));

    faulty.inject(async (proceed) => {
      const reply = await proceed();
      faulty.heal();
      await jobs.counts();
      return reply;
    }, 'stats');

    expect(await jobs.counts()).toMatchObject({ ready: 1, scheduled: delays.length });
  });
});
