// Drawing a graph. As many sensors as fit get a name, the important ones first; the rest are dots.

const NAMED_SHARE = 0.24; // of the drawing's area that names may cover
const NAMED_IN_CROWD = 0.11; // the same, where not all of them fit
const MOST_NODES = 1500; // the layout's memory grows with the square of this
const EXCERPT = 120; // sensors that are drawn of a graph with more than that
const RANK = { silent: 1e4, changed: 1e5, nearChosen: 1e8, culprit: 1e9, chosen: 1e10 }; // otherwise 1 an edge
const pen = document.createElement("canvas").getContext("2d");

const pairKey = (edge) => JSON.stringify([edge.a, edge.b].sort());

/** The edges to draw. Of too large a graph, those around `chosen`, then around the incidents' sensors. */
function excerpt(edges, incidents, chosen) {
  const near = new Map();
  for (const { a, b } of edges) {
    if (!near.get(a)?.push(b)) near.set(a, [b]);
    if (!near.get(b)?.push(a)) near.set(b, [a]);
  }
  if (near.size <= MOST_NODES) return edges;
  const kept = new Set();
  function addAround(names) {
    const reached = new Set(names); // a set's loop also visits what is added to it
    for (const name of reached) {
      if (kept.size >= EXCERPT) return;
      kept.add(name);
      for (const next of near.get(name) ?? []) reached.add(next);
    }
  }
  addAround(chosen == null ? [] : [chosen]);
  addAround(incidents.flatMap(({ sensors }) => sensors.slice(0, 1).map(({ name }) => name)));
  for (const name of near.keys()) addAround([name]);
  return edges.filter(({ a, b }) => kept.has(a) && kept.has(b));
}

/** Nodes and links from the learned edges and the incidents' changed ones. */
function buildGraph(learned, incidents) {
  const edges = new Map(learned.map((e) => [pairKey(e), { ...e, before: e.partial_correlation }]));
  const nodes = new Map();
  const add = (name) => {
    if (!nodes.has(name) && nodes.size < MOST_NODES)
      nodes.set(name, { name, role: "", rank: 0, near: new Set() });
    return nodes.get(name);
  };
  for (const incident of incidents.filter((incident) => incident.type === "change")) {
    for (const edge of incident.edges) edges.set(pairKey(edge), { ...edge });
    if (incident.sensors.length)
      Object.assign(add(incident.sensors[0].name), { role: "culprit", rank: RANK.culprit });
  }
  const links = [...edges.values()].sort((a, b) => !a.change - !b.change).filter((e) => add(e.a) && add(e.b));
  for (const link of links) {
    for (const [one, other] of [
      [link.a, link.b],
      [link.b, link.a],
    ]) {
      nodes.get(one).near.add(other);
      nodes.get(one).rank += link.change ? RANK.changed : 1;
    }
  }
  for (const incident of incidents.filter((incident) => incident.type === "silence")) {
    for (const node of incident.sensors.map(({ name }) => nodes.get(name))) {
      if (node && !node.role) Object.assign(node, { role: "silent", rank: node.rank + RANK.silent });
    }
  }
  const names = [...nodes.keys()].sort();
  const index = new Map(names.map((name, k) => [name, k]));
  for (const link of links) Object.assign(link, { from: index.get(link.a), to: index.get(link.b) });
  links.sort((a, b) => a.from - b.from || a.to - b.to);
  const lines = twoLines(names);
  return { links, nodes: names.map((name, k) => ({ ...nodes.get(name), lines: lines[k] })) };
}

function nameBox({ lines: [device, quantity] }) {
  const widths = [
    [device, "11px"],
    [quantity, "600 12px"],
  ].map(([text, font]) => {
    pen.font = `${font} system-ui, sans-serif`;
    return pen.measureText(text).width;
  });
  return { w: Math.ceil(Math.max(...widths)) + 18, h: device ? 36 : 26, named: true };
}

