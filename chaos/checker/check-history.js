import { mishandledFailures, uncommittedJobs, wrongLogs } from './atomic.js';
import { blamed } from './blamed.js';
import { coverage } from './coverage.js';
import { crossed } from './crossed.js';
import { doubled } from './doubled.js';
import { early } from './early.js';
import { health } from './health.js';
import { History } from './history.js';
import { uncontained } from './isolation.js';
import { limits } from './limits.js';
import { lost } from './lost.js';
import { disordered, misdebounced } from './order.js';
import { misjudgedReruns } from './reruns.js';
import { sharedLimits } from './shared-limits.js';
import { stale } from './stale.js';
import { miscountedChildren, mishandledMessages, repeatedSteps, wrongStepResults } from './steps.js';
import { misplacedTenants } from './tenants.js';

/** Each rule yields a sentence for every violation. docs/chaos.md states the rules. */
const RULES = {
  'no acknowledged job was lost': lost,
  'no stale outcome was accepted': stale,
  'no step ran early': early,
  'no limit was exceeded': limits,
  'no shared limit or pool was exceeded': sharedLimits,
  'no job ran out of its order': disordered,
  'no debounced input was dropped': misdebounced,
  'no occurrence was doubled': doubled,
  'no job crossed to another service': crossed,
  "no job failed for another's fault": blamed,
  'no report of health was false': health,
  'no stored step ran again': repeatedSteps,
  'no child was left out or queued twice': miscountedChildren,
  'no message was lost or received twice': mishandledMessages,
  'no step gave a wrong result': wrongStepResults,
  'no failure was unhandled or handled twice': mishandledFailures,
  'no job outlived a rollback': uncommittedJobs,
  'no log line was lost or wrongly kept': wrongLogs,
  'no lost run was wrongly repeated': misjudgedReruns,
};

const RULES_WITH_TENANTS = {
  ...RULES,
  'no tenant was in two stores, or in none': misplacedTenants,
  "no isolated job's fault was misreported or spread": uncontained,
};

/** Checks a run's events and final state against every rule, and counts what the run exercised. */
export function checkHistory(events, stored, settings) {
  const history = new History(events, stored, settings);
  const rules = settings.hasTenants ? RULES_WITH_TENANTS : RULES;
  return {
    counts: coverage(history, settings),
    rules: Object.entries(rules).map(([name, rule]) => ({ name, violations: [...rule(history, settings)] })),
  };
}
