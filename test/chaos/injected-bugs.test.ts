import { describe, expect, it } from 'vitest';
import { hasPostgres } from '../support/postgres-server.js';
import { hasRedis } from '../support/redis-server.js';
import { startChaos } from './support/chaos.js';

/** These bugs show only after a fault. */
const FAULTS = { stale: '--only freeze-in-job', blamed: '--only crash-once' };

describe('a chaos run on a store that is made to misbehave', { timeout: 180_000 }, () => {
  it.each([
    ['lost', 'no acknowledged job was lost', /was acknowledged, and is not stored/],
    ['stale', 'no stale outcome was accepted', /took the outcome of worker-.*had claimed it since/],
    ['early', 'no step ran early', /started before the steps that it follows had ended/],
    ['concurrency', 'no limit was exceeded', /the concurrency of .* allows 2, and .* made 3/],
    ['rate', 'no limit was exceeded', /the rate of .* allows 10, and .* made 11/],
    ['doubled', 'no occurrence was doubled', /every at .* has the jobs/],
    ['crossed', 'no job crossed to another service', /ran there, and was queued for/],
    ['blamed', "no job failed for another's fault", /failed with LEASE_LOST, though .*: a neighbour's crash/],
  ])('catches the injected bug "%s"', async (plant, rule, violation) => {
    const faults = FAULTS[plant] ?? '--faults 0';

    const { code, output } = await startChaos(`--store sqlite --seed 1 --jobs 600 ${faults} --plant ${plant}`)
      .ended;

    expect(output).toContain(`BROKEN  ${rule}`);
    expect(output).toMatch(violation);
    expect(code).toBe(1);
  });

  it.runIf(hasPostgres && hasRedis)(
    'catches moves that leave a tenant behind, and that garble its jobs',
    async () => {
      const { code, output } = await startChaos(
        '--store tenants --seed 1 --jobs 200 --faults 0 --plant unerased garbled',
        { MINION_TEST_SQLSERVER: '' },
      ).ended;

      expect(output).toMatch(/BROKEN {2}no tenant was in two stores.*\n.* is on \w+, and \w+ has \d+ jobs/);
      expect(output).toMatch(
        /BROKEN {2}no acknowledged job was lost\n.*announced as \w+, and that is not stored/,
      );
      expect(code).toBe(1);
    },
  );

  it('finds no violation without an injected bug, and still fails for want of faults', async () => {
    const { code, output } = await startChaos('--store sqlite --seed 1 --jobs 600 --faults 0').ended;

    expect(output.match(/held {2}no /g)).toHaveLength(19);
    expect(output).toContain('0  faults injected: TOO FEW');
    expect(output).toContain('FAILED: it did too little to prove anything');
    expect(code).toBe(1);
  });
});
