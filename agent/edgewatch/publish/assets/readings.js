// A chart of one sensor's readings beside what was expected, with a read-out and a zoom.

const FAR = 8; // a value is off the scale if it is this many times the usual range away from it

/** The least and the most that the chart shows. A wild value such as -9999 would flatten all others. */
function valueRange({ time, value, expected }, onset, shown, everything) {
  const known = (keep) =>
    [value, expected].flatMap((line) => line.filter((y, k) => y != null && keep(time[k])));
  const usual = known((t) => t < onset).sort((a, b) => a - b);
  const [low, high] = [0.05, 0.95].map((share) => usual[Math.floor(share * usual.length)]);
  const isNear = (y) =>
    everything || !(high > low) || (y >= low - FAR * (high - low) && y <= high + FAR * (high - low));
  const near = known(shown).filter(isNear);
  const values = near.length ? near : known(shown).length ? known(shown) : [0];
  return [Math.min(...values), Math.max(...values)];
}

function valueLevels(low, high) {
  const decade = 10 ** Math.floor(Math.log10((high - low) / 5));
  const step = decade * [1, 2, 5, 10].find((factor) => factor * decade >= (high - low) / 5);
  return multiples(step, low, high).map((value) => [value, String(+value.toPrecision(10))]);
}

function readingsFigure({ onset, raised, ended }, trace, unit, when) {
  const { time } = trace;
  const whole = [time[0], Math.max(time.at(-1), seconds(raised))];
  let [[start, end], cursor, everything] = [whole, null, false];
  const [readOut, remark] = [html("p.note.read-out", { "aria-live": "polite" }), html("p.note.off-scale")];

  function draw(width) {
    const shown = (t) => t >= start && t <= end;
    const [least, most] = valueRange(trace, seconds(onset), shown, everything);
    const margin = 0.06 * (most - least) || 0.01 * Math.abs(most) || 1;
    const [low, high] = [least - margin, most + margin];
    const labels = valueLevels(low, high);
    const [left, top, bottom] = [12 + 7 * Math.max(...labels.map(([, text]) => text.length)), 20, 200];
    const [x, y] = [scale(start, end, left, width - 2), scale(low, high, bottom, top)];
    const at = (iso) => x(clamp(seconds(iso), start, end));
    const isOff = (value) => value != null && (value < low || value > high);
    const line = (values) => values.map((value, k) => (shown(time[k]) && !isOff(value) ? value : null));
    const off = [...time.keys()].filter((k) => shown(time[k]) && isOff(trace.value[k]));
    const marker = (iso, text, side) =>
      shown(seconds(iso)) && [
        svg("line.marker", { x1: at(iso), x2: at(iso), y1: top - 14, y2: bottom }),
        svg(
          "text.marker",
          { x: at(iso) + 4 * side, y: top - 6, "text-anchor": side < 0 ? "end" : "start" },
          text,
        ),
      ];
    const point = (move) => {
      const wanted = scale(left, width - 2, start, end)(move.clientX - box.getBoundingClientRect().left);
      place(
        time.reduce((best, t, k) => (Math.abs(t - wanted) < Math.abs(time[best] - wanted) ? k : best), 0),
      );
    };
    const step = (key) => {
      const by = { ArrowLeft: -1, ArrowRight: 1 }[key.key];
      if (by) place(clamp((cursor ?? time.findIndex(shown)) + by, 0, time.length - 1));
    };
    describe(off.map((k) => trace.value[k]));
    return svg(
      "svg.chart",
      {
        width,
        height: bottom + 22,
        role: "img",
        "aria-label": "Readings beside what was expected",
        tabindex: 0,
        onpointermove: point,
        onpointerdown: point,
        onkeydown: step,
      },
      svg("rect.during", {
        x: at(onset),
        y: top,
        width: Math.max(0, (ended ? at(ended) : x(end)) - at(onset)),
        height: bottom - top,
      }),
      labels.map(([value, text]) => [
        svg("line.grid", { x1: left, x2: x(end), y1: y(value), y2: y(value) }),
        svg("text.level", { x: left - 8, y: y(value) + 4, "text-anchor": "end" }, text),
      ]),
      timeAxis(start, end, x, top, bottom),
      ["expected", "value"].map((key) => svg(`path.${key}`, { d: curve(time, line(trace[key]), x, y) })),
      off.map((k) => svg("circle.off", { cx: x(time[k]), cy: y(clamp(trace.value[k], low, high)), r: 3 })),
      marker(onset, "onset", -1),
      marker(raised, "alert", at(raised) > width - 40 && at(raised) - at(onset) > 40 ? -1 : 1),
      cursor != null &&
        shown(time[cursor]) &&
        svg("line.cursor", { x1: x(time[cursor]), x2: x(time[cursor]), y1: top, y2: bottom }),
    );
  }
  function describe(off) {
    const toggle = () => {
      everything = !everything;
      box.redraw();
    };
    const values = [...new Set([Math.min(...off), Math.max(...off)])].join(" to ");
    patch(
      remark,
      off.length > 0 && `Off the scale, and drawn as dots: ${count(off.length, "reading")} of ${values}. `,
      (off.length > 0 || everything) &&
        html("button.link", { onclick: toggle }, everything ? "Fit the usual values" : "Fit all values"),
    );
  }
  function place(k) {
    const amount = (value) =>
      value == null ? "nothing" : `${+value.toPrecision(6)}${unit ? ` ${unit}` : ""}`;
    cursor = k;
    put(readOut, `${when(time[k])}: read ${amount(trace.value[k])}, expected ${amount(trace.expected[k])}`);
    box.redraw();
  }
  /** Around the reading last pointed at, or else the alert. */
  const zoom = (factor) => () => {
    const length = clamp((end - start) / factor, (whole[1] - whole[0]) / 32, whole[1] - whole[0]);
    start = clamp((time[cursor] ?? seconds(raised)) - length / 2, whole[0], whole[1] - length);
    end = start + length;
    box.redraw();
  };
  const box = responsive("div", draw);
  const keys = [legendItem("value", "Read"), legendItem("expected", "Expected from the other sensors")];
  put(readOut, "Point at the chart to read its values.");
  return html(
    "figure.readings",
    html("figcaption", html("h4", sensorName(trace.name)), html("ul.legend", keys), zoomButtons(zoom)),
    box,
    readOut,
    remark,
  );
}
