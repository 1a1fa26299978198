import { planAtomicWork } from './atomic-work.js';
import { planHeldWork } from './held-work.js';
import { times } from './items.js';
import { programItem } from './programs.js';
import { Random } from './random.js';
import { SERVICES } from './settings.js';
import { planSingleRunWork } from './single-run-work.js';

/** More jobs than one call can store, so the flow goes in chunks. */
const LARGE_FLOW = 1100;
const JOBS_PER_LARGE_FLOW = 20_000;
const ITEMS_PER_PROGRAM = 2;
/** A job with durable steps is as much work as fifty others, so a large run has only so many for each fault. */
const [PROGRAMS_PER_FAULT, MIN_PROGRAM_LIMIT] = [3, 100];
const ITEMS_PER_ISOLATED = 10;
const ACCOUNTS = [...'abcde'];

/** Each makes an item: what a producer queues with one call. */
const ITEMS = {
  single: (random) => ({
    type: 'plain',
    inputs: [input(random)],
    options: { priority: random.between(0, 2) },
  }),
  batch: (random) => ({ type: 'plain', inputs: times(random.between(10, 90), () => input(random)) }),
  delayed: (random) => ({
    type: 'plain',
    inputs: times(random.between(1, 20), () => input(random)),
    options: { delayMs: random.between(50, 2000) },
  }),
  keyed: (random) => {
    const keyUntil = random.pick(['ended', 'started']);
    const options = { key: `until-${keyUntil}`, keyUntil, delayMs: random.between(0, 1000) };
    return { type: 'plain', inputs: [input(random)], options };
  },
  narrow: (random) => burst(random, 'narrow', random.between(6, 14)),
  metered: (random) => burst(random, 'metered', random.between(12, 20)),
  sequence: (random) => ({ flow: group(random, 'sequence', 2) }),
  set: (random) => ({ flow: group(random, 'set', 2) }),
  join: (random) => ({ flow: join(random) }),
};

const ITEM_MIX = [...Object.keys(ITEMS), 'single', 'single', 'keyed', 'keyed', 'keyed', 'batch'];

/** Plans items with at least `jobs` jobs in all. Jobs with a key do not count, since they may be merged. */
export function planWorkload({ seed, jobs, store, faults = 0, hasTenants = false }) {
  const random = new Random(seed, 'workload');
  const kinds = random.shuffledCycle(ITEM_MIX);
  const items = [];
  for (let planned = 0, large = 1; planned < jobs;) {
    const isLargeDue = planned >= large * JOBS_PER_LARGE_FLOW;
    if (isLargeDue) large++;
    const item = isLargeDue ? largeFlow(random) : itemOf(random, kinds.next().value);
    items.push(item);
    if (!item.options?.key) planned += sizeOf(item);
  }
  const heldWork = planHeldWork(new Random(seed, 'held work'), faults);
  const atomicWork = planAtomicWork(new Random(seed, 'atomic work'), faults, store);
  const singleRunWork = planSingleRunWork(new Random(seed, 'single-run work'), faults);
  const all = [heldWork, atomicWork, singleRunWork].reduce(
    spreadAmong,
    withPrograms(items, new Random(seed, 'programs'), faults),
  );
  if (!hasTenants) return all;
  const isolated = times(Math.ceil(items.length / ITEMS_PER_ISOLATED), () => isolatedItem(random));
  return spreadAmong(all, isolated);
}

function isolatedItem(random) {
  return { service: random.pick(SERVICES), type: 'isolated', inputs: times(3, () => input(random)) };
}

function spreadAmong(items, others) {
  const othersBefore = (index) => Math.ceil((index * others.length) / items.length);
  return items.flatMap((item, index) => [
    item,
    ...others.slice(othersBefore(index), othersBefore(index + 1)),
  ]);
}

function withPrograms(items, random, faults) {
  const limit = Math.max(PROGRAMS_PER_FAULT * faults, MIN_PROGRAM_LIMIT);
  const every = Math.max(ITEMS_PER_PROGRAM, Math.ceil(items.length / limit));
  return items.flatMap((item, index) => (index % every === 0 ? [item, programItem(random, index)] : [item]));
}

export function itemOf(random, kind) {
  return { service: random.pick(SERVICES), ...ITEMS[kind](random) };
}

export function largeFlow(random) {
  const wide = { kind: 'set', steps: times(LARGE_FLOW, () => step(random, 'plain')) };
  const steps = [step(random, 'plain'), wide, group(random, 'set', 0)];
  return { service: random.pick(SERVICES), flow: { kind: 'sequence', steps } };
}

export function sizeOf({ flow, inputs }) {
  return flow ? stepsOf(flow).length : inputs.length;
}

export function sizeOfAll(items) {
  return items.reduce((size, item) => size + sizeOf(item), 0);
}

/** The jobs of a flow, in order. */
export function stepsOf(part) {
  return part.steps ? part.steps.flatMap(stepsOf) : [part];
}

/** A job works for `ms`, throws in its first `throws` attempts, and then finishes, unless it `fails`. */
function input(random) {
  return {
    ms: random.chance(0.02) ? random.between(200, 1500) : random.between(0, 30),
    throws: random.chance(0.1) ? random.between(1, 3) : undefined,
    fails: random.chance(0.02) || undefined,
  };
}

/** A batch with more jobs than the limit lets start together. */
function burst(random, type, size) {
  const account = random.pick(ACCOUNTS);
  return { type, inputs: times(size, () => ({ ...input(random), ms: random.between(20, 60), account })) };
}

/** A set with one step that ends long after the others, and a step that has to wait for it. */
function join(random) {
  const straggler = { type: 'plain', input: { ms: 200, throws: 2 }, options: {} };
  const set = { kind: 'set', steps: [group(random, 'sequence', 1), step(random, 'plain'), straggler] };
  return { kind: 'sequence', steps: [step(random, 'plain'), set, step(random, 'plain')] };
}

function group(random, kind, depth) {
  const part = () =>
    depth > 0 && random.chance(0.4)
      ? group(random, random.pick(['sequence', 'set']), depth - 1)
      : step(random, random.pick(['plain', 'plain', 'plain', 'narrow', 'metered']));
  return { kind, steps: times(random.between(2, 4), part) };
}

function step(random, type) {
  const given = { ...input(random), account: random.pick(ACCOUNTS) };
  const delayMs = random.chance(0.05) ? random.between(50, 500) : undefined;
  return { type, input: given, options: { continueOnFailure: given.fails, delayMs } };
}
