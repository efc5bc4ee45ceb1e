// The graph. An item is a node, or a box that holds items: a scope, or a group of neighbours.

function makeItem({ item: id, name, node }) {
  const common = { id, children: [], inputs: [], uses: [] };
  if (!node) return { ...common, isBox: true, isOpen: false, name, nodes: [] };
  const { op, type, value, gradient } = node;
  return { ...common, number: node.node, name: node.name, op, type, value, gradient };
}

// An input with no source is a literal.
function connect(target, inputs, byNumber) {
  target.inputs = inputs.map((input, which) => ({
    ...input,
    source: byNumber.get(input.from),
    target,
    which,
  }));
  for (const edge of target.inputs) edge.source?.uses.push(edge);
}

export function* boxesAround(item) {
  for (let box = item.parent; box; box = box.parent) yield box;
}

export function buildGraph(data) {
  const items = new Map(data.items.map((each) => [each.item, makeItem(each)]));
  const nodes = [...items.values()].filter((item) => !item.isBox);
  const boxes = [...items.values()].filter((item) => item.isBox);
  const byNumber = new Map(nodes.map((node) => [node.number, node]));
  for (const each of data.items) {
    const item = items.get(each.item);
    item.parent = items.get(each.box);
    item.parent?.children.push(item);
    // In a part of a trace, the nodes at its border are shown without their inputs.
    if (each.has_inputs || each.node?.inputs.every((input) => "literal" in input)) {
      connect(item, each.node.inputs, byNumber);
    }
  }
  for (const node of nodes) for (const box of boxesAround(node)) box.nodes.push(node);
  const [top] = boxes;
  for (let box = top; box?.isBox; box = box.children.length === 1 && box.children[0]) {
    box.isOpen = true;
  }
  const root = byNumber.get(data.header.root);
  return {
    items,
    nodes,
    boxes,
    top,
    root,
    isPart: data.is_part || !root,
    error: data.header.error,
  };
}

// What stands for an item on the screen: the outermost closed box around it, or else itself.
export function visibleAs(item) {
  return [...boxesAround(item)].findLast((box) => !box.isOpen) ?? item;
}

export function nameOf(item) {
  if (item.name) return item.name;
  return item.isBox
    ? `#${item.nodes[0].number} to #${item.nodes.at(-1).number}`
    : `#${item.number}`;
}

export const isInside = (item, box) => [...boxesAround(item)].includes(box);

// The node whose numbers a closed box shows: the last one into which a gradient comes from outside,
// or else its only result. A box with many results, such as an optimizer, shows none.
export function outputOf(box) {
  const leaves = (edge) => !isInside(edge.target, box);
  const ops = box.nodes.filter((node) => node.inputs.length);
  const results = ops.filter((node) => !node.uses.length || node.uses.some(leaves));
  const swept = results.findLast(
    (node) =>
      node.gradient !== undefined &&
      (!node.uses.length || node.uses.some((edge) => leaves(edge) && "product" in edge)),
  );
  return swept ?? (results.length === 1 ? results[0] : {});
}

// The edges that have brought the node its gradient.
export const sharesOf = (node) => node.uses.filter((edge) => "product" in edge).reverse();
