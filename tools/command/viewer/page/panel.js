// What the panel under the graph says: the arithmetic of a step, or all about one node.
import { button, html } from "./dom.js";
import { isInside, nameOf, outputOf, sharesOf, visibleAs } from "./graph.js";
import { exact, isTensor, sizeOf, withDigits } from "./numbers.js";
import { definitionOf, isSummed, ruleOf } from "./rules.js";
import { croppedLike, PICTURES, pictureOf } from "./tensors.js";

const MOST_TERMS = 8;

const operandText = (edge) => (edge.source ? nameOf(edge.source) : withDigits(edge.literal, 6));

function formulaOf(node) {
  if (!node.inputs.length) return `${nameOf(node)}: ${node.op}`;
  const operands = node.inputs.slice(0, MOST_TERMS).map(operandText);
  const rest = node.inputs.length > MOST_TERMS ? ", …" : "";
  return `${nameOf(node)} = ${node.op}(${operands.join(", ")}${rest})`;
}

// Such as "y = a × b, with a = w0, b = x0."
function meaningOf(node) {
  if (!node.inputs.length || !definitionOf(node)) return "";
  const letters = node.inputs.slice(0, 3).map((edge, i) => `${"abc"[i]} = ${operandText(edge)}`);
  const key = node.inputs.length > 3 ? "" : `, with ${letters.join(", ")}`;
  return `y = ${definitionOf(node)}${key}.`;
}

const sign = (text) => html("span.sign", text);
const row = (...parts) => html("div.row", parts.flat());
const joined = (terms, text) => terms.flatMap((term, i) => (i ? [sign(text), term] : [term]));
const limited = (terms) =>
  terms.length > MOST_TERMS ? [...terms.slice(0, MOST_TERMS), () => sign("…")] : terms;

export class Panel {
  picture = null; // the reader's choice among PICTURES

  // `actions` has select(node or null), toggle(box) and redraw().
  constructor(element, graph, actions) {
    Object.assign(this, { element, graph, actions });
  }

  // One number or tensor, under a caption.
  figure(kind, caption, x, format = (number) => withDigits(number, 6)) {
    if (x === undefined) return null;
    this.hasTensor ||= isTensor(x);
    const content = isTensor(x) ? pictureOf(x, this.picture) : html("strong", format(x));
    return html(`figure.${kind}`, html("figcaption", caption), content);
  }

  figures(list, figureOf) {
    return limited(list.map((each) => () => figureOf(each))).map((make) => make());
  }

  local(edge) {
    const [rows, cols] = [sizeOf(edge.target.gradient), sizeOf(edge.product)];
    const isMatrix = rows > 1 && !("slopes" in edge);
    const caption = isMatrix ? "local: the Jacobian" : "local";
    const absent = html("small", `${rows} × ${cols} numbers, which are never formed`);
    return (
      this.figure("local", caption, edge.slopes ?? edge.jacobian) ??
      html("figure.local", html("figcaption", caption), absent)
    );
  }

  equation(edge) {
    const caption = `product${isSummed(edge) ? ", summed" : ""}`;
    return row(
      this.figure("gradient", "upstream", croppedLike(edge.target.gradient, edge.slopes)),
      sign("×"),
      this.local(edge),
      sign("="),
      this.figure("gradient", caption, edge.product),
    );
  }

  sum(node) {
    const share = (edge) => this.figure("gradient", `from ${nameOf(edge.target)}`, edge.product);
    const rest = this.graph.isPart ? [html("small", "any shares from outside this part")] : [];
    return row(
      joined([...this.figures(sharesOf(node), share), ...rest], "+"),
      sign("="),
      this.figure("gradient", `gradient of ${nameOf(node)}`, node.gradient),
    );
  }

  gradients(nodes) {
    const leaves = nodes.filter((node) => !node.inputs.length && node.gradient !== undefined);
    return this.figures(leaves, (node) =>
      this.figure("gradient", `d ${nameOf(node)}`, node.gradient),
    );
  }

  // ---- Steps. Each gives a heading, a sentence and the numbers. ----

  start() {
    const text = "Only the inputs have values. Press Next or → to compute each node in turn.";
    return ["Before the forward pass", text];
  }

  value({ node }) {
    const operand = (edge) =>
      this.figure(
        "value",
        edge.source ? nameOf(edge.source) : "constant",
        edge.source ? edge.source.value : edge.literal,
      );
    const result = this.figure("value", nameOf(node), node.value);
    const numbers = row(this.figures(node.inputs, operand), sign("→"), result);
    return [`Forward: ${formulaOf(node)}`, meaningOf(node), numbers];
  }

