import { type JobState, type Service } from 'minion-host';
import { SimpleDateSimulationService } from 'minion-host/testing';
import { expect, it } from 'vitest';
import { defineJob, numbers } from '../../support/jobs.js';
import { describeEachStore, describeInMemory, type StoreUnderTest } from '../../support/stores.js';
import { aborted, until } from '../../support/waiting.js';
import { expectRefusal, totalOf } from '../../support/refusals.js';

const failing = (type: string) =>
  defineJob<string>(type, (message) => Promise.reject(new Error(message)), { maxAttempts: 1 });

/** Runs the ready `mail` and `fax` jobs, which fail with their input, and leaves no worker behind. */
async function failAll(store: StoreUnderTest): Promise<void> {
  const { engine, jobs } = await store.start(store.configure().useJobs(failing('mail'), failing('fax')));
  await until(async () => {
    const { ready, running } = await jobs.counts();
    return ready + running === 0;
  });
  await engine.stop();
}

const statesOf = ({ jobs }: Service, ids: string[]): Promise<(JobState | undefined)[]> =>
  Promise.all(ids.map(async (id) => (await jobs.get(id))?.state));

/** A service with no worker, whose clock moves a millisecond at each `tick`. */
function ticking(store: StoreUnderTest, own = store.connect()) {
  const dates = new SimpleDateSimulationService();
  const tick = () => dates.set(new Date(dates.now().getTime() + 1));
  return { ...store.service(store.configure().useBatchStore(own).useDateService(dates)), dates, tick };
}

