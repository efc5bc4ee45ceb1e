// Draws the visible items and the wires between them, and shows the numbers that a step has reached.
import { button, html, svg } from "./dom.js";
import { nameOf, outputOf, sharesOf, visibleAs } from "./graph.js";
import { arrange, turned } from "./layout.js";
import { brief, fitsIn, isTensor, normText, shapeText, withDigits, zerosText } from "./numbers.js";
import { listWires, pathOf, route } from "./routes.js";
import { breakIntoRows } from "./rows.js";
import { matrixOf } from "./tensors.js";

const SYMBOLS = new Map(
  Object.entries({ add: "+", sub: "−", mul: "×", div: "÷", pow: "^", reciprocal: "1/x" }),
);
const SYMMETRIC = ["add", "mul", "max", "min", "equal", "not_equal"];
const MOST_LABELS = 4; // on the wires into one item

// ---- Cards ----

function numbersOf(x, kind, type) {
  if (x === undefined) return null;
  if (!isTensor(x)) return html(`div.${kind}`, brief(x));
  if (fitsIn(x, 4, 4))
    return html(
      `div.${kind}`,
      matrixOf(x, (each) => withDigits(each, 3)),
    );
  if (!type.startsWith("float")) return html(`div.${kind}`, `${x.least} to ${x.most}`);
  return html(`div.${kind}`, normText(x), x.zeros > 0 && html("small", ` ${zerosText(x)}`));
}

// Such as "×", "× -1" or "1 −".
function opText(node) {
  const op = SYMBOLS.get(node.op) ?? node.op;
  const [a, b] = node.inputs.map((edge) => (edge.source ? "" : withDigits(edge.literal, 3)));
  return SYMBOLS.has(node.op) ? [a, op, b].join(" ").trim() : op;
}

function cardOf(item, actions) {
  const node = item.isBox ? outputOf(item) : item;
  const isLeaf = !item.isBox && !item.inputs.length;
  const count = item.isBox && `${item.nodes.length} node${item.nodes.length > 1 ? "s" : ""}`;
  const note = count || (!item.name && (isLeaf ? item.op : nameOf(item)));
  item.parts = {
    node,
    value: numbersOf(node.value, "value", node.type),
    gradient: numbersOf(node.gradient, "gradient", node.type),
  };
  return button(
    `.card.${item.isBox ? "closed" : isLeaf ? "leaf" : "op"}`,
    () => (item.isBox ? actions.toggle(item) : actions.select(item)),
    html(
      "b",
      item.isBox || isLeaf ? nameOf(item) : `${item.name && `${item.name} = `}${opText(item)}`,
    ),
    html("small", [note, shapeText(node.value)].filter(Boolean).join(" ")),
    item.parts.value,
    item.parts.gradient,
  );
}

function frameOf(box, actions) {
  const heading = button(".heading", () => actions.toggle(box), nameOf(box));
  heading.setAttribute("aria-expanded", true);
  return html("div.frame", heading);
}

const visibleIn = (box) =>
  box.children.flatMap((item) => (item.isOpen ? [item, ...visibleIn(item)] : [item]));

// ---- Wires ----

// "a" or "b", as in the op's rule, where the order matters.
function letterOf({ target, which }) {
  const wired = target.inputs.filter((edge) => edge.source);
  const letter = wired.length > 1 && !SYMMETRIC.includes(target.op) && "abcd"[which];
  return letter && html("small", `${letter} `);
}

// A tensor's product is worth a label only at a fan-out. Elsewhere it is the next card's gradient.
function labelOf({ to, edges: [edge, ...more] }) {
  const { product, source } = edge;
  const isShown =
    !more.length && "product" in edge && (!isTensor(product) || sharesOf(source).length > 1);
  const local = edge.slopes ?? edge.jacobian;
  const hasLocal = isShown && !to.isBox && local !== undefined && !isTensor(local);
  const letter = !to.isBox && letterOf(edge);
  if (!isShown && !letter) return null;
  return html(
    "div.label",
    html("div", letter, html("span.local", hasLocal ? `×${brief(local)}` : "\u200b")),
    html(
      "div",
      html("span.gradient", isShown ? (isTensor(product) ? normText : brief)(product) : "\u200b"),
    ),
  );
}

