// The report of a replay: a verdict, the timeline, each incident with its evidence, and the final model.

const data = readData(document);
const utc = (iso) => `${moment(seconds(iso), "UTC")} UTC`;
const between = (from, to) => span(Math.max(0, seconds(to) - seconds(from)));

function reportVerdict({ status, incidents, start, watching }) {
  const scope = `${count(status.sensors, "sensor")} over ${between(start, status.time)}, from ${utc(start)}.`;
  const found = ["change", "silence"].map((type) => [incidents.filter((i) => i.type === type).length, type]);
  const headline = found
    .filter(([n]) => n)
    .map(([n, type]) => count(n, type))
    .join(" and ");
  if (!status.samples) {
    const advice = [html("code", "edgewatch scan --all FILE"), " shows what was read."];
    return verdict("warn", "No sensor reported often enough to be sampled", html("p", advice));
  }
  if (!watching) {
    const advice = `Learning reached ${percent(status.progress)}, so no change could be found. Replay a longer recording, or set --learn-samples.`;
    return verdict("warn", "The recording ended before learning did", html("p", `${scope} ${advice}`));
  }
  const detail = html("p", `${scope} Learning took the first ${between(start, watching)}.`);
  return headline
    ? verdict(found[0][0] ? "bad" : "warn", `Found ${headline}`, detail)
    : verdict("good", "No incident found", detail);
}

/** The model goes on with a silent sensor's last value for a while, but those are no readings. */
function dropHeldValues({ type, trace, onset, ended }) {
  if (type !== "silence" || !trace) return;
  const silent = (time) => time > seconds(onset) && !(ended && time >= seconds(ended));
  trace.value = trace.value.map((value, k) => (silent(trace.time[k]) ? null : value));
}

function readingsFigure(incident) {
  dropHeldValues(incident);
  if (!incident.trace?.value.some((value) => value != null)) return null;
  const keys = [legendItem("value", "Read"), legendItem("expected", "Expected from the other sensors")];
  const caption = html(
    "figcaption",
    html("h4", sensorName(incident.sensors[0].name)),
    html("ul.legend", keys),
  );
  return html(
    "figure.readings",
    caption,
    responsive("div", (width) => drawReadings(incident, width)),
  );
}

function beforeAndAfter(incident) {
  const graph = buildGraph(incident.learned, [incident]);
  if (!graph.links.length) return null;
  const figures = ["before", "after"].map((when) => {
    const height = (width) => Math.round(Math.max(220, 110 + (12000 * graph.nodes.length) / width));
    const drawing = responsive("div.canvas", (width) => drawGraph(graph, width, height(width), { when }));
    return html(`figure.${when}`, html("figcaption", html("h4", capital(when))), drawing);
  });
  const same = !incident.edges.length && html("p.note", "No single relationship changed enough to be named.");
  return [html("div.pair", figures), html("footer", html("ul.legend", legendItems(graph)), same)];
}

function reportIncident(incident, k) {
  const { state, onset, raised, ended, group } = incident;
  const outcome = ended ? badge(capital(state), "good") : badge("Still open at the end");
  const end = ended ? `; ${state} ${between(raised, ended)} after that` : "";
  const timing = `Began about ${utc(onset)}; alert ${onset === raised ? "at once" : `${between(onset, raised)} later`}${end}`;
  const card = incidentCard(incident, [group && badge(group), outcome], timing, utc);
  card.id = `incident-${k + 1}`;
  card.firstChild.prepend(html("b", `${k + 1}`));
  card.append(put(html("div.evidence"), readingsFigure(incident), beforeAndAfter(incident)));
  return card;
}

const graph = graphCard("Relationships at the end");
const table = sensorCard("Sensors at the end", graph.show);
const keys = [legendItem("change", "Change"), legendItem("silence", "Silence")];
document.body.append(
  html(
    "main.stack",
    masthead(data.status.name, badge("Replay report")),
    reportVerdict(data),
    data.status.samples > 0 &&
      html(
        "section.card",
        { id: "timeline" },
        html("header", html("h2", "Timeline"), html("ul.legend.tools", keys)),
        responsive("div", (width) => drawTimeline(data, width)),
      ),
    data.incidents.map(reportIncident),
    graph.card,
    table.card,
    facts(data.status),
  ),
);
graph.update(data, data.status.incidents);
table.update(data.sensors);