/** A placed box for each node. `priority` says who keeps a name in a crowd. */
function placeNodes(graph, width, height, priority) {
  graph.parts ??= embed(graph.nodes.length, graph.links);
  const boxes = graph.nodes.map((node) => ({ node, need: 1, ...nameBox(node) }));
  const area = width * height;
  if (boxes.reduce((sum, box) => sum + box.w * box.h, 0) > NAMED_SHARE * area) {
    tile(graph.parts, boxes, 0, 0, width, height);
    const dot = clamp(Math.sqrt(area / boxes.length) / 4.5, 5, 11);
    const named = [];
    const onChangedEdges = graph.links
      .filter((link) => link.change)
      .flatMap(({ from, to }) => {
        const [p, q] = [boxes[from], boxes[to]];
        return [0.1, 0.3, 0.5, 0.7, 0.9].map((share) => ({
          x: p.x + share * (q.x - p.x),
          y: p.y + share * (q.y - p.y),
        }));
      });
    let room = NAMED_IN_CROWD * area;
    for (const box of [...boxes].sort((a, b) => priority(b.node) - priority(a.node))) {
      // Names that are only landmarks keep clear of other names, and never seem to end a changed edge.
      const alone = () =>
        [...named, ...onChangedEdges].every(
          (other) => Math.abs(box.x - other.x) > 1.3 * box.w || Math.abs(box.y - other.y) > 2.5 * box.h,
        );
      const important = priority(box.node) >= RANK.silent;
      if (!named.length || (room > box.w * box.h && (important || alone()))) {
        named.push(box);
        room -= box.w * box.h;
        if (important) box.need += (3 * box.w * box.h * boxes.length) / area;
      } else Object.assign(box, { w: dot, h: dot, named: false });
    }
  }
  arrange(graph.parts, boxes, width, height);
  return boxes;
}

/** The graph as an SVG of this size. `when` is "before" or "after" the change; `chosen` is a sensor's name. */
function drawGraph(graph, width, height, { when = "after", chosen = null, choose = () => {} } = {}) {
  const focus = graph.nodes.find((node) => node.name === chosen);
  const inFocus = (node) => node === focus || Boolean(focus?.near.has(node.name));
  const priority = (node) => (node === focus ? RANK.chosen : inFocus(node) ? RANK.nearChosen : 0) + node.rank;
  const boxes = placeNodes(graph, width, height, priority);
  const boldest = boxes.every((box) => box.named) ? 3.5 : Math.min(1.6, 300 / boxes.length);
  const links = graph.links.filter((link) => when === "after" || link.change !== "gained");
  const lines = links
    .sort((a, b) => !b.change - !a.change)
    .map((link) => {
      const [p, q] = [boxes[link.from], boxes[link.to]];
      const changed = link.change && when === "after";
      const strength = changed ? link.after : link.before;
      const kind = changed ? `changed.${link.change}` : link.change ? "marked" : "tree";
      const faded = focus && p.node !== focus && q.node !== focus ? "faded" : "";
      const thickness = (link.change ? 2 : 0.7) + Math.abs(strength) * boldest;
      const ends = { x1: p.x, y1: p.y, x2: q.x, y2: q.y, "stroke-width": thickness };
      const values = changed
        ? `was ${link.before.toFixed(2)}, is ${link.after.toFixed(2)}`
        : strength.toFixed(2);
      return svg(
        `line.edge.${kind}.${faded}`,
        ends,
        svg("title", `${link.a} and ${link.b}: correlation ${values}`),
      );
    });
  const nodes = boxes
    .sort((a, b) => a.named - b.named)
    .map(({ node, x, y, w, h, named }) => {
      const role = when === "before" && node.role ? "marked" : node.role;
      const look = node === focus ? "chosen" : focus && !inFocus(node) ? "faded" : "";
      const [device, quantity] = node.lines;
      return svg(
        `g.node.${named ? "named" : "dot"}.${role}.${look}`,
        {
          "data-key": node.name,
          transform: `translate(${x} ${y})`,
          onclick: (click) => (click.stopPropagation(), choose(node.name)),
        },
        svg("title", node.name),
        !named && svg("circle", { r: 1.4 * w }),
        svg("rect", { x: -w / 2, y: -h / 2, width: w, height: h, rx: named ? 8 : w }),
        named && device && svg("text.device", { y: -3.5 }, device),
        named && svg("text", { y: device ? 11 : 4 }, quantity),
      );
    });
  const label = `${count(nodes.length, "sensor")} and ${count(lines.length, "relationship")}`;
  return svg(
    "svg.graph",
    {
      width,
      height,
      viewBox: `0 0 ${width} ${height}`,
      role: "img",
      "aria-label": label,
      onclick: () => choose(null),
    },
    lines,
    nodes,
  );
}

