import { type AdminAction, isJobRefusal } from '../../../admin/actions/apply.js';
import {
  type BulkResult,
  ALLOWED_STATES,
  applyToAll,
  statesFor,
  takesOrderHolders,
} from '../../../admin/actions/bulk.js';
import { CHILDREN_ARE_CANCELLED, describeResult } from '../../../admin/actions/describe.js';
import { findMatches, type MatchQuery } from '../../../admin/listing/matches.js';
import { clientOf, type Service } from '../../../host/batch-engine.js';
import { given } from '../../../model/checks.js';
import { usageError } from '../../../model/errors.js';
import { FLOW_TYPE, type JobState } from '../../../stores/contract/index.js';
import type { Progress } from '../terminal/terminal.js';
import { cell } from '../terminal/text.js';
import type { CliCommand } from './command.js';
import type { Cli } from './context.js';
import { addFilters, type Filters, warnIfUnknownType } from './filters.js';

interface Options extends Filters {
  readonly all?: boolean;
  readonly yes?: boolean;
}

interface Result extends BulkResult {
  /** The ids that were given on the command line and could not be changed. */
  readonly refused: readonly string[];
}

interface Selection {
  readonly ids: Set<string>;
  readonly counts: Map<JobState, number>;
}

const WORDING = {
  retry: {
    doing: 'Retrying',
    summary: 'queue failed or cancelled jobs again',
    all: 'every failed job',
  },
  cancel: {
    doing: 'Cancelling',
    summary: 'cancel jobs that have not ended',
    all: 'every job that has not ended or that holds up its order',
  },
  delete: {
    doing: 'Deleting',
    summary: 'delete jobs that are not running',
    all: 'every job that is not running',
  },
} as const;

/** Adds the subcommands `retry`, `cancel` and `delete`. */
export function addChanges(jobs: CliCommand, cli: Cli): void {
  for (const action of ['retry', 'cancel', 'delete'] as const) {
    addFilters(jobs.command(action), ALLOWED_STATES[action])
      .description(WORDING[action].summary)
      .argument('[ids...]', 'jobs or flows; or else, all that match the filters')
      .option('--all', `with no filter: ${WORDING[action].all}`)
      .option('-y, --yes', action === 'retry' ? 'not needed: a retry never asks' : 'do not ask first')
      .examples(
        `minion jobs ${action} -m host.ts "$id"`,
        `minion jobs ${action} -m host.ts --type send-invoice`,
      )
      .action((ids: string[], options: Options) => change(cli, action, ids, options));
  }
}

async function change(
  cli: Cli,
  action: AdminAction,
  ids: string[],
  { all, yes, ...filters }: Options,
): Promise<void> {
  const isBulk = all === true || Object.keys(given(filters)).length > 0;
  if (isBulk === ids.length > 0)
    throw usageError('Give either ids, or else --state, --type, --search, --input, --error or --all.');
  const mustAsk = isBulk && action !== 'retry' && !yes;
  if (mustAsk && !cli.terminal.isInteractive)
    throw usageError(`Add --yes to ${action} all that match, as there is no terminal to ask at.`);

  const service = await cli.target.service();
  await warnIfUnknownType(service, filters.type, cli.terminal);
  const counted = mustAsk
    ? await cli.terminal.withProgress('Counting', (progress) => select(service, action, filters, progress))
    : undefined;
  if (counted) for (const effect of sideEffects(action, counted)) cli.terminal.note(effect);
  if (counted && !(await cli.terminal.confirm(question(service, action, filters, counted))))
    return cli.fail('Not confirmed. Nothing was changed.');

  const changeAll = (onProgress: Progress): Promise<BulkResult> =>
    applyToAll(clientOf(service), action, { ...filters, onProgress }, counted?.ids);
  const result = isBulk
    ? { ...(await cli.terminal.withProgress(WORDING[action].doing, changeAll)), refused: [] }
    : await changeEach(cli, service, action, ids);
  await cli.output(result, () => describeResult(action, result));
}

/** Finds the jobs that the question is about, so that those that come to match while it is asked are left alone. */
async function select(
  service: Service,
  action: AdminAction,
  filters: Filters,
  progress: Progress,
): Promise<Selection> {
  const client = clientOf(service);
  const states = statesFor(service.name, action, filters.state, filters.type);
  const { ids, counts }: Selection = { ids: new Set(), counts: new Map() };
  // With no filter, the action takes flows whole. They are found first, so that each one's steps are in the count.
  if (Object.keys(given(filters)).length === 0)
    for await (const { found } of findMatches(client, { states, type: FLOW_TYPE }))
      found.forEach(({ id }) => ids.add(id));
  const queries: MatchQuery[] = [{ ...filters, states }];
  if (takesOrderHolders(action, filters.state, filters.type))
    queries.push({ ...filters, states: ['failed'], holdsOrder: true });
  for (const query of queries) {
    for await (const { found, seen, total } of findMatches(client, query)) {
      for (const { id, state } of found.filter((match) => !ids.has(match.id))) {
        ids.add(id);
        counts.set(state, (counts.get(state) ?? 0) + 1);
      }
      // The progress bar keeps its first total.
      if (query === queries[0]) progress(seen, total);
    }
  }
  return { ids, counts };
}

function sideEffects(action: AdminAction, { ids, counts }: Selection): string[] {
  if (ids.size === 0) return [];
  const holders = 'A failed job is cancelled only if it holds up its order, which then goes on.';
  return action === 'cancel' && counts.has('failed')
    ? [CHILDREN_ARE_CANCELLED, holders]
    : [CHILDREN_ARE_CANCELLED];
}

function question({ name }: Service, action: AdminAction, filters: Filters, { counts }: Selection): string {
  const { type, search, input, error } = filters;
  const conditions = [
    search && `that match "${search}"`,
    input && `whose input contains "${input}"`,
    error && `whose last error contains "${error}"`,
  ].filter((condition) => condition !== undefined);
  const subject = [`${type ? `"${type}" jobs` : 'jobs'} of service "${name}"`, conditions.join(' and ')];
  const parts = [...counts].map(([state, number]) => `${cell(number)} ${state}`);
  return `Really ${action} all the ${subject.join(' ').trim()} (${parts.join(', ') || 'none now'})?`;
}

async function changeEach(
  cli: Cli,
  { jobs }: Service,
  action: AdminAction,
  typed: readonly string[],
): Promise<Result> {
  const ids = [...new Set(typed)];
  const refusals = new Map<string, string>();
  let skipped = 0;
  try {
    await cli.terminal.withProgress(WORDING[action].doing, async (progress) => {
      for (const [index, id] of ids.entries()) {
        try {
          if ((await jobs[action](id)) === false) skipped++;
        } catch (error) {
          if (!isJobRefusal(error)) throw error;
          refusals.set(id, error.message);
        }
        progress(index + 1, ids.length);
      }
    });
  } finally {
    refusals.forEach((message) => cli.fail(message));
  }
  return { done: ids.length - skipped - refusals.size, skipped, refused: [...refusals.keys()] };
}
