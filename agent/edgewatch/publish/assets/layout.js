// Where a graph's nodes go. The same graph always gets the same places.

const SIDE_EDGE = 1.7; // the length of an edge outside the tree, where the tree's are 1
const PAIR_VISITS = 1e7; // the most work that a layout may take, about a second on a phone
const EVENNESS = 0.55; // how far nodes move from their true places towards an even spread
const GAP = 5; // pixels kept free around a dot
const NAME_GAP = 24; // pixels between two names, enough to see the edge that joins them

/** The length of the shortest path between each pair of nodes, Infinity where there is none. */
function distances(size, links) {
  const neighbours = Array.from({ length: size }, () => []);
  for (const { from, to, tree, change } of links) {
    // A changed edge keeps its length on the screen in a large graph, so that it shows between the names.
    const length = change ? Math.max(1, Math.sqrt(size) / 4) : tree ? 1 : SIDE_EDGE;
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

/** Points whose distances resemble the graph's: stochastic gradient descent on the stress of random pairs. */
function embed(size, links) {
  let seed = 1;
  const random = () => (seed = (seed * 48271) % 2147483647) / 2147483647;
  const apart = distances(size, links);
  const unrelated = 1 + 0.6 * Math.sqrt(size);
  const points = apart.map(() => ({ x: random(), y: random() }));
  const pull = (i, j, rate) => {
    const [p, q, linked] = [points[i], points[j], apart[i][j] < Infinity];
    const [dx, dy, wanted] = [p.x - q.x, p.y - q.y, linked ? apart[i][j] : unrelated];
    const length = Math.sqrt(dx * dx + dy * dy) || 1e-9;
    const step = ((Math.min(1, rate / wanted ** 2) * (linked ? 1 : 0.3)) / 2) * (1 - wanted / length);
    p.x -= step * dx;
    p.y -= step * dy;
    q.x += step * dx;
    q.y += step * dy;
  };
  const rounds = 60;
  const visits = Math.min(2 * size * size, PAIR_VISITS / rounds);
  for (let round = 0; round < rounds; round++) {
    const rate = 4 * size * (0.005 / size) ** (round / (rounds - 1));
    for (let k = 0; k < visits; k++) {
      const [i, j] = [Math.floor(random() * size), Math.floor(random() * size)];
      if (i !== j) pull(i, j, rate);
    }
    for (const { from, to } of links) pull(from, to, rate);
  }
  return spread(points);
}

/** The points within a unit square, as [along their longest axis, across it], with the crowds thinned out. */
function spread(points) {
  const mean = (of) => points.reduce((sum, p) => sum + of(p), 0) / points.length;
  const [x, y] = [mean((p) => p.x), mean((p) => p.y)];
  const turn = Math.atan2(2 * mean((p) => (p.x - x) * (p.y - y)), mean((p) => (p.x - x) ** 2 - (p.y - y) ** 2)) / 2;
  const [along, across] = [turn, turn + Math.PI / 2].map((angle) => {
    const values = points.map((p) => p.x * Math.cos(angle) + p.y * Math.sin(angle));
    const sorted = [...values].sort((a, b) => a - b);
    const range = sorted.at(-1) - sorted[0];
    const even = (value) => sorted.indexOf(value) / (sorted.length - 1);
    return values.map((v) => (range > 0.05 ? (1 - EVENNESS) * ((v - sorted[0]) / range) + EVENNESS * even(v) : 0.5));
  });
  return along.map((value, k) => [value, across[k]]);
}

/** Set `x` and `y` of each box from its `place` in the unit square, so that none covers another. */
function arrange(boxes, width, height) {
  for (const box of boxes) {
    const [u, v] = width >= height ? box.place : [box.place[1], box.place[0]];
    box.x = 0.04 * width + box.w / 2 + u * (0.92 * width - box.w);
    box.y = 0.04 * height + box.h / 2 + v * (0.92 * height - box.h);
  }
  for (let round = 0, moved = true; moved && round < Math.min(300, PAIR_VISITS / boxes.length ** 2); round++) {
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
