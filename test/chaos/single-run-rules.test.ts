import { describe, expect, it } from 'vitest';
import { HistoryBuilder, service } from './support/history-builder.js';

const input = { service, call: 1, index: 0 };
const plain = { type: 'plain', input };

describe('the rule on lost runs', () => {
  const RULE = 'no lost run was wrongly repeated';
  const NOT_REPEATED = 'It has rerun: false, so it is not repeated.';
  const queued = (options) => new HistoryBuilder().call(1, 0, 10, ['x'], options);

  it.each([
    [true, []],
    [false, ['acme/x ran after a lost run, without isRerun']],
  ])('judges a run that follows a lost one with isRerun: %s', (isRerun, violations) => {
    const history = queued().run('x', 'a', 100, undefined, plain);
    history.takeOver('x', 'b', 2000, 2100, { ...plain, isRerun });

    expect(history.violationsOf(RULE)).toEqual(violations);
  });

  it('reports a second run of a job with rerun: false', () => {
    const history = queued({ rerun: false }).run('x', 'a', 100, undefined, plain);
    history.takeOver('x', 'b', 2000, 2100, { ...plain, isRerun: true });

    expect(history.violationsOf(RULE)).toEqual([
      'acme/x has rerun: false, and ran after a run that was lost',
    ]);
  });

  it('accepts that such a job fails when it is taken over', () => {
    const history = queued({ rerun: false })
      .run('x', 'a', 100, undefined, plain)
      .record('claimed', 2000, { by: 'b', askedAt: 2000, jobs: [['x', 3, 1, 1]] })
      .keep('x', 'failed', input, [NOT_REPEATED]);

    expect(history.violations).toEqual([]);
  });

  it('reports one that fails at its first claim', () => {
    const history = queued({ rerun: false })
      .record('claimed', 100, { by: 'a', askedAt: 100, jobs: [['x', 2, 1, 0]] })
      .keep('x', 'failed', input, [NOT_REPEATED]);

    expect(history.violations).toEqual(['acme/x failed for a lost run, and lost none']);
  });

  it('reports a job that fails in that way, though it may be repeated', () => {
    const history = queued()
      .run('x', 'a', 100, undefined, plain)
      .record('claimed', 2000, { by: 'b', askedAt: 2000, jobs: [['x', 3, 1, 1]] })
      .keep('x', 'failed', input, [NOT_REPEATED]);

    expect(history.violations).toEqual(['acme/x failed for a lost run, without rerun: false']);
  });

  it('reports one whose announced success gave way to that failure', () => {
    const history = queued({ rerun: false })
      .run('x', 'a', 100, 200, { ...plain, isAccepted: false })
      .record('accepted', 210, { id: 'x', outcome: 'finished', token: 'x by a' })
      .record('claimed', 2000, { by: 'b', askedAt: 2000, jobs: [['x', 3, 1, 1]] })
      .keep('x', 'failed', input, [NOT_REPEATED]);

    expect(history.violations).toContain('acme/x was announced as finished, and that is not stored');
  });
});

describe('the rule on delays', () => {
  it.each([
    [50, 0],
    [150, 1],
  ])('judges a delayed job that starts at 100, after a runNow at %i', (at, violations) => {
    const history = new HistoryBuilder()
      .call(1, 0, 10, ['x'], { delayMs: 5000 })
      .record('promoting', at, { id: 'x' })
      .run('x', 'a', 100, 200, plain);

    expect(history.violationsOf('no step ran early')).toHaveLength(violations);
  });
});

describe("the rule on a flow's key", () => {
  const flow = { kind: 'set', steps: [{ type: 'plain', input, options: {} }] };

  it.each([
    [[1], ['f', 'f'], []],
    [[1], ['f', 'g'], ['the key acme/k has the steps of 1 flows, and gave 2 ids']],
    [[1, 2], ['f', 'f'], ['the key acme/k has the steps of 2 flows, and gave 1 ids']],
    [[], ['f', 'f'], ['the key acme/k has the steps of 0 flows, and gave 1 ids']],
  ])('judges steps from the calls %j, which were given the ids %j', (storing, ids, violations) => {
    const history = new HistoryBuilder();
    for (const [index, id] of ids.entries())
      history
        .record('queueing', 0, { call: index + 1, flow, options: { key: 'k' } })
        .record('queued', 10, { call: index + 1, ids: [id] });
    for (const call of storing)
      history.run(`x${call}`, 'a', 100, 200, { ...plain, input: { ...input, call } });

    expect(history.violationsOf('no occurrence was doubled')).toEqual(violations);
  });
});
