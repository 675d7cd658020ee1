// Short labels for long names. A label keeps what tells its name from the others.

const LONGEST_LINE = 22; // characters

/** A name's levels. A slash in brackets, or in a unit as in "Flow m3/h", ends none. */
function levels(name) {
  const found = [""];
  let depth = 0;
  for (const letter of name) {
    depth = Math.max(0, depth + "([".includes(letter) - ")]".includes(letter));
    if (letter === "/" && !depth) found.push("");
    else found[found.length - 1] += letter;
  }
  if (found.length > 1 && found.at(-1).length <= 3 && /\s\S{1,4}$/.test(found.at(-2)))
    found.push(found.splice(-2).join("/"));
  return found;
}

/** Each with the separators after it. A number stays with the word before it, as in "pump-2". */
const words = (line) => line.match(/[^\s/_.-]+(?:[\s_.-]\d+(?![^\s/_.-]))?[\s/_.-]*|[\s/_.-]+/gu) ?? [];

/** A map from each line to a label of its own. The words that most lines share are the first to go. */
function shorten(lines, longest) {
  const distinct = [...new Set(lines)];
  const uses = new Map();
  for (const word of distinct.flatMap((line) => [...new Set(words(line))]))
    uses.set(word, (uses.get(word) ?? 0) + 1);
  function cut(line, room) {
    const parts = words(line);
    const text = () => [...parts.join("").replace(/…+/g, "…")];
    const order = [...parts.keys()].sort((a, b) => uses.get(parts[b]) - uses.get(parts[a]) || a - b);
    for (const place of order.slice(0, -1)) if (text().length > room) parts[place] = "…";
    const letters = text();
    if (letters.length <= room) return letters.join("");
    return `${letters.slice(0, room >> 1).join("")}…${letters.slice(1 - (room >> 1)).join("")}`;
  }
  // Lines whose labels are alike get more room, until they differ.
  const rooms = new Map(distinct.map((line) => [line, longest]));
  const labels = new Map(distinct.map((line) => [line, cut(line, longest)]));
  for (;;) {
    const counts = new Map();
    for (const label of labels.values()) counts.set(label, (counts.get(label) ?? 0) + 1);
    const alike = distinct.filter((line) => counts.get(labels.get(line)) > 1 && labels.get(line) !== line);
    if (!alike.length) return labels;
    for (const line of alike) labels.set(line, cut(line, rooms.set(line, rooms.get(line) + 4).get(line)));
  }
}

/** [device, quantity] for each name, without the levels that all of them start with. */
function twoLines(names) {
  const split = names.map(levels);
  let shared = 0;
  while (split.length && split.every((each) => each.length > shared + 2 && each[shared] === split[0][shared]))
    shared += 1;
  const pairs = split.map((each) => [each.slice(shared, -1).join("/"), each.at(-1)]);
  const labels = [0, 1].map((k) =>
    shorten(
      pairs.map((pair) => pair[k]),
      LONGEST_LINE,
    ),
  );
  return pairs.map((pair) => pair.map((line, k) => labels[k].get(line)));
}

const LONGEST_SUBJECT = 48; // characters of a name in a headline

/** A function that gives what a headline calls a sensor: its title or name, shortened if that is long. */
function headlineNames(sensors) {
  const shown = new Map(sensors.map(({ name, title }) => [name, title ?? name]));
  let labels;
  return (name) => {
    const whole = shown.get(name) ?? name;
    if (whole.length <= LONGEST_SUBJECT) return whole;
    labels ??= shorten([...shown.values()], LONGEST_SUBJECT);
    return labels.get(whole) ?? shorten([whole], LONGEST_SUBJECT).get(whole);
  };
}
