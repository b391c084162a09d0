// Shows the viewer's local time beside a deadline, and beside a field in which one is entered.

const MINUTE_MS = 60_000;
const LANGUAGE = document.documentElement.lang;
// British English has the day first and 24 hours, as the server's times do.
const LOCAL_FORMAT = new Intl.DateTimeFormat(LANGUAGE === "en" ? "en-GB" : LANGUAGE, {
  day: "numeric",
  month: "short",
  hour: "2-digit",
  minute: "2-digit",
});

// Return the minutes of the UTC offset that ends `text`, such as "GMT+05:45". None means 0.
function parseOffset(text) {
  const [, sign, hours, minutes] = text.match(/([+-])(\d\d):(\d\d)$/) ?? ["", "+", 0, 0];
  return (sign === "-" ? -1 : 1) * (hours * 60 + Number(minutes));
}

function getZoneOffset(zoneName, instantMs) {
  if (zoneName.startsWith("UTC")) return parseOffset(zoneName);
  const timeZone = zoneName === "AoE" ? "Etc/GMT+12" : zoneName;
  const format = new Intl.DateTimeFormat("en", { timeZone, timeZoneName: "longOffset" });
  return parseOffset(format.format(instantMs));
}

// Return the instant of `wallTime` in `zoneName`. The second lookup corrects a nearby transition.
function parseWallTime(wallTime, zoneName) {
  const wallMs = Date.parse(`${wallTime}Z`);
  const approximateMs = wallMs - getZoneOffset(zoneName, wallMs) * MINUTE_MS;
  return wallMs - getZoneOffset(zoneName, approximateMs) * MINUTE_MS;
}

function formatWallTime(instantMs, zoneName) {
  const wallMs = instantMs + getZoneOffset(zoneName, instantMs) * MINUTE_MS;
  return new Date(wallMs).toISOString().slice(0, 19);
}

// Put the local time after `element`, unless it equals the time at `offset`, which is in minutes.
function showLocalTime(element, instantMs, offset) {
  if (element.nextElementSibling?.matches(".local-time")) element.nextElementSibling.remove();
  if (Number.isNaN(instantMs) || offset === -new Date(instantMs).getTimezoneOffset()) return;
  const note = document.createElement("span");
  note.className = "local-time";
  note.textContent = element.dataset.localTime.replace("{time}", LOCAL_FORMAT.format(instantMs));
  element.after(note);
}

function annotateTimes() {
  for (const time of document.querySelectorAll("time[data-local-time]")) {
    showLocalTime(time, Date.parse(time.dateTime), parseOffset(time.dateTime));
  }
}

function initTimeField(select) {
  const input = select.parentElement.querySelector("[type=datetime-local]");
  const getInstant = () => (input.value ? parseWallTime(input.value, select.value) : NaN);
  const annotateField = () => {
    const instantMs = getInstant();
    showLocalTime(select, instantMs, input.value && getZoneOffset(select.value, instantMs));
  };
  // Until the time is edited, choosing a zone shows the same instant there, and does not move it.
  let savedInstantMs = select.closest(".field").querySelector(".errorlist") ? NaN : getInstant();
  input.addEventListener("input", () => {
    savedInstantMs = NaN;
    annotateField();
  });
  select.addEventListener("change", () => {
    if (!Number.isNaN(savedInstantMs)) input.value = formatWallTime(savedInstantMs, select.value);
    annotateField();
  });
  annotateField();
}

annotateTimes();
document.addEventListener("htmx:afterSwap", annotateTimes);
document.querySelectorAll("select[data-local-time]").forEach(initTimeField);
