/** Checks that a run which follows a lost one is told so, and that a job with `rerun: false` has no such run. */
export function* misjudgedReruns(history) {
  for (const job of history.jobs) {
    if (job.call?.options?.rerun === false) yield* repeated(job);
    else if (job.wasNotRepeated) yield `${job.name} failed for a lost run, without rerun: false`;
    else if (job.stored && !job.hasSteps && !job.mayBeUndone) yield* untold(job);
  }
}

/** The claim of such a job is on disk before it runs, so a crash of the server excuses nothing here. */
function* repeated(job) {
  const { name, runs, claims, storedTokens } = job;
  const isStored = ({ token }) => storedTokens.includes(token);
  if (!runs.slice(0, -1).every(isStored)) yield `${name} has rerun: false, and ran after a run that was lost`;
  if (!job.wasNotRepeated) return;
  // One claim is the one that failed the job, and each stored run had another.
  const hasLostClaim = claims.length > runs.filter(isStored).length + 1 || claims.at(-1).lostLeases > 0;
  if (!hasLostClaim) yield `${name} failed for a lost run, and lost none`;
}

function* untold(job) {
  if (job.runs.length < 2) return;
  const settled = job.settledRuns;
  for (const run of job.runs) {
    const followsLostRun = job.runs.some(
      (other) =>
        other.attempt === run.attempt && other.claim.version < run.claim.version && !settled.includes(other),
    );
    if (followsLostRun && run.isRerun === false) yield `${job.name} ran after a lost run, without isRerun`;
  }
}