/** All of a sensor's relationships in words, since the drawing may lack room for their names. */
function relationList({ links }, name, choose) {
  if (name == null) return null;
  const own = links.filter(({ a, b }) => a === name || b === name);
  const items = own
    .sort((p, q) => Math.abs(q.before) - Math.abs(p.before))
    .map(({ a, b, before, after, change }) => {
      const other = a === name ? b : a;
      const manner = Math.abs(before) >= 0.5 ? "closely" : Math.abs(before) >= 0.2 ? "moderately" : "loosely";
      const usual = `move ${manner} ${before < 0 ? "against each other" : "together"}: correlation ${before.toFixed(2)}`;
      const words = change
        ? `${CHANGES[change]}: correlation was ${before.toFixed(2)}, is ${after.toFixed(2)}`
        : usual;
      const link = html("button.link", { onclick: () => choose(other) }, sensorName(other));
      return html("li", { "data-key": other }, link, html("span.aside", `They ${words}`));
    });
  return html(
    "div.list",
    html("h4", sensorName(name), ` has ${count(items.length, "relationship")}`),
    html("ul", items),
  );
}

/** The card with the whole graph. `update(data, incidents)` keeps its zoom and the chosen sensor. */
function graphCard(title) {
  let [graph, shape, drawn, zoom, chosen] = [null, "", "", 1, null];
  let latest; // the arguments of `update`
  const [note, legend, relations] = [html("p.note"), html("ul.legend"), html("div.relations")];
  const canvas = responsive("div.canvas", (width) => {
    if (!graph?.nodes.length) return html("p.empty", "No relationship has been learned yet.");
    const height = Math.round(
      clamp(250 + (12000 * graph.nodes.length) / width, 300, width < 500 ? 560 : 640),
    );
    canvas.style.height = `${height}px`;
    return drawGraph(graph, zoom * width, zoom * height, { chosen, choose });
  });
  const rezoom = (factor) => () => {
    const middle = [canvas.scrollLeft + canvas.clientWidth / 2, canvas.scrollTop + canvas.clientHeight / 2];
    const [x, y] = middle.map((value) => (value * clamp(zoom * factor, 1, 16)) / zoom);
    zoom = clamp(zoom * factor, 1, 16);
    canvas.classList.toggle("zoomed", zoom > 1);
    canvas.redraw();
    canvas.scrollTo(x - canvas.clientWidth / 2, y - canvas.clientHeight / 2);
  };
  const card = html("section.card", { id: "graph" }, html("header", html("h2", title), zoomButtons(rezoom)));
  card.append(canvas, html("footer", legend, note), relations);

  function choose(name) {
    chosen = name;
    update(...latest);
  }
  function show(name) {
    choose(name);
    card.scrollIntoView({ block: "nearest" });
    canvas.querySelector(".chosen")?.scrollIntoView({ block: "nearest", inline: "center" });
  }
  function update({ edges, status }, incidents) {
    latest = [{ edges, status }, incidents];
    const some = excerpt(edges, incidents, chosen);
    const next = buildGraph(some, incidents);
    const nextShape = JSON.stringify([next.nodes.map((node) => node.name), next.links.map(pairKey)]);
    if (nextShape === shape) next.parts = graph.parts;
    [graph, shape] = [next, nextShape];
    const undrawn = status.sensors - graph.nodes.length;
    const where = some === edges ? "in the table only" : "in the table. Choose one there to draw its machine";
    patch(note, graph.nodes.length > 0 && undrawn > 0 && `${count(undrawn, "more sensor")} ${where}`);
    patch(legend, legendItems(graph));
    patch(relations, relationList(graph, chosen, choose));
    const look = JSON.stringify([shape, chosen, graph.links, graph.nodes.map((node) => node.role)]);
    if (look !== drawn) canvas.redraw();
    drawn = look;
  }
  return { card, update, show };
}

function legendItems({ nodes, links }) {
  return [
    ["tree", "Learned; thicker is stronger", links.length],
    ["lost", "Lost", links.some((link) => link.change === "lost")],
    ["changed", "Changed", links.some((link) => link.change && link.change !== "lost")],
    ["culprit", "Likely culprit", nodes.some((node) => node.role === "culprit")],
    ["silent", "Silent", nodes.some((node) => node.role === "silent")],
  ].map(([key, text, present]) => present && legendItem(key, text));
}

const legendItem = (key, text) => html("li", html(`i.key.${key}`), text);
