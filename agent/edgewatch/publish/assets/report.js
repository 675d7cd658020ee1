// The report of a replay: a verdict, what was checked, each incident with its evidence, and the final model.

const UNFOLDED = 3; // with more incidents than this, one shows at a time

const data = readData(document);
const called = headlineNames(data.sensors);
const clock = (time) => `${moment(time, "UTC")} UTC`;
const utc = (iso) => clock(seconds(iso));
const lasted = ({ onset, ended }) => Math.max(0, seconds(ended ?? data.status.time) - seconds(onset));
const crowded = data.incidents.length > UNFOLDED;

function reportVerdict({ status, start }) {
  const length = span(Math.max(0, seconds(status.time) - seconds(start)));
  const scope = status.samples
    ? `${count(status.sensors, "sensor")} over ${length}, from ${utc(start)}.`
    : [html("code", "edgewatch scan --all FILE"), " shows what was read."];
  return verdict(status.verdict, html("p", scope));
}

/** The model goes on with a silent sensor's last value for a while, but those are no readings. */
function withoutHeldValues({ type, onset, ended }, trace) {
  if (type !== "silence") return trace;
  const during = (time) => time > seconds(onset) && !(ended && time >= seconds(ended));
  const held = (value, k) => during(trace.time[k]) && value === trace.value[k - 1];
  return { ...trace, value: trace.value.map((value, k) => (held(value, k) ? null : value)) };
}

function charts(incident) {
  const unit = (name) => data.sensors.find((sensor) => sensor.name === name)?.unit;
  const drawn = incident.traces
    .map((trace) => withoutHeldValues(incident, trace))
    .filter((trace) => trace.value.some((value) => value != null));
  const rest = incident.blamed.length - drawn.length;
  return [
    drawn.map((trace) => readingsFigure(incident, trace, unit(trace.name), clock)),
    rest > 0 && html("p.note", `No chart for ${count(rest, "more sensor")}.`),
  ];
}

function beforeAndAfter({ learned, latest }) {
  const graph = buildGraph(learned, [latest]);
  if (!graph.links.length) return null;
  const figures = ["before", "after"].map((when) => {
    const height = (width) => Math.round(Math.max(220, 110 + (12000 * graph.nodes.length) / width));
    const drawing = responsive(
      "div.canvas",
      (width) => drawGraph(graph, width, height(width), { when }),
      322,
    );
    return html(`figure.${when}`, html("figcaption", html("h4", capital(when))), drawing);
  });
  const same = !latest.edges.length && html("p.note", "No single relationship changed enough to be named.");
  return [html("div.pair", figures), html("footer", html("ul.legend", legendItems(graph)), same)];
}

/** A change is headed as it was raised. A silence names all that it ever did. */
const asShown = (incident) =>
  incident.type === "silence" ? { ...incident, sensors: incident.blamed } : incident;

function reportIncident(incident, k) {
  const { type, state, onset, ended } = incident;
  const outcome = ended ? badge(capital(state)) : badge("Still open at the end");
  const badges = incidentBadges(incident, outcome);
  badges.prepend(html("b", `${k + 1}`));
  const length = `${ended ? "lasted" : "had lasted"} ${span(lasted(incident))}${ended ? "" : " by the end"}`;
  return html(
    `article.card.incident.${type}.${crowded ? "folded" : ""}`,
    { id: `incident-${k + 1}` },
    badges,
    html("h3", headline(asShown(incident), called), `; the incident ${length}`),
    html("p.note.timing", `Began about ${utc(onset)}`),
    stepList(incident, utc),
    incidentLists(asShown(incident)),
    html("div.evidence", charts(incident), beforeAndAfter(incident)),
    crowded && html("a.back", { href: "#list" }, "Back to the list"),
  );
}

function link(incident) {
  const number = data.incidents.indexOf(incident) + 1;
  return html("a", { href: `#incident-${number}` }, `${number}. `, headline(asShown(incident), called));
}

const graph = graphCard("Relationships at the end");
const table = sensorCard("Sensors at the end", graph.show);
const keys = [legendItem("change", "Change"), legendItem("silence", "Silence")];
document.body.append(
  html(
    "main.stack",
    masthead(data.status.name, badge("Replay report")),
    reportVerdict(data),
    coverageCard(data, utc),
    data.status.samples > 0 &&
      html(
        "section.card",
        { id: "timeline" },
        html("header", html("h2", "Timeline"), html("ul.legend.tools", keys)),
        responsive("div", (width) => drawTimeline(data, width)),
      ),
    data.incidents.length > 1 && incidentTable(data.incidents, utc, lasted, link),
    data.incidents.map(reportIncident),
    graph.card,
    table.card,
    facts(data.status),
  ),
);
graph.update(data, data.status.incidents);
table.update(data.sensors);
for (const name of ["beforeprint", "afterprint"]) {
  addEventListener(name, () => {
    for (const list of document.querySelectorAll("details")) list.open = name === "beforeprint";
  });
}
