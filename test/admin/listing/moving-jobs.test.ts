import { SimpleDateSimulationService } from 'minion-host/testing';
import { expect, it } from 'vitest';
import { findMatches } from '../../../src/admin/listing/matches.js';
import { clientOf } from '../../../src/host/batch-engine.js';
import { describeEachStore } from '../../support/stores.js';

describeEachStore('A job that falls due during a long read', (store) => {
  async function withScheduledJob() {
    const dates = new SimpleDateSimulationService();
    const faulty = store.faulty();
    const service = store.service(store.configure().useBatchStore(faulty.store).useDateService(dates));
    const id = await service.scheduler.queue('send', 0, { delayMs: 1000 });
    const promote = async () => {
      dates.set(new Date(dates.now().getTime() + 1000));
      await service.jobs.counts();
    };
    return { faulty, service, id, promote };
  }

  it('is listed, though no job of its type was ready at the start', async () => {
    const { faulty, service, id, promote } = await withScheduledJob();
    faulty.inject(async (proceed, { args: [, query] }) => {
      // The counts look at one job to see whether it is due. A page asks for more.
      if (query.limit > 1) {
        faulty.heal();
        await promote();
      }
      return proceed();
    }, 'list');

    expect((await service.jobs.list()).jobs).toMatchObject([{ id, state: 'ready' }]);
  });

  it('is found for a bulk action, though no job was ready at the start', async () => {
    const { service, id, promote } = await withScheduledJob();
    const scan = findMatches(clientOf(service), { states: ['scheduled', 'ready'] });
    expect((await scan.next()).value).toMatchObject({ seen: 0, total: 1 });
    await promote();

    const matches = [];
    for await (const { found } of scan) matches.push(...found);
    expect(matches).toMatchObject([{ id, state: 'ready' }]);
  });
});