  seed({ node }) {
    const text = "The sweep starts at the result, whose gradient with respect to itself is 1.";
    const isOne = !isTensor(node.gradient) && Number(node.gradient) === 1;
    const numbers = row(this.figure("gradient", `gradient of ${nameOf(node)}`, node.gradient));
    return [`Backward: ${nameOf(node)}`, isOne ? text : "The sweep starts here.", numbers];
  }

  edge({ node, edge }) {
    const text = [
      html("b", ruleOf(edge)),
      `, where g is the upstream gradient. The op is ${meaningOf(node) || "the program's own."}`,
    ];
    return [
      `Backward: from ${formulaOf(node)} to ${nameOf(edge.source)}`,
      text,
      this.equation(edge),
    ];
  }

  branches({ node }) {
    const text = `${nameOf(node)} is used ${sharesOf(node).length} times, so its gradient is the sum of what came back.`;
    return [`Backward: the branches meet at ${nameOf(node)}`, text, this.sum(node)];
  }

  end() {
    const { root, nodes } = this.graph;
    const hint = "Press Next or → to replay it step by step, or click a node.";
    if (this.graph.error)
      return ["The tape has failed", [html("b", this.graph.error), `. ${hint}`]];
    if (!nodes.some((node) => node.gradient !== undefined)) {
      return [
        "The forward pass",
        `There are no gradients, as wgt_backward was not called. ${hint}`,
      ];
    }
    const result = root && this.figure("value", nameOf(root), root.value);
    return [
      root ? "The result and its gradients" : "The gradients of a value outside this part",
      hint,
      row(result, this.gradients(nodes)),
    ];
  }

  closedBox(box, phase) {
    const output = outputOf(box);
    const text = [
      button(".link", () => this.actions.toggle(box), "Open it"),
      " to step through its nodes.",
    ];
    if (phase === "forward") {
      return [`Forward: ${nameOf(box)}`, text, row(this.figure("value", "result", output.value))];
    }
    const leaving = box.nodes
      .flatMap((node) => node.inputs)
      .filter((edge) => "product" in edge && !isInside(edge.source, box));
    const passed = (edge) => this.figure("gradient", `for ${nameOf(edge.source)}`, edge.product);
    const upstream = this.figure("gradient", "upstream", output.gradient);
    const numbers = row(
      upstream,
      sign("→"),
      this.figures(leaving, passed),
      this.gradients(box.nodes),
    );
    return [`Backward: ${nameOf(box)}`, text, numbers];
  }

  // ---- One node ----

  inspect(node) {
    const format = (number) => exact(number, node.type);
    const swept = node.inputs.filter((edge) => "product" in edge).slice(0, MOST_TERMS);
    const rules = node.inputs
      .slice(0, 3)
      .filter((edge) => edge.source && (node.gradient === undefined || "product" in edge))
      .map(ruleOf);
    const text = [
      meaningOf(node),
      rules.length > 0 && [" Rule: ", html("b", [...new Set(rules)].join("; "))],
    ];
    return [
      formulaOf(node),
      text.flat(),
      row(
        this.figure("value", `value, ${node.type}`, node.value, format) ??
          "Its value was overwritten.",
        this.figure("gradient", "gradient", node.gradient, format),
      ),
      sharesOf(node).length > 1 && this.sum(node),
      ...swept.map((edge) => this.equation(edge)),
    ];
  }

  pictureButtons() {
    return [...PICTURES.keys()].map((name) => {
      const choose = () => {
        this.picture = this.picture === name ? null : name;
        this.actions.redraw();
      };
      const element = button("", choose, name);
      element.setAttribute("aria-pressed", this.picture === name);
      return element;
    });
  }

  describe(step) {
    const item = step.node && visibleAs(step.node);
    return item?.isBox ? this.closedBox(item, step.phase) : this[step.kind](step);
  }

  show(step, selected) {
    this.hasTensor = false;
    const [heading, text, ...numbers] = selected ? this.inspect(selected) : this.describe(step);
    const close = selected && button("", () => this.actions.select(null), "Close");
    const choices = html("div.choices", this.hasTensor ? this.pictureButtons() : [], close);
    this.element.replaceChildren(
      html("div", choices, html("h2", heading), html("p", text), numbers),
    );
    this.element.scrollTop = 0;
  }
}
