// Updating what is shown in place, so that the selection, the keyboard focus and unfolded lists stay.

const HANDLERS = ["onclick", "onchange", "onpointermove", "onpointerdown", "onkeydown"];

/** A node is updated in place by a new one of the same tag, class and `data-key`. */
const identity = (node) => JSON.stringify([node.nodeName, node.classList?.[0], node.dataset?.key]);

function patchNode(old, fresh) {
  if (old.nodeType === Node.TEXT_NODE) {
    if (old.data !== fresh.data) old.data = fresh.data;
    return;
  }
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === old.getAttribute(name)) continue;
    if (name === "style") old.style.cssText = fresh.style.cssText;
    else if (value == null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  for (const handler of HANDLERS) if (old[handler] !== fresh[handler]) old[handler] = fresh[handler];
  patchChildren(old, [...fresh.childNodes]);
}

function patchChildren(parent, fresh) {
  const spare = new Map();
  for (const node of [...parent.childNodes].reverse()) {
    const key = identity(node);
    if (!spare.get(key)?.push(node)) spare.set(key, [node]);
  }
  const wanted = fresh.map((node) => {
    const old = spare.get(identity(node))?.pop();
    if (old) patchNode(old, node);
    return old ?? node;
  });
  for (const node of [...spare.values()].flat()) node.remove();
  let next = parent.firstChild;
  for (const node of wanted) {
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
  }
}

/** Like `put`. A node that must move loses the focus and the selection, so both are given back. */
function patch(node, ...children) {
  const [focused, selection] = [document.activeElement, getSelection()];
  const ends = () => [
    selection.anchorNode,
    selection.anchorOffset,
    selection.focusNode,
    selection.focusOffset,
  ];
  const before = !selection.isCollapsed && ends();
  patchChildren(node, [...put(document.createDocumentFragment(), children).childNodes]);
  if (focused?.isConnected && focused !== document.activeElement) focused.focus({ preventScroll: true });
  if (
    before &&
    before[0].isConnected &&
    before[2].isConnected &&
    ends().some((end, k) => end !== before[k])
  ) {
    const within = (end, offset) => [end, Math.min(offset, end.length ?? end.childNodes.length)];
    selection.setBaseAndExtent(...within(before[0], before[1]), ...within(before[2], before[3]));
  }
  return node;
}

/** A box that `draw(width)` fills once it is on the page, whenever its width changes, and for printing. */
function responsive(selector, draw, printWidth = 660) {
  const box = html(selector);
  let [width, printing] = [0, false];
  box.redraw = () => (printing || width) && patch(box, draw(printing ? printWidth : width));
  new ResizeObserver(() => {
    if (!printing && box.offsetWidth && box.offsetWidth !== width) {
      width = box.offsetWidth;
      requestAnimationFrame(box.redraw);
    }
  }).observe(box);
  for (const name of ["beforeprint", "afterprint"]) {
    addEventListener(name, () => {
      printing = name === "beforeprint";
      box.redraw();
    });
  }
  return box;
}