describeEachStore('A request on many jobs', (store) => {
  it('retries the failed jobs that match a type and a search, and cancelled ones only by name', async () => {
    const service = store.service(store.configure());
    const { scheduler, jobs } = service;
    const ids = [
      ...(await scheduler.queueMany('mail', ['Timed out', 'Bad address'])),
      await scheduler.queue('fax', 'Timed out'),
      await scheduler.queue('mail', 'Timed out'),
    ];
    await jobs.cancel(ids[3]!);
    await failAll(store);

    expect(await jobs.retryAll({ type: 'mail', search: ' TIMED out ' })).toEqual({ done: 1, skipped: 0 });
    expect(await statesOf(service, ids)).toEqual(['ready', 'failed', 'failed', 'cancelled']);
    expect(await jobs.get(ids[0]!)).toMatchObject({ attempts: 0, errors: [{ message: 'Timed out' }] });
    expect(await jobs.retryAll()).toEqual({ done: 2, skipped: 0 });
    expect(await jobs.retryAll({ state: 'cancelled' })).toEqual({ done: 1, skipped: 0 });
    expect(await jobs.counts()).toMatchObject({ ready: 4 });
  });

  it('retries one job for each key, and none whose key a newer job holds', async () => {
    const service = store.service(store.configure());
    const queue = (key: string) => service.scheduler.queue('mail', 'no', { key });
    const ids = [await queue('twice'), await queue('held')];
    await failAll(store);
    ids.push(await queue('twice'));
    await failAll(store);
    await queue('held');

    expect(await service.jobs.retryAll()).toEqual({ done: 1, skipped: 2 });
    expect(await statesOf(service, ids)).toEqual(['failed', 'failed', 'ready']);
    expect(await queue('twice')).toBe(ids[2]);
  });

  it('cancels jobs in every state that has not ended, signals those running, and frees their keys', async () => {
    const obedient = defineJob('obedient', (_, { signal }) => aborted(signal), { concurrency: { max: 1 } });
    const service = await store.start(store.configure().useJobs(obedient, defineJob('quick')));
    const { scheduler, jobs } = service;
    await jobs.waitFor(await scheduler.queue('quick'));
    const ids = [
      ...(await scheduler.queueMany(obedient, [1, 2])),
      await scheduler.queue('quick', 0, { delayMs: 3_600_000 }),
      await scheduler.queue('foreign', 0, { key: 'one' }),
    ];
    await until(async () => (await jobs.counts()).waiting === 1);
    const endings = Promise.all(ids.map((id) => jobs.waitFor(id)));

    expect(await jobs.cancelAll()).toEqual({ done: 4, skipped: 0 });
    expect(await endings).toMatchObject(Array(4).fill({ state: 'cancelled' }));
    expect(await jobs.counts()).toMatchObject({ finished: 1, cancelled: 4 });
    expect(await scheduler.queue('foreign', 0, { key: 'one' })).not.toBe(ids[3]);
  });

  it("deletes by state, then all that is not running, and nothing of another service's", async () => {
    const held = store.held();
    const { scheduler, jobs } = await store.start(store.configure().useJobs(held.job, failing('mail')));
    const other = store.service(store.configure('other'));
    await other.scheduler.queue('foreign');
    await jobs.waitFor(await scheduler.queue('mail', 'no'));
    await scheduler.queueMany('foreign', [1, 2]);
    await scheduler.queue(held.job);
    await held.run();

    expect(await jobs.deleteAll({ type: 'unknown' })).toEqual({ done: 0, skipped: 0 });
    expect(await jobs.deleteAll({ state: 'failed' })).toEqual({ done: 1, skipped: 0 });
    expect(await jobs.deleteAll()).toEqual({ done: 2, skipped: 0 });
    expect((await jobs.list()).jobs).toMatchObject([{ state: 'running' }]);
    expect(await totalOf(other.jobs)).toBe(1);
  });

  it('takes an id for that job alone, as a list does', async () => {
    const service = store.service(store.configure());
    const id = await service.scheduler.queue('mail');
    const followUp = await service.scheduler.queue('mail', 0, { key: `after-${id}` });

    expect(await service.jobs.deleteAll({ search: id.toUpperCase() })).toEqual({ done: 1, skipped: 0 });
    expect(await statesOf(service, [id, followUp])).toEqual([undefined, 'ready']);
  });

  it('goes in batches, tells its progress, and leaves alone the jobs that are queued meanwhile', async () => {
    const { scheduler, jobs, tick } = ticking(store);
    await scheduler.queueMany('mail', numbers(1100));
    const progress: number[][] = [];
    const onProgress = (seen: number, total: number) => {
      progress.push([seen, total]);
      tick();
      return scheduler.queue('mail');
    };

    expect(await jobs.deleteAll({ onProgress })).toEqual({ done: 1100, skipped: 0 });
    expect(progress).toEqual([
      [1000, 1100],
      [1100, 1100],
    ]);
    expect(await totalOf(jobs)).toBe(2);
  });

  it('ends after the batch that is under way when its signal fires', async () => {
    const { scheduler, jobs } = store.service(store.configure());
    await scheduler.queueMany('mail', numbers(1100));
    const controller = new AbortController();
    const options = { signal: controller.signal, onProgress: () => controller.abort(new Error('Enough')) };

    await expect(jobs.cancelAll(options)).rejects.toThrow('Enough');
    await expect(jobs.deleteAll(options)).rejects.toThrow('Enough');
    expect(await jobs.counts()).toMatchObject({ cancelled: 1000, ready: 100 });
  });
});

