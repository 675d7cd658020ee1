// The live page: draws the data that it came with, then keeps fetching itself for newer data.

const REFRESH = 2; // seconds between fetches, and one more for every 1,000 sensors
const PATIENCE = 15; // seconds to wait for an answer

const announced = html("p.hidden", { "aria-live": "polite" });
const banner = html("div.stack");
const incidents = html("div.stack.incidents");
const bottom = html("footer");
const graph = graphCard("Relationships");
const table = sensorCard("Sensors", graph.show);
const past = historyCard();
document.body.append(
  html("main.stack", banner, html("div.columns", incidents, graph.card), past.card, table.card, bottom),
  outcome,
  announced,
);

let data = readData(document);

const day = (time) => new Date(1000 * time).toDateString();

function learningProgress({ groups }) {
  return groups
    .filter(({ progress }) => progress < 1)
    .map(({ name, progress, seconds_left: left }) => [
      html(
        "p",
        `${name ? `Group ${name}` : "Learning"}: ${percent(progress)}${left ? `, ${span(left)} left at most` : ""}.`,
      ),
      meter(progress, "info", `Learning ${name}`.trim()),
    ]);
}

function pageVerdict({ status }, reachable) {
  if (!reachable) {
    const since = `This is how things stood at ${moment(seconds(status.time))}. Trying again…`;
    return verdict(
      { level: "failure", headline: "The agent does not answer", reasons: [] },
      html("p", since),
    );
  }
  const scope = `Watching ${status.verdict.watched.toLocaleString("en")} of ${count(status.sensors, "sensor")}.`;
  const context = status.sensor_states.context;
  const rest = context ? ` Only used to explain the others: ${context.toLocaleString("en")}.` : "";
  return verdict(
    status.verdict,
    status.sensors > 0 && html("p.scope", scope + rest),
    learningProgress(status),
  );
}

function warnings({ status, controls }, when) {
  const unmute = (pattern) =>
    hasButtons(controls) &&
    button({ command: "unmute", label: "Unmute", done: `Unmuted ${pattern}.`, body: { pattern } });
  return [
    status.outbox_dropped &&
      `${count(status.outbox_dropped, "event")} could not be delivered and had to be dropped.`,
    ...status.mutes.map(({ pattern, sensors, until }) => [
      `Muted, so not watched: ${pattern} (${count(sensors, "sensor")}) until ${until ? when(until) : "unmuted"}.`,
      unmute(pattern),
    ]),
    ...status.notices,
  ].map((text) => text && html("p.warning", { role: "alert" }, text));
}

function openIncident(incident, when, called) {
  const { text, live } = data.summaries[incident.id];
  const age = seconds(data.status.time) - seconds(incident.onset);
  const began = `Began about ${when(incident.onset)}${age >= 1 ? `, ${span(age)} ago` : ""}`;
  return html(
    `article.card.incident.${incident.type}`,
    { "data-key": incident.id },
    incidentBadges(incident, incident.acknowledged && badge("Acknowledged")),
    html("h3", headline(incident, called)),
    html("p.note.timing", `${began} · reported ${when(incident.raised)}`),
    html(
      "p.summary",
      !live && !text.startsWith("As of ") && html("span.dated", `As of ${when(incident.time)}: `),
      text,
    ),
    incidentActions(data, incident),
    incidentLists(incident),
  );
}

function draw(reachable) {
  const { status } = data;
  const when = (iso) =>
    day(seconds(iso)) === day(seconds(status.time))
      ? new Date(iso).toLocaleTimeString("en-GB")
      : moment(seconds(iso));
  const called = headlineNames(data.sensors);
  const phase = !reachable
    ? "Unreachable"
    : status.verdict.level === "failure"
      ? "Failing"
      : capital(status.phase);
  const state = badge(phase, reachable && status.verdict.level === "ok" ? "good" : "");
  patch(banner, masthead(status.name, state), pageVerdict(data, reachable), warnings(data, when));
  document.title = `${status.incidents.length ? `(${status.incidents.length}) ` : ""}${status.name} · edgewatch`;

  // The cards change as time passes, so a screen reader is told only when the incidents do.
  const ids = status.incidents.map((incident) => incident.id).join();
  if (announced.dataset.ids !== ids) put(announced, status.summary).dataset.ids = ids;

  patch(
    incidents,
    status.incidents.map((incident) => openIncident(incident, when, called)),
  );
  graph.update(data, status.incidents);
  const stopped = !reachable || !status.verdict.watched;
  table.update(
    data.sensors.map((s) => (stopped && s.state === "watching" ? { ...s, state: "not watched" } : s)),
  );
  past.update(data, when, called);
  patch(
    bottom,
    facts(
      status,
      ["Dropped under overload", status.shed && count(status.shed, "message")],
      ["Waiting for the broker", status.outbox && count(status.outbox, "event")],
      ["Not yet sent", status.notifications && count(status.notifications, "notification")],
      ["Saved", status.saved && when(status.saved)],
      ["As of", when(status.time)],
    ),
  );
}

async function refresh() {
  let reachable = true;
  try {
    const answer = await fetch(location.href, { signal: AbortSignal.timeout(1000 * PATIENCE) });
    data = readData(new DOMParser().parseFromString(await answer.text(), "text/html"));
  } catch {
    reachable = false;
  }
  draw(reachable);
}

function later() {
  const turn = async () => {
    if (!document.hidden) await refresh(); // a hidden page costs the gateway nothing
    later();
  };
  setTimeout(turn, 1000 * (REFRESH + data.sensors.length / 1000));
}

draw(true);
if (location.protocol.startsWith("http")) {
  later();
  document.addEventListener("visibilitychange", () => document.hidden || refresh());
}
