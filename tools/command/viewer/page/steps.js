// The order in which the forward pass and the backward sweep show their numbers. Each node and edge
// also gets the step at which its numbers appear.
import { sharesOf, visibleAs } from "./graph.js";

function addBackwardSteps(steps, node, root) {
  const shares = sharesOf(node);
  if (node === root) steps.push({ kind: "seed", phase: "backward", node });
  else if (shares.length > 1) steps.push({ kind: "branches", phase: "backward", node });
  node.gradientStep = shares.length === 1 && node !== root ? shares[0].step : steps.length - 1;
  for (const edge of node.inputs.filter((each) => each.source && "product" in each)) {
    edge.step = steps.length;
    steps.push({ kind: "edge", phase: "backward", node, edge });
  }
}

export function listSteps(graph) {
  const steps = [{ kind: "start" }];
  for (const node of graph.nodes) {
    if (node.inputs.length) steps.push({ kind: "value", phase: "forward", node });
    node.valueStep = node.inputs.length ? steps.length - 1 : 0;
  }
  const firstBackward = steps.length;
  for (const node of graph.nodes.toReversed()) {
    addBackwardSteps(steps, node, graph.root);
    node.gradientStep = Math.max(node.gradientStep, firstBackward);
  }
  steps.push({ kind: "end" });
  return steps;
}

// The steps of one pass through a closed box count as one, which is the last of them.
function goesOnInClosedBox(steps, at) {
  const [step, next] = [steps[at], steps[at + 1]];
  if (!step.node || !next?.node || step.phase !== next.phase) return false;
  return visibleAs(step.node).isBox && visibleAs(step.node) === visibleAs(next.node);
}

export function stepAfter(steps, at) {
  let next = Math.min(at + 1, steps.length - 1);
  while (goesOnInClosedBox(steps, next)) next++;
  return next;
}

export function stepBefore(steps, at) {
  let previous = Math.max(at - 1, 0);
  while (goesOnInClosedBox(steps, previous)) previous--;
  return previous;
}