// Measures a card, and keeps room before it for the labels of its wires.
function measureCard(item, wires, isTall) {
  const labels = wires.map((wire) => wire.label).filter(Boolean);
  const widest = Math.max(0, ...labels.map((label) => label.offsetWidth));
  const [length, breadth] = turned([widest + 8, 34], isTall);
  const [main, cross] = turned([item.element.offsetWidth, item.element.offsetHeight], isTall);
  item.body = [main, Math.max(cross, labels.length > 1 ? wires.length * breadth : 0)];
  item.lead = labels.length ? length + 6 : 8;
}

function place(element, corner, size, isTall) {
  const pixels = (pair) => turned(pair, isTall).map((each) => `${Math.round(each)}px`);
  [element.style.left, element.style.top] = pixels(corner);
  if (size) [element.style.width, element.style.height] = pixels(size);
}

function drawWire(wire, isTall) {
  const [main, cross] = wire.points.at(-1);
  const corners = [
    [main - 7, cross - 4],
    [main, cross],
    [main - 7, cross + 4],
  ];
  if (wire.label) place(wire.label, [main - 8, cross], null, isTall);
  wire.element = svg(
    "g",
    { class: "wire" },
    svg("path", { d: pathOf(wire.points, isTall) }),
    svg("polygon", { points: corners.map((point) => turned(point, isTall)).join(" ") }),
  );
  return wire.element;
}

// ---- The scene ----

// Replaces what `world` holds, in rows of about `width` if that is wide.
// `actions` has select(node) and toggle(box).
export function drawScene(world, graph, { isTall, width }, actions) {
  const items = visibleIn(graph.top);
  const wires = listWires(graph);
  const arriving = Map.groupBy(wires, (wire) => wire.to);
  for (const item of items) item.element = (item.isOpen ? frameOf : cardOf)(item, actions);
  for (const wire of wires)
    wire.label = arriving.get(wire.to).length <= MOST_LABELS && labelOf(wire);
  const elementsOf = (isOpen) =>
    items.filter((item) => !item.isOpen !== isOpen).map((item) => item.element);
  const sheet = svg("svg", { class: "sheet" });
  world.classList.toggle("tall", isTall);
  world.replaceChildren(
    html(
      "div",
      elementsOf(true),
      sheet,
      elementsOf(false),
      wires.map((wire) => wire.label),
    ),
  );
  for (const item of items) {
    if (item.isOpen) item.headingWidth = item.element.firstChild.offsetWidth;
    else measureCard(item, arriving.get(item) ?? [], isTall);
  }
  graph.top.headingWidth = 0;
  arrange(graph.top, isTall);
  route(wires);
  if (!isTall) breakIntoRows(graph.top, items, wires, width);
  for (const item of items) place(item.element, item.corner, item.body, isTall);
  for (const wire of wires) sheet.append(drawWire(wire, isTall));
  return { items, wires };
}

const reveal = (element, isShown) => element?.classList.toggle("later", !isShown);

// Setting it to what it is would restyle thousands of elements at each step.
function setPhase(element, phase) {
  if ((element.dataset.phase ?? "") !== phase) element.dataset.phase = phase;
}

export function showStep({ items, wires }, steps, at, selected) {
  const step = steps[at];
  const current = step.node && visibleAs(step.node);
  for (const item of items) {
    item.element.classList.toggle("selected", item === selected);
    if (item.isOpen) continue;
    reveal(item.parts.value, item.parts.node.valueStep <= at);
    reveal(item.parts.gradient, item.parts.node.gradientStep <= at);
    setPhase(item.element, item === current ? step.phase : "");
  }
  for (const wire of wires) {
    const isBack = current?.isBox ? wire.to === current : wire.edges.includes(step.edge);
    const isSummed = step.kind === "branches" && wire.from === current && !current.isBox;
    const flows = wire.edges.some((edge) => "product" in edge);
    const isActive = step.phase === "forward" ? wire.to === current : flows && (isBack || isSummed);
    setPhase(wire.element, isActive ? step.phase : "");
    if (wire.label) wire.label.classList.toggle("pending", !(wire.edges[0].step <= at));
  }
}
