// An incident in plain words, built from its fields. The page and the report share it.

const TROUBLES = {
  decoupled: "stopped following the others",
  offset: "reads too high or too low",
  drifting: "is drifting",
  stuck: "is stuck",
  noisy: "is noisier than usual",
  crossed: "is exchanged with another",
  wearing: "shows wear",
  silent: "went silent",
};
const CHANGES = {
  lost: "no longer move together",
  gained: "now move together",
  stronger: "move together more closely",
  weaker: "move together less closely",
  reversed: "now move the other way round",
};
const STEPS = { raised: "Alert", updated: "Update", cleared: "Cleared", accepted: "Accepted" };
const FIRST_ITEMS = 4; // of a list in an incident; the rest unfold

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

function headline({ type, sensors, more_sensors: unlisted = 0 }, called) {
  if (!sensors.length) return capital(type);
  const rest = type === "silence" ? sensors.length - 1 + unlisted : 0;
  const others = rest > 0 && ` and ${count(rest, "other sensor")}`;
  return [html("bdi", called(sensors[0].name)), others, ` ${TROUBLES[sensors[0].kind] ?? sensors[0].kind}`];
}

function suspectItem({ name, kind, score, value, expected, unit }) {
  const read = value != null && `read ${value}${unit ? ` ${unit}` : ""}`;
  const facts = [
    TROUBLES[kind] ?? kind,
    read && read + (expected == null ? "" : `, expected ${expected}`),
    `evidence ${score.toFixed(1)} times what an alert takes`,
  ];
  return html(
    "li",
    sensorName(name),
    kind !== "silent" && html("span.aside", facts.filter(Boolean).join(" · ")),
  );
}

function edgeItem({ a, b, change, before, after }, culprit) {
  const [first, second] = b === culprit ? [b, a] : [a, b];
  const numbers = `: correlation was ${before.toFixed(2)}, is ${after.toFixed(2)}`;
  return html(
    "li",
    html("span", sensorName(first), " and ", sensorName(second)),
    html("span.aside", html("b", CHANGES[change]), numbers),
  );
}

function incidentLists({ type, sensors, edges }) {
  const suspects = sensors.map(suspectItem);
  return html(
    "div.lists",
    type === "change"
      ? shortList("Suspects, likeliest first", suspects)
      : sensors.length > 1 && shortList("Silent sensors", suspects),
    shortList(
      "Changed relationships",
      edges.map((edge) => edgeItem(edge, sensors[0]?.name)),
    ),
  );
}

function incidentBadges({ type, size, group, id }, ...more) {
  const meaning = { title: "How far the culprit is off, in standard deviations of its healthy readings" };
  return html(
    "div.badges",
    badge(capital(type), type === "change" ? "bad" : "warn"),
    size != null && html("span.badge", meaning, `${size.toFixed(1)} × its usual spread`),
    group && badge(group),
    more,
    html("code", id),
  );
}

/** An incident's events, each with its time by the clock `when`. */
function stepList({ steps, steps_left_out: skipped }, when) {
  const items = steps.map(({ time, state, summary }) =>
    html("li", html("time", when(time)), html("b", STEPS[state]), html("span", summary)),
  );
  if (skipped) items.splice(1, 0, html("li", html("time", `${count(skipped, "more step")}`)));
  return html("ol.steps", items);
}
