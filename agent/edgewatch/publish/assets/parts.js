// The parts that the page and the report share: masthead, incident, sensor table and facts.

const TROUBLES = {
  decoupled: "no longer follows the others",
  offset: "reads too high or too low",
  drifting: "drifting",
  stuck: "stuck",
  noisy: "noisier than usual",
  crossed: "exchanged with another",
  wearing: "wearing",
  silent: "silent",
};
const STATES = {
  suspect: "bad",
  silent: "warn",
  muted: "warn",
  learning: "info",
  watching: "good",
  context: "",
  "set aside": "",
};
const FIRST_ITEMS = 4; // of a list in an incident; the rest unfold

const badge = (text, tone = "") => html(`span.badge.${tone}`, text);
/** A sensor's name, which may wrap after a slash. */
const sensorName = (name) =>
  html(
    "bdi.name",
    name.split(/(?<=\/)/).map((level) => [level, html("wbr")]),
  );

function masthead(name, ...rest) {
  const mark = svg(
    "svg.mark",
    { viewBox: "0 0 24 24", "aria-hidden": true },
    svg("path", { d: "M19 18H5L12 5" }),
    svg("path.broken", { d: "M12 5l7 13" }),
    [
      [5, 18],
      [12, 5],
      [19, 18],
    ].map(([cx, cy]) => svg("circle", { cx, cy, r: 3.2 })),
  );
  return html(
    "header.masthead",
    mark,
    html("b", "edgewatch"),
    html("bdi.gateway", name),
    html("div.tools", rest),
  );
}

function verdict(tone, headline, ...rest) {
  const signs = { good: "M7 12.5l3.5 3.5L17 9", info: "M12 7v5l3 2" };
  const sign = svg("path", { d: signs[tone] ?? "M12 6.5v7M12 17.4v.1" });
  const icon = svg(
    "svg.sign",
    { viewBox: "0 0 24 24", "aria-hidden": true },
    svg("circle", { cx: 12, cy: 12, r: 12 }),
    sign,
  );
  return html(`section.verdict.${tone}`, icon, html("div", html("h1", headline), rest));
}

function meter(share, tone, label) {
  const range = {
    role: "progressbar",
    "aria-label": label,
    "aria-valuenow": Math.floor(100 * clamp(share, 0, 1)),
  };
  return html(`span.meter.${tone}`, range, html("span", { style: { width: percent(clamp(share, 0, 1)) } }));
}

function shortList(title, items) {
  if (!items.length) return null;
  const rest = items.slice(FIRST_ITEMS);
  return html(
    "div.list",
    html("h4", title),
    html("ul", items.slice(0, FIRST_ITEMS)),
    rest.length > 0 && html("details", html("summary", `${rest.length} more`), html("ul", rest)),
  );
}

/** What a suspect read, beside what it should have. */
function readings({ value, expected, unit }) {
  if (value == null) return "";
  return `${value}${unit ? ` ${unit}` : ""}${expected == null ? "" : `, expected ${expected}`}`;
}

/** An incident in plain words. `badges`, `timing` and the clock `when` are the page's or the report's. */
function incidentCard(incident, badges, timing, when) {
  const change = incident.type === "change";
  const culprit = incident.sensors[0]?.name;
  const [, day, hour, summary] = incident.summary.match(/^(?:As of (\S+) (\S+) UTC: )?(.*)$/s);
  const [finding, ...advice] = summary.split(/(?<=\. )/);
  const sensors = incident.sensors.map((suspect) => {
    const { name, kind, score } = suspect;
    const facts = [TROUBLES[kind] ?? kind, readings(suspect), `score ${score.toFixed(1)}`];
    return html("li", sensorName(name), change && html("span.aside", facts.filter(Boolean).join(" · ")));
  });
  const size = { title: "Standard deviations of the culprit's healthy readings" };
  const edges = incident.edges.map(({ a, b, change, before, after }) =>
    html(
      "li",
      html("span", ...(b === culprit ? [b, a] : [a, b]).flatMap((name, k) => [k && " ↔ ", sensorName(name)])),
      html("span.aside", html("b", change), ` ${before.toFixed(2)} → ${after.toFixed(2)}`),
    ),
  );
  return html(
    `article.card.incident.${incident.type}`,
    html(
      "div.badges",
      badge(capital(incident.type), change ? "bad" : "warn"),
      incident.size != null && html("span.badge", size, `Size ${incident.size.toFixed(1)} σ`),
      badges,
      html("code", incident.id),
    ),
    day && html("p.note.dated", `As of ${when(`${day}T${hour}:00Z`).replace(/:00(?=( UTC)?$)/, "")}:`),
    html("h3", finding, advice.length > 0 && html("span.advice", advice)),
    html("p.note.timing", timing),
    html(
      "div.lists",
      change
        ? shortList("Suspects, likeliest first", sensors)
        : sensors.length > 1 && shortList("Silent sensors", sensors),
      shortList("Changed relationships", edges),
    ),
  );
}

