// What the report's charts over time share, and the timeline of incidents. Times are shown in UTC.

const DAY = 86400;
const TIME_STEPS = [1, 2, 5, 15, 30, 60, 120, 300, 900, 1800, 3600, 7200, 21600, 43200];
const DAY_STEPS = [1, 2, 7, 14, 30, 91, 182, 365, 1826];

const scale = (low, high, from, to) => (value) => from + ((value - low) / (high - low || 1)) * (to - from);

function multiples(step, low, high) {
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, k) => (first + k) * step);
}

function timeAxis(start, end, x, top, bottom) {
  const least = (end - start) / ((x(end) - x(start)) / 75);
  const step = [...TIME_STEPS, ...DAY_STEPS.map((days) => days * DAY)].find((step) => step >= least) ?? least;
  const date = { day: "numeric", month: "short", year: step > 30 * DAY ? "2-digit" : undefined };
  const clock = { hour: "2-digit", minute: "2-digit", second: step < 60 ? "2-digit" : undefined };
  return multiples(step || 1, start, end).map((time) => {
    const text = new Date(1000 * time).toLocaleString("en-GB", {
      timeZone: "UTC",
      ...(time % DAY ? clock : date),
    });
    const anchor = x(time) < 28 ? "start" : x(time) > x(end) - 28 ? "end" : "middle";
    return [
      svg("line.grid", { x1: x(time), x2: x(time), y1: top, y2: bottom }),
      svg("text", { x: x(time), y: bottom + 16, "text-anchor": anchor }, text),
    ];
  });
}

/** A path through the known values, broken where there are none. A lone value is a dot. */
function curve(times, values, x, y) {
  const steps = times
    .slice(1)
    .map((time, k) => time - times[k])
    .sort((a, b) => a - b);
  const longest = 5 * steps[steps.length >> 1];
  const joined = (k) => values[k - 1] != null && times[k] - times[k - 1] <= longest;
  const point = (k) => `${x(times[k]).toFixed(1)} ${y(values[k]).toFixed(1)}`;
  return values
    .map((value, k) => (value == null ? "" : joined(k) ? `L${point(k)}` : `M${point(k)}h0`))
    .join("");
}

/** The whole recording, with a bar for each incident. Bars that would touch take different lanes. */
function drawTimeline({ start, watching, status, incidents }, width) {
  const [first, last] = [seconds(start), seconds(status.time)];
  const x = scale(first, last, 0, width - 1);
  const lanes = [];
  const bars = incidents.map((incident, k) => {
    const left = Math.min(x(Math.max(first, seconds(incident.onset))), width - 6);
    const length = Math.max(6, x(incident.ended ? seconds(incident.ended) : last) - left);
    const lane = [...lanes, -Infinity].findIndex((taken) => taken + 2 <= left);
    lanes[lane] = left + length;
    const top = 30 + 24 * lane;
    return svg(
      `a.bar.${incident.type}`,
      { href: `#incident-${k + 1}` },
      svg("title", `${k + 1}. ${incident.summary}`),
      svg("rect", { x: left, y: top, width: length, height: 20, rx: 3 }),
      length > 8 * String(k + 1).length + 4 &&
        svg("text", { x: left + length / 2, y: top + 14 }, String(k + 1)),
    );
  });
  const bottom = 34 + 24 * Math.max(1, lanes.length);
  const learned = x(watching ? seconds(watching) : last);
  const phases = [
    ["learning", 0, learned],
    ["watching", learned, watching ? width : learned],
  ].map(([phase, from, to]) => [
    svg(`rect.${phase}`, { x: from, y: 0, width: to - from, height: 22 }),
    to - from > 70 && svg(`text.${phase}`, { x: from + 8, y: 15 }, capital(phase)),
  ]);
  return svg(
    "svg.chart.timeline",
    { width, height: bottom + 22 },
    timeAxis(first, last, x, 22, bottom),
    phases,
    bars,
  );
}
