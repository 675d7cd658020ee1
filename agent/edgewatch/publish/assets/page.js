// The live page: draws the data that it came with, then keeps fetching itself for newer data.

const REFRESH = 2; // seconds between fetches, and one more for every 200 sensors
const PATIENCE = 15; // seconds to wait for an answer

const announced = html("p.hidden", { "aria-live": "polite" });
const top = html("div.stack");
const incidents = html("div.stack.incidents");
const bottom = html("footer");
const graph = graphCard("Relationships");
const table = sensorCard("Sensors", graph.show);
document.body.append(html("main.stack", top, html("div.columns", incidents, graph.card), table.card, bottom));
document.body.append(announced);

let data = readData(document);
let listed = "";

const day = (time) => new Date(1000 * time).toDateString();

function pageVerdict({ status, connected }, reachable) {
  const open = status.incidents.length;
  const watched = status.sensor_states.watching ?? 0;
  if (!reachable) {
    const since = `This is how things stood at ${moment(seconds(status.time))}. Trying again…`;
    return verdict("warn", "The agent does not answer", html("p", since));
  }
  if (open) {
    const unseen = status.incidents.some((incident) => !incident.acknowledged);
    const headline = `${count(open, "open incident")}${unseen ? "" : ", acknowledged"}`;
    const advice = [
      "An incident clears when its cause is gone. If a change is the new normal, run ",
      html("code", "edgewatch accept"),
      "; if an alert was wrong, ",
      html("code", "edgewatch dismiss ID"),
      ".",
    ];
    return verdict(unseen ? "bad" : "warn", headline, html("p", advice));
  }
  if (!connected)
    return verdict("warn", "Not connected to the broker", html("p", "Nothing is watched until it is back."));
  if (status.phase === "paused")
    return verdict("warn", status.summary, html("p", "No alert is raised meanwhile."));
  if (status.phase === "learning") {
    const detail = `${count(status.samples, "sample")} of ${count(status.sensors, "sensor")} so far. Alerts start when learning ends.`;
    return verdict("info", status.summary, html("p", detail), meter(status.progress, "info", "Learning"));
  }
  return verdict(status.sensor_states.muted ? "warn" : "good", status.summary, html("p", `Watching ${count(watched, "sensor")}.`));
}

function warnings({ status, connected }, when) {
  return [
    !connected &&
      status.incidents.length > 0 &&
      "Not connected to the broker: nothing is watched until it is back.",
    status.save_error && `What was learned cannot be saved: ${status.save_error}`,
    status.outbox_dropped &&
      `${count(status.outbox_dropped, "event")} could not be delivered and had to be dropped.`,
    ...status.mutes.map(
      ({ pattern, sensors, until }) =>
        `Muted, so not watched: ${pattern} (${count(sensors, "sensor")}) until ${until ? when(until) : "unmuted"}.`,
    ),
    ...status.notices,
  ].map((text) => text && html("p.warning", { role: "alert" }, text));
}

function draw(reachable) {
  const { status } = data;
  const now = seconds(status.time);
  const when = (iso) =>
    day(seconds(iso)) === day(now) ? new Date(iso).toLocaleTimeString("en-GB") : moment(seconds(iso));
  const tone = { learning: "info", watching: "good", paused: "warn" }[status.phase];
  const state = reachable ? badge(capital(status.phase), tone) : badge("Unreachable", "warn");
  put(top, masthead(status.name, state), pageVerdict(data, reachable), warnings(data, when));
  document.title = `${status.incidents.length ? `(${status.incidents.length}) ` : ""}${status.name} · edgewatch`;

  // The cards change as a silence grows, so a screen reader is told only when the incidents do.
  const ids = status.incidents.map((incident) => incident.id).join();
  if (announced.dataset.ids !== ids) put(announced, status.summary).dataset.ids = ids;

  const latest = JSON.stringify([status.incidents, day(now)]);
  if (latest !== listed) {
    listed = latest;
    const unfolded = [...incidents.querySelectorAll("article:has(details[open])")].map((card) => card.id);
    put(
      incidents,
      status.incidents.map((incident) => {
        const badges = [
          incident.group && badge(incident.group),
          incident.acknowledged && badge("Acknowledged"),
        ];
        const timing = `Raised ${when(incident.raised)} · began about ${when(incident.onset)}`;
        const card = incidentCard(incident, badges, timing, when);
        card.id = incident.id;
        for (const list of card.querySelectorAll("details")) list.open = unfolded.includes(card.id);
        return card;
      }),
    );
  }
  graph.update(data, status.incidents);
  table.update(data.sensors);
  put(
    bottom,
    facts(
      status,
      ["Dropped under overload", status.shed && count(status.shed, "message")],
      ["Waiting for the broker", status.outbox && count(status.outbox, "event")],
      ["Saved", status.saved && when(status.saved)],
      ["As of", when(status.time)],
    ),
  );
}

async function refresh() {
  // A hidden page costs the gateway nothing, and text that is being selected stays where it is.
  if (!document.hidden && getSelection().isCollapsed) {
    let reachable = true;
    try {
      const answer = await fetch(location.href, { signal: AbortSignal.timeout(1000 * PATIENCE) });
      data = readData(new DOMParser().parseFromString(await answer.text(), "text/html"));
    } catch {
      reachable = false;
    }
    draw(reachable);
  }
  later();
}

const later = () => setTimeout(refresh, 1000 * (REFRESH + data.sensors.length / 200));
draw(true);
if (location.protocol.startsWith("http")) later();
