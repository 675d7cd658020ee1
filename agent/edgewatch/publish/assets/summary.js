// The report's two overviews: what was and was not checked, and the table of incidents.

function coverageCard({ coverage, sensors, remarks }, when) {
  const named = (wanted) => sensors.filter(wanted).map(({ name }) => html("li", sensorName(name)));
  const groups = coverage.map(({ name, sensors, learned, checked, since }) =>
    html(
      "li",
      `${name ? `Group ${name}: ` : ""}${count(sensors, "sensor")}. Learned as normal, and not checked for changes: ${count(learned, "sample")}. `,
      checked ? `Checked: ${count(checked, "sample")}, from ${when(since)}.` : "None was checked.",
    ),
  );
  const leftOut = sensors
    .filter(({ state }) => state === "set aside")
    .map(({ name, reason }) => html("li", sensorName(name), html("span.aside", reason)));
  return html(
    "section.card",
    { id: "coverage" },
    html("header", html("h2", "What was checked")),
    html("ul.groups", groups),
    html(
      "div.lists",
      shortList(
        "Not learned by the end",
        named(({ state }) => state === "learning"),
      ),
      shortList(
        "Only used to explain the others",
        named(({ state }) => state === "context"),
      ),
      shortList("Set aside", leftOut),
      shortList(
        "On reading the recording",
        remarks.map((text) => html("li", text)),
      ),
    ),
  );
}

/** `length(incident)` is in seconds, and `link(incident)` leads to its card. */
function incidentTable(incidents, when, length, link) {
  const orders = {
    Alert: (incident) => -seconds(incident.raised),
    Length: length,
    Size: (incident) => incident.largest ?? -1,
  };
  const table = html("table.sortable");
  function draw(by, reversed) {
    const sorted = [...incidents].sort((a, b) => (reversed ? -1 : 1) * (orders[by](b) - orders[by](a)));
    const direction = reversed === (by === "Alert") ? "descending" : "ascending";
    const head = (title) =>
      html(
        "th",
        { scope: "col", "aria-sort": title === by ? direction : null },
        html("button.link", { onclick: () => draw(title, title === by && !reversed) }, title),
      );
    const rows = sorted.map((incident) =>
      html(
        "tr",
        html("th", { scope: "row" }, link(incident)),
        html("td", when(incident.raised)),
        html("td", span(length(incident)), !incident.ended && html("small", " or more")),
        html("td", incident.largest?.toFixed(1) ?? "–"),
      ),
    );
    const heads = html("tr", html("th", { scope: "col" }, "Incident"), Object.keys(orders).map(head));
    patch(table, html("thead", heads), html("tbody", rows));
  }
  draw("Alert", false);
  const note =
    "Size is the furthest that the culprit was off, in multiples of its usual spread (standard deviation).";
  return html(
    "section.card",
    { id: "list" },
    html("header", html("h2", "Incidents")),
    html("div.scroller", table),
    html("footer", html("p.note", note)),
  );
}
