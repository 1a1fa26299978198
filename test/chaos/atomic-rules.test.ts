import { describe, expect, it } from 'vitest';
import { HistoryBuilder, service } from './support/history-builder.js';

const input = { service, call: 1, index: 0 };

describe('the rule on failure handlers', () => {
  const told = { id: 'x', call: 1, index: 0, error: 'last' };

  it.each([
    ['failed', [{}], []],
    ['finished', [], []],
    ['failed', [{ state: 'failed', errors: ['it lost its lease'] }], []],
    ['failed', [], ['acme/x is failed, and has 0 handlers']],
    ['failed', [{}, {}], ['acme/x is failed, and has 2 handlers']],
    ['finished', [{}], ['acme/x is finished, and has 1 handlers']],
    ['failed', [{ state: 'ready' }], ['the handler of acme/x is ready']],
    ['failed', [{ result: { ...told, error: 'first' } }], [expect.stringContaining('"error":"first"')]],
  ])('judges a job that is %s, with the handlers %j', (state, handlers, violations) => {
    const history = new HistoryBuilder();
    history.stored.push({ service, id: 'x', type: 'handled', state, input, errors: ['first', 'last'] });
    for (const handler of handlers)
      history.stored.push({ service, failedJobId: 'x', state: 'finished', input, result: told, ...handler });

    expect(history.violationsOf('no failure was unhandled or handled twice')).toEqual(violations);
  });
});

describe('the rule on log lines', () => {
  it.each([
    [['x by b'], 0],
    [[], 1],
    [['x by a', 'x by b'], 1],
  ])('judges the lines %j of a job whose second run failed, after the first was lost', (logs, violations) => {
    const history = new HistoryBuilder()
      .run('x', 'a', 100, undefined, { input })
      .takeOver('x', 'b', 2000, 2100, { input, isAccepted: false });
    history.stored.push({
      service,
      id: 'x',
      type: 'plain',
      state: 'failed',
      input,
      errors: ['x by b'],
      logs,
    });

    expect(history.violationsOf('no log line was lost or wrongly kept')).toHaveLength(violations);
  });

  it.each([
    ['a', 0],
    ['b', 1],
  ])('judges the line of a run that ended in a, with no stored error, when %s crashed', (by, violations) => {
    const history = new HistoryBuilder()
      .run('x', 'a', 100, 200, { input, isAccepted: false })
      .record('crashed', 210, { by, token: 'x by a' });
    history.stored.push({ service, id: 'x', state: 'ready', input, errors: [], logs: ['x by a'] });

    expect(history.violationsOf('no log line was lost or wrongly kept')).toHaveLength(violations);
  });
});

describe('the rule on rollbacks', () => {
  it.each([
    [true, []],
    [false, ['call 1 stored 1 jobs in a transaction that did not commit']],
  ])('judges a stored job whose transaction has commits: %s', (commits, violations) => {
    const history = new HistoryBuilder()
      .record('queueing', 0, { call: 1, transaction: { commits } })
      .run('x', 'a', 100, 200, { type: 'plain', input });

    expect(history.violationsOf('no job outlived a rollback')).toEqual(violations);
  });
});
