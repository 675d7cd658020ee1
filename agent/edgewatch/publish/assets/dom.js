// Building elements and wording numbers. Strings become text nodes, never markup.

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node[name] = value;
    else if (name === "style") Object.assign(node.style, value);
    else if (value != null) node.setAttribute(name, value);
  }
  return put(node, children);
}

/** Replace a node's children. Arrays are flattened, and what is false, null or empty is left out. */
function put(node, ...children) {
  node.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return node;
}

/** `html("p.note", {id: "x"}, "text")`: a tag with its classes, then optional attributes, then children. */
function element(namespace, selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElementNS(namespace, tag);
  node.classList.add(...classes.filter(Boolean));
  return fill(node, children[0]?.constructor === Object ? children.shift() : {}, children);
}

const html = (...parts) => element("http://www.w3.org/1999/xhtml", ...parts);
const svg = (...parts) => element("http://www.w3.org/2000/svg", ...parts);

const readData = (source) => JSON.parse(source.getElementById("data").textContent);
const seconds = (iso) => Date.parse(iso) / 1000;
const clamp = (value, low, high) => Math.max(low, Math.min(high, value));
const count = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;
const percent = (share) => `${Math.floor(100 * share)}%`;
const capital = (text) => text[0].toUpperCase() + text.slice(1);

function number(value, digits = 4) {
  if (value == null) return "–";
  const size = Math.abs(value);
  if (size >= 1e9 || (size > 0 && size < 1e-4)) return value.toExponential(digits - 1);
  return size >= 10 ** digits ? value.toFixed(0) : value.toPrecision(digits);
}

function span(length) {
  const units = [
    ["day", 86400],
    ["hour", 3600],
    ["minute", 60],
    ["second", 1],
  ];
  const [unit, size] = units.find(([, size]) => length >= 2 * size) ?? units.at(-1);
  return count(length < 1 ? +length.toPrecision(2) : Math.round(length / size), unit);
}

function moment(time, timeZone) {
  return new Date(1000 * time).toLocaleString("en-GB", {
    dateStyle: "medium",
    timeStyle: "medium",
    timeZone,
  });
}