function sensorRow(sensor, show) {
  const { name, group, kind, state, reason, value, expected, score, age, title, unit } = sensor;
  const remarks = [
    title,
    group && `group ${group}`,
    kind === "counter" ? "counter, as a rate" : kind !== "measurement" && kind,
  ];
  const remark = [reason, ...remarks].filter(Boolean).join(" · ");
  const cell = (label, content) =>
    html(`td.figure.${content ? "" : "blank"}`, { "data-label": label }, content || "–");
  const freshness = age != null && (age < 1 ? "fresh" : `${span(age)} old`);
  return html(
    "tr",
    html(
      "th",
      { scope: "row" },
      html("button.link", { onclick: () => show(name) }, sensorName(name)),
      remark && html("small", remark),
    ),
    html("td.state", badge(state, STATES[state])),
    cell("Value", value != null && [number(value), unit && html("bdi.aside", ` ${unit}`)]),
    cell("Expected", expected != null && number(expected)),
    cell(
      "Score",
      score != null && [meter(score, state === "suspect" ? "bad" : "", "Score"), score.toFixed(1)],
    ),
    cell("Last reading", freshness),
  );
}

/** The card with every sensor, the troubled ones first. `update(sensors)` keeps its filter. */
function sensorCard(title, show) {
  let sensors = [];
  const [rows, tally] = [html("tbody"), html("div.badges")];
  const search = html("input", {
    type: "search",
    placeholder: "Filter by name or state",
    "aria-label": "Filter sensors",
  });
  const order = Object.keys(STATES);
  const collator = new Intl.Collator("en", { numeric: true });
  function draw() {
    const wanted = search.value.trim().toLowerCase();
    const shown = sensors.filter((s) =>
      `${s.name} ${s.title ?? ""} ${s.state} ${s.reason}`.toLowerCase().includes(wanted),
    );
    const none = html(
      "tr",
      html("td.empty", { colspan: 6 }, wanted ? "No sensor matches." : "No sensor yet."),
    );
    put(rows, shown.length ? shown.map((sensor) => sensorRow(sensor, show)) : none);
  }
  function update(latest) {
    sensors = [...latest].sort(
      (a, b) => order.indexOf(a.state) - order.indexOf(b.state) || collator.compare(a.name, b.name),
    );
    const counts = order.map((state) => [state, sensors.filter((sensor) => sensor.state === state).length]);
    put(
      tally,
      counts.map(([state, n]) => n && badge(`${n} ${state}`, STATES[state])),
    );
    draw();
  }
  search.addEventListener("input", draw);
  const heads = ["Sensor", "State", "Value", "Expected", "Score (1 alerts)", "Last reading"];
  const head = html(
    "thead",
    html(
      "tr",
      heads.map((text, k) => html(k > 1 ? "th.figure" : "th", { scope: "col" }, text)),
    ),
  );
  const table = html("div.scroller", html("table", head, rows));
  return {
    card: html("section.card", { id: "sensors" }, html("header", html("h2", title), tally, search), table),
    update,
  };
}

/** Counts and each group's model, then `more` pairs of term and value. */
function facts(status, ...more) {
  const groups = status.groups.map(({ name, phase, progress, tick, expected_false_alerts: alerts }) => [
    name ? `Group ${name}` : "Model",
    [
      phase === "learning" && `learning, ${percent(progress)}`,
      tick && `a sample every ${span(tick)}`,
      alerts != null &&
        `about ${(+alerts.toPrecision(2)).toLocaleString("en")} false alerts in the next 30 days`,
    ]
      .filter(Boolean)
      .join("; ") || phase,
  ]);
  const refused = Object.entries(status.refused).filter(([, n]) => n);
  const pairs = [
    [
      "Input",
      [status.messages && count(status.messages, "message"), count(status.samples, "sample")]
        .filter(Boolean)
        .join(", "),
    ],
    ...groups,
    ["Not used", refused.map(([reason, n]) => `${reason}: ${n.toLocaleString("en")}`).join("; ")],
    ...more,
  ];
  return html(
    "dl.facts",
    pairs.map(([term, value]) => value && html("div", html("dt", term), html("dd", value))),
  );
}
