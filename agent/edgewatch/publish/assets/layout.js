// Where a graph's nodes go. The same graph always gets the same places.

const PAIR_VISITS = 1e7; // the most work that a layout may take, about a second on a phone
const ROUNDS = 60; // of the descent, each with a smaller step
const TILE_MARGIN = 18; // pixels around a connected part
const EVENNESS = 0.55; // how far nodes move from their true places towards an even spread
const GAP = 5; // pixels kept free around a dot
const NAME_GAP = 24; // pixels between two names, enough to see the edge that joins them

/** The length of the shortest path between each pair of nodes, Infinity where there is none. */
function distances(size, links) {
  const neighbours = Array.from({ length: size }, () => []);
  for (const { from, to, change } of links) {
    // A changed edge keeps its length on the screen in a large graph, so that it shows between the names.
    const length = change ? Math.max(1, Math.sqrt(size) / 4) : 1;
    neighbours[from].push([to, length]);
    neighbours[to].push([from, length]);
  }
  return neighbours.map((_, start) => {
    const row = new Float64Array(size).fill(Infinity);
    row[start] = 0;
    const queue = [start];
    for (const node of queue) {
      for (const [next, length] of neighbours[node]) {
        if (row[node] + length < row[next]) {
          row[next] = row[node] + length;
          queue.push(next);
        }
      }
    }
    return row;
  });
}

/** The graph's connected parts, largest first: the `members` of each, and their `places` in a unit square. */
function embed(size, links) {
  const apart = distances(size, links);
  const partOf = apart.map((row) => row.findIndex(Number.isFinite));
  const parts = [...new Set(partOf)].map((part) => {
    const members = partOf.flatMap((own, node) => (own === part ? [node] : []));
    const inside = links.filter((link) => partOf[link.from] === part);
    return { members, places: spread(descend(members, inside, apart)) };
  });
  return parts.sort((a, b) => b.members.length - a.members.length);
}

/** Points whose distances resemble the graph's: stochastic gradient descent on the stress of random pairs. */
function descend(members, links, apart) {
  let seed = 1;
  const random = () => (seed = (seed * 48271) % 2147483647) / 2147483647;
  const size = members.length;
  const anyone = () => members[Math.floor(random() * size)];
  const points = apart.map(() => ({ x: random(), y: random() }));
  const pull = (i, j, rate) => {
    if (i === j) return;
    const [p, q, wanted] = [points[i], points[j], apart[i][j]];
    const [dx, dy] = [p.x - q.x, p.y - q.y];
    const step =
      (Math.min(1, rate / wanted ** 2) / 2) * (1 - wanted / (Math.sqrt(dx * dx + dy * dy) || 1e-9));
    p.x -= step * dx;
    p.y -= step * dy;
    q.x += step * dx;
    q.y += step * dy;
  };
  const visits = Math.min(2 * size * size, PAIR_VISITS / ROUNDS);
  for (let round = 0; round < ROUNDS; round++) {
    const rate = 4 * size * (0.005 / size) ** (round / (ROUNDS - 1));
    for (let k = 0; k < visits; k++) pull(anyone(), anyone(), rate);
    for (const { from, to } of links) pull(from, to, rate);
  }
  return members.map((node) => points[node]);
}

/** The points within a unit square, as [along their longest axis, across it], with the crowds thinned out. */
function spread(points) {
  const mean = (of) => points.reduce((sum, p) => sum + of(p), 0) / points.length;
  const [x, y] = [mean((p) => p.x), mean((p) => p.y)];
  const turn =
    Math.atan2(
      2 * mean((p) => (p.x - x) * (p.y - y)),
      mean((p) => (p.x - x) ** 2 - (p.y - y) ** 2),
    ) / 2;
  const [along, across] = [turn, turn + Math.PI / 2].map((angle) => {
    const values = points.map((p) => p.x * Math.cos(angle) + p.y * Math.sin(angle));
    const sorted = [...values].sort((a, b) => a - b);
    const range = sorted.at(-1) - sorted[0];
    const even = (value) => sorted.indexOf(value) / (sorted.length - 1);
    return values.map((v) =>
      range > 0.05 ? (1 - EVENNESS) * ((v - sorted[0]) / range) + EVENNESS * even(v) : 0.5,
    );
  });
  return along.map((value, k) => [value, across[k]]);
}

/** Set `x` and `y` of every box, splitting the area until each part has a rectangle of its own. */
function tile(parts, boxes, left, top, width, height) {
  if (parts.length === 1) {
    const { members, places } = parts[0];
    const margin = Math.min(TILE_MARGIN, 0.12 * Math.min(width, height));
    const along = (share, length, size) =>
      length / 2 + (share - 0.5) * Math.max(0, length - 2 * margin - size);
    for (const [k, node] of members.entries()) {
      const [u, v] = width >= height ? places[k] : [places[k][1], places[k][0]];
      boxes[node].x = left + along(u, width, boxes[node].w);
      boxes[node].y = top + along(v, height, boxes[node].h);
    }
    return;
  }
  const need = (some) =>
    some.flatMap((part) => part.members).reduce((sum, node) => sum + boxes[node].need, 0);
  const halves = [parts.slice(0, parts.length >> 1), parts.slice(parts.length >> 1)];
  const share = need(halves[0]) / need(parts);
  const [dx, dy] = width >= height ? [share * width, 0] : [0, share * height];
  tile(halves[0], boxes, left, top, dx || width, dy || height);
  tile(halves[1], boxes, left + dx, top + dy, width - dx, height - dy);
}

/** Place the boxes, then move them until none covers another. */
function arrange(parts, boxes, width, height) {
  tile(parts, boxes, 0, 0, width, height);
  for (
    let round = 0, moved = true;
    moved && round < Math.min(300, PAIR_VISITS / boxes.length ** 2);
    round++
  ) {
    moved = false;
    for (let i = 0; i < boxes.length; i++) {
      for (let j = 0; j < i; j++) moved = separate(boxes[i], boxes[j]) || moved;
    }
    for (const box of boxes) {
      box.x = clamp(box.x, box.w / 2 + GAP, width - box.w / 2 - GAP);
      box.y = clamp(box.y, box.h / 2 + GAP, height - box.h / 2 - GAP);
    }
  }
}

/** Push two boxes apart by the shorter way, the smaller one further. False if they were apart already. */
function separate(a, b) {
  const gap = a.named && b.named ? NAME_GAP : GAP;
  const overX = (a.w + b.w) / 2 + gap - Math.abs(a.x - b.x);
  const overY = (a.h + b.h) / 2 + gap - Math.abs(a.y - b.y);
  if (overX < 0.5 || overY < 0.5) return false;
  const axis = overX < overY ? "x" : "y";
  const push = Math.min(overX, overY) * (a[axis] < b[axis] ? -1 : 1);
  const share = (b.w * b.h) / (a.w * a.h + b.w * b.h);
  a[axis] += push * share;
  b[axis] -= push * (1 - share);
  return true;
}
