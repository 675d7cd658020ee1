// The parts that the page and the report share: masthead, verdict, sensor table and facts.

const TONES = { ok: "good", learning: "info", warning: "warn", alert: "bad", failure: "bad" };
const STATES = {
  suspect: "bad",
  silent: "warn",
  muted: "warn",
  learning: "info",
  watching: "good",
  "not watched": "warn",
  context: "",
  "set aside": "",
};
const ROWS = 300; // of the sensor table at first; each request for more doubles them

const badge = (text, tone = "") => html(`span.badge.${tone}`, text);
/** A sensor's name, which may wrap after a slash. */
const sensorName = (name) =>
  html(
    "bdi.name",
    levels(name).map((level, k) => [k && ["/", html("wbr")], level]),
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

/** The agent's verdict. Its worst reason is the headline, and the others follow. */
function verdict({ level, headline, reasons }, ...rest) {
  const tone = TONES[level];
  const others = reasons.slice(1).map(({ text }) => html("p.reason", `${text}.`));
  const signs = { good: "M7 12.5l3.5 3.5L17 9", info: "M12 7v5l3 2" };
  const sign = svg("path", { d: signs[tone] ?? "M12 6.5v7M12 17.4v.1" });
  const icon = svg(
    "svg.sign",
    { viewBox: "0 0 24 24", "aria-hidden": true },
    svg("circle", { cx: 12, cy: 12, r: 12 }),
    sign,
  );
  return html(`section.verdict.${tone}`, icon, html("div", html("h1", headline), others, rest));
}

function meter(share, tone, label) {
  const range = {
    role: "progressbar",
    "aria-label": label,
    "aria-valuenow": Math.floor(100 * clamp(share, 0, 1)),
  };
  return html(`span.meter.${tone}`, range, html("span", { style: { width: percent(clamp(share, 0, 1)) } }));
}

/** `zoom(factor)` gives a button's handler. */
function zoomButtons(zoom) {
  const buttons = [
    ["−", "Zoom out", 0.5],
    ["+", "Zoom in", 2],
  ].map(([sign, label, factor]) =>
    html("button.square", { "aria-label": label, onclick: zoom(factor) }, sign),
  );
  return html("div.tools", buttons);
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
    { "data-key": name },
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
      "Evidence",
      score != null && [meter(score, state === "suspect" ? "bad" : "", "Evidence"), score.toFixed(1)],
    ),
    cell("Last reading", freshness),
  );
}

/** The card with every sensor, the troubled ones first. `update(sensors)` keeps its filter. */
function sensorCard(title, show) {
  let [sensors, most] = [[], ROWS];
  const [rows, tally, more] = [html("tbody"), html("div.badges"), html("p.note.more")];
  const search = html("input", {
    type: "search",
    placeholder: "Filter by name or state",
    "aria-label": "Filter sensors",
  });
  const order = Object.keys(STATES);
  const collator = new Intl.Collator("en", { numeric: true });
  function draw() {
    const wanted = search.value.toLowerCase().match(/\S+/g) ?? [];
    const shown = sensors.filter((s) => {
      const text = `${s.name} ${s.title ?? ""} ${s.group} ${s.state} ${s.reason}`.toLowerCase();
      return wanted.every((word) => text.includes(word));
    });
    const none = html(
      "tr",
      html("td.empty", { colspan: 6 }, wanted.length ? "No sensor matches." : "No sensor yet."),
    );
    patch(rows, shown.length ? shown.slice(0, most).map((sensor) => sensorRow(sensor, show)) : none);
    patch(
      more,
      shown.length > most && [
        `The first ${most.toLocaleString("en")} of ${count(shown.length, "sensor")}. `,
        html("button.action", { onclick: () => limit(2 * most) }, "Show more"),
      ],
    );
  }
  function limit(count) {
    most = count;
    draw();
  }
  function update(latest) {
    sensors = [...latest].sort(
      (a, b) => order.indexOf(a.state) - order.indexOf(b.state) || collator.compare(a.name, b.name),
    );
    const counts = order.map((state) => [state, sensors.filter((sensor) => sensor.state === state).length]);
    patch(
      tally,
      counts.map(([state, n]) => n && badge(`${n.toLocaleString("en")} ${state}`, STATES[state])),
    );
    draw();
  }
  search.addEventListener("input", () => limit(ROWS));
  addEventListener("beforeprint", () => limit(Infinity));
  addEventListener("afterprint", () => limit(ROWS));
  const heads = ["Sensor", "State", "Value", "Expected", "Evidence", "Last reading"];
  const head = html(
    "thead",
    html(
      "tr",
      heads.map((text, k) => html(k > 1 ? "th.figure" : "th", { scope: "col" }, text)),
    ),
  );
  const table = html("div.scroller", html("table.sensors", head, rows));
  const key = html(
    "footer",
    html("p.note", "Evidence is how much speaks for a fault. An alert is raised at 1."),
    more,
  );
  return {
    card: html(
      "section.card",
      { id: "sensors" },
      html("header", html("h2", title), tally, search),
      table,
      key,
    ),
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
