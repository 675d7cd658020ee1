// The page's history: past incidents with their steps, and the requests that were carried out.

function historyCard() {
  const [rows, tools] = [html("ul.history"), html("div.tools")];
  const card = html("section.card", { id: "history" }, html("header", html("h2", "History"), tools), rows);
  let whole = null; // all entries, once the reader has asked for them
  let listed = new Set(); // the incidents that were open at the last update

  const keyOf = (entry) => entry.id ?? `${entry.time} ${entry.summary}`;
  async function loadAll() {
    try {
      whole = (await (await fetch("history")).json()).entries;
    } catch {
      whole = null;
    }
    await refresh();
  }
  function row(entry, data, when, called) {
    const key = { "data-key": keyOf(entry) };
    if (entry.command)
      return html("li.request", key, html("time", when(entry.time)), html("span", entry.summary));
    const { id, type, state, raised, ended, sensors } = entry;
    const end = ended
      ? `${capital(state)} after ${span(Math.max(0, seconds(ended) - seconds(raised)))}`
      : "Open";
    const dismiss = choices({ id, type, sensors: [] }).find(({ command }) => command === "dismiss");
    return html(
      "li.past",
      key,
      html(
        "details",
        html(
          "summary",
          html("time", when(raised)),
          html(
            "span",
            `${capital(type)}: `,
            html("bdi", called(sensors[0] ?? "")),
            sensors.length > 1 && " and more",
          ),
          badge(end, ended ? "" : "bad"),
        ),
        stepList(entry, when),
        html(
          "div.actions",
          state === "cleared" && hasButtons(data.controls) && button(dismiss),
          html("code", id),
        ),
      ),
    );
  }
  function update(data, when, called) {
    const { entries, before } = data.history;
    const newest = new Set(entries.map(keyOf));
    const open = new Set(data.status.incidents.map(({ id }) => id));
    // Only the newest come with each update, so the rest are fetched again when one of them has ended.
    const older = whole?.filter((entry) => !newest.has(keyOf(entry))) ?? [];
    if (older.some(({ id, ended }) => id && !ended && listed.has(id) && !open.has(id))) loadAll();
    listed = open;
    whole &&= [...entries, ...older];
    const items = [...entries, ...older].map((entry) => row(entry, data, when, called));
    patch(rows, items.length ? items : html("li.empty", "No incident and no request yet."));
    patch(
      tools,
      hasButtons(data.controls) && data.controls.undo && button(UNDO),
      before != null && !whole && html("button.action", { onclick: loadAll }, "Show all"),
    );
  }
  return { card, update };
}
