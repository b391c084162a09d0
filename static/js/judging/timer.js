// Measures the time spent on a judgment, excluding idle time and time while the tab is hidden.

// The maximum time counted between two activity events.
const IDLE_TIMEOUT_MS = 120_000;

let lastEventTime = performance.now();
let elapsedMs = 0;
let wasVisible = !document.hidden;

function recordActivity() {
  const now = performance.now();
  if (wasVisible) elapsedMs += Math.min(now - lastEventTime, IDLE_TIMEOUT_MS);
  [lastEventTime, wasVisible] = [now, !document.hidden];
}

for (const eventType of ["keydown", "pointermove", "scroll", "timeupdate", "visibilitychange"]) {
  document.addEventListener(eventType, recordActivity, { capture: true, passive: true });
}

/** Return the active seconds since the previous call, and reset the counter. */
export function takeElapsedSeconds() {
  recordActivity();
  const seconds = Math.round(elapsedMs / 10) / 100;
  elapsedMs = 0;
  return seconds;
}