describeInMemory('A request on many jobs', (store) => {
  it('reaches the old jobs behind a flood of new ones', async () => {
    const { scheduler, jobs, tick } = ticking(store);
    await scheduler.queueMany('mail', numbers(1000), { priority: 2 });
    await scheduler.queueMany('mail', numbers(10));
    let floods = 1;
    const onProgress = () => {
      tick();
      return floods-- > 0 && scheduler.queueMany('mail', numbers(2000), { priority: 1 });
    };

    expect(await jobs.deleteAll({ onProgress })).toEqual({ done: 1010, skipped: 0 });
    expect(await totalOf(jobs)).toBe(2000);
  });

  it('comes to an end though jobs are queued faster than it reads', async () => {
    const { scheduler, jobs, tick } = ticking(store);
    await scheduler.queueMany('mail', numbers(1000));
    const onProgress = () => {
      tick();
      return scheduler.queueMany('mail', numbers(1001));
    };

    expect(await jobs.cancelAll({ onProgress })).toEqual({ done: 1000, skipped: 0 });
  });

  it('cancels a job that is claimed meanwhile, and counts it once', async () => {
    const [faulty, held] = [store.faulty(), store.held()];
    const { scheduler, jobs } = store.service(store.configure().useBatchStore(faulty.store));
    await scheduler.queue(held.job);
    faulty.hang('exchange');

    const cancelling = jobs.cancelAll();
    await until(() => faulty.count('exchange') > 0);
    await store.start(store.configure().useJobs(held.job));
    const { context } = await held.run();
    faulty.heal();

    expect(await cancelling).toEqual({ done: 1, skipped: 0 });
    expect(await aborted(context.signal)).toMatchObject({ code: 'JOB_CANCELLED' });
  });

  it('cancels a job that throws meanwhile, and so goes back to a state that was already walked', async () => {
    const held = store.held('held', { backoffMs: 3_600_000 });
    const { scheduler, jobs } = await store.start(store.configure().useJobs(held.job));
    await scheduler.queue('foreign');
    await scheduler.queue(held.job);
    const run = await held.run();
    const onProgress = () => {
      run.fail(new Error('no'));
      return until(async () => (await jobs.counts()).running === 0);
    };

    expect(await jobs.cancelAll({ onProgress })).toEqual({ done: 2, skipped: 0 });
    expect(await jobs.counts()).toMatchObject({ cancelled: 2 });
  });

  it('does not also count a running job as skipped, if it stops while the call goes on', async () => {
    const held = store.held();
    const faulty = store.faulty();
    const { scheduler, jobs } = await store.start(
      store.configure().useBatchStore(faulty.store).useJobs(held.job),
    );
    const id = await scheduler.queue(held.job);
    const run = await held.run();
    const stopOnceListed = async (proceed) => {
      const positions = await proceed();
      faulty.heal();
      run.finish();
      await jobs.waitFor(id);
      return positions;
    };
    const onProgress = () => faulty.inject(stopOnceListed, 'list');

    expect(await jobs.cancelAll({ onProgress })).toEqual({ done: 1, skipped: 0 });
    expect(await jobs.get(id)).toMatchObject({ state: 'cancelled' });
  });

  it('retries each job once, though they fail again at once', async () => {
    const { scheduler, jobs } = await store.start(store.configure().useJobs(failing('mail')));
    await scheduler.queueMany('mail', Array<string>(1100).fill('no'));
    const allFailed = () => until(async () => (await jobs.counts()).failed === 1100);
    await allFailed();

    expect(await jobs.retryAll({ onProgress: allFailed })).toEqual({ done: 1100, skipped: 0 });
  });

  it('counts each job once when replies are lost', async () => {
    const faulty = store.faulty();
    const { scheduler, jobs } = store.service(store.configure().useBatchStore(faulty.store));
    await scheduler.queueMany('mail', numbers(5));
    faulty.loseReplies('exchange');

    expect(await jobs.deleteAll()).toEqual({ done: 5, skipped: 0 });
  });

  it('refuses a state that cannot take it, and a mistyped filter, and changes nothing', async () => {
    const { scheduler, jobs } = store.service(store.configure());
    await scheduler.queue('mail');

    await expectRefusal(() => jobs.retryAll({ state: 'ready' }), 'INVALID_STATE', 'failed, cancelled');
    await expectRefusal(() => jobs.cancelAll({ state: 'failed' }), 'INVALID_STATE', 'cannot cancel');
    await expectRefusal(() => jobs.deleteAll({ state: 'running' }), 'INVALID_STATE', 'cannot delete');
    for (const options of [
      { status: 'failed' },
      { state: 'faild' },
      { type: failing('fax') },
      'failed',
      ['id'],
    ])
      await expectRefusal(() => jobs.deleteAll(options as never), 'INVALID_OPTION');
    expect(await jobs.counts()).toMatchObject({ ready: 1 });
  });
});
