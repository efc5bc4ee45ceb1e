// What each op computes, and what it passes back to each input, for the reader. a, b and c are the
// inputs, y is the result, and g is the upstream gradient.
import { sizeOf } from "./numbers.js";

const MOVED = "g, put back where its elements came from";
const COMPARISONS = ["less", "less_equal", "greater", "greater_equal", "equal", "not_equal"];

const RULES = new Map(
  Object.entries({
    add: ["a + b", "g", "g"],
    sub: ["a − b", "g", "−g"],
    mul: ["a × b", "g × b", "g × a"],
    div: ["a / b", "g / b", "−g × a / b²"],
    pow: ["a to the power b", "g × b × a^(b − 1)", "g × y × log a"],
    max: ["the larger of a and b", "g if a is the larger, else 0", "g if b is the larger, else 0"],
    min: [
      "the smaller of a and b",
      "g if a is the smaller, else 0",
      "g if b is the smaller, else 0",
    ],
    atan2: ["the angle of the point (b, a)", "g × b / (a² + b²)", "−g × a / (a² + b²)"],
    copy: ["a", "g"],
    cast: ["a, in another type", "g"],
    stop_gradient: ["a", "0"],
    neg: ["−a", "−g"],
    abs: ["|a|", "g × sign a"],
    square: ["a²", "g × 2a"],
    reciprocal: ["1 / a", "g × (−1 / a²)"],
    sqrt: ["√a", "g / (2y)"],
    exp: ["exp a", "g × y"],
    expm1: ["exp a − 1", "g × exp a"],
    log: ["log a", "g / a"],
    log1p: ["log(1 + a)", "g / (1 + a)"],
    sin: ["sin a", "g × cos a"],
    cos: ["cos a", "−g × sin a"],
    erf: ["erf a", "g × 2 exp(−a²) / √π"],
    tan: ["tan a", "g / cos² a"],
    asin: ["asin a", "g / √(1 − a²)"],
    acos: ["acos a", "−g / √(1 − a²)"],
    atan: ["atan a", "g / (1 + a²)"],
    sinh: ["sinh a", "g × cosh a"],
    cosh: ["cosh a", "g × sinh a"],
    asinh: ["asinh a", "g / √(a² + 1)"],
    acosh: ["acosh a", "g / √(a² − 1)"],
    atanh: ["atanh a", "g / (1 − a²)"],
    hypot: ["√(a² + b²)", "g × a / y", "g × b / y"],
    erfc: ["1 − erf a", "−g × 2 exp(−a²) / √π"],
    lgamma: ["log |Γ(a)|", "g × digamma a"],
    digamma: ["Γ′(a) / Γ(a)", "g × trigamma a"],
    log_ndtr: ["log Φ(a), for the normal distribution Φ", "g × Φ′(a) / Φ(a)"],
    ndtri: ["the y with Φ(y) = a, for the normal distribution Φ", "g / Φ′(y)"],
    logaddexp: ["log(exp a + exp b)", "g × exp(a − y)", "g × exp(b − y)"],
    xlogy: ["a × log b, or 0 where a is 0", "g × log b", "g × a / b"],
    floor: ["a, rounded down", "0"],
    round: ["the whole number nearest to a", "0"],
    sign: ["−1, 0 or 1", "0"],
    floor_div: ["a / b, rounded down", "0", "0"],
    mod: ["a − b × floor(a / b)", "g", "−g × floor(a / b)"],
    sigmoid: ["1 / (1 + exp(−a))", "g × y × (1 − y)"],
    tanh: ["tanh a", "g × (1 − y²)"],
    relu: ["max(a, 0)", "g where a > 0, else 0"],
    leaky_relu: ["a where a > 0, else b × a", "g where a > 0, else g × b", "g × min(a, 0)"],
    hardshrink: ["0 where |a| ≤ b, else a", "g where |a| > b, else 0", "0"],
    softplus: ["log(1 + exp a)", "g × sigmoid a"],
    silu: ["a × sigmoid a", "g × (y + (1 − y) × sigmoid a)"],
    gelu: ["a × Φ(a), for the normal distribution Φ", "g × (Φ(a) + a × Φ′(a))"],
    gelu_tanh: [
      "a × s, with s = sigmoid u and u = √(8 / π) × (a + 0.044715 a³)",
      "g × (s + a × s × (1 − s) × u′)",
    ],
    where: ["b where a is not 0, else c", "0", "g where b was taken", "g where c was taken"],
    clamp: ["a, kept from b to c", "g where b ≤ a ≤ c", "g where a < b", "g where a > c"],
    dropout: ["a × a random mask / (1 − b)", "g × the same mask / (1 − b)", "0"],
    ...Object.fromEntries(COMPARISONS.map((op) => [op, ["1 where it holds, else 0", "0", "0"]])),

    sum: ["Σ a", "g, for each term"],
    mean: ["Σ a / n", "g / n, for each term"],
    product: ["Π a", "g × the product of the other factors"],
    max_over: ["the largest of a", "g for the largest, 0 for the others"],
    min_over: ["the smallest of a", "g for the smallest, 0 for the others"],
    norm: ["√(Σ a²)", "g × a / y"],
    variance: ["Σ (a − mean a)² / (n − correction)", "g × 2 (a − mean a) / (n − correction)"],
    std: ["√(variance a)", "g × (a − mean a) / (y × (n − correction))"],
    cumprod: ["the running products of a", "Σ g × the other factors, over the later products"],
    logsumexp: ["log Σ exp a", "g × softmax a"],
    softmax: ["exp a / Σ exp a", "y × (g − Σ g y)"],
    log_softmax: ["a − log Σ exp a", "g − softmax a × Σ g"],
    cumsum: ["the running sums of a", "the running sums of g, from the other end"],
    layer_norm: ["(a − mean a) / s, with s² = variance a + ε", "(g − mean g − y × mean(g y)) / s"],
    group_norm: [
      "(a − mean a) / s, with s² = variance a + ε, in each group of channels",
      "(g − mean g − y × mean(g y)) / s",
    ],
    rms_norm: ["a / s, with s² = mean(a²) + ε", "(g − y × mean(g y)) / s"],
    batch_norm: [
      "z × b + c, with z = (a − mean a) / s and s² = variance a + ε, over the batch",
      "b × (g − mean g − z × mean(g z)) / s",
      "Σ g z",
      "Σ g",
    ],

    matmul: ["a @ b", "g @ bᵀ", "aᵀ @ g"],
    conv2d: [
      "the images a, correlated with the filters b",
      "g, convolved with the filters",
      "the images, correlated with g",
    ],
    conv1d: [
      "the sequences a, correlated with the filters b",
      "g, convolved with the filters",
      "the sequences, correlated with g",
    ],
    conv_transpose1d: [
      "the sequences a, spread out and convolved with the filters b",
      "g, correlated with the filters",
      "g, correlated with the sequences",
    ],
    conv_transpose2d: [
      "the images a, spread out and convolved with the filters b",
      "g, correlated with the filters",
      "g, correlated with the images",
    ],
    upsample2d: ["the images a, at another size", "g, added to the pixels that it was made from"],
    attention: [
      "softmax(scale × a @ bᵀ) @ c, over the keys that each query sees",
      "g, passed back through the two products and the softmax",
    ],
    max_pool2d: ["the largest of each window of a", "g for the largest, 0 for the others"],
    avg_pool2d: ["the mean of each window of a", "g / n, for each of a window's n elements"],
    einsum: ["a sum of products of the inputs", "g × the other inputs, summed likewise"],
    solve: ["a⁻¹ b", "−a⁻ᵀ g yᵀ", "a⁻ᵀ g"],
    inverse: ["a⁻¹", "−yᵀ g yᵀ"],
    logdet: ["log |det a|", "g × a⁻ᵀ"],
    qr: ["the Q of a = Q R", "(g − y S) R⁻ᵀ, where S is symmetric, with the upper half of yᵀ g"],
    eigh: ["the eigenvalues of a", "V diag(g) Vᵀ, for the eigenvectors V"],
    eigenvectors: ["the eigenvectors of a", "y (yᵀ g / the gaps between eigenvalues) yᵀ"],
    root: ["the y with f(y, inputs) = 0", "−g (∂f/∂y)⁻¹ ∂f/∂input"],
    conjugate_gradients: ["the y with f(y) = b", "−g (∂f/∂y)⁻¹ ∂(f − b)/∂input"],
    tril: ["the lower triangle of a", "the same triangle of g"],
    triu: ["the upper triangle of a", "the same triangle of g"],
    diagonal_matrix: ["a, on the diagonal of a matrix", "the diagonal of g"],
    interp: ["the line through the points (b, c), at a", "g × the slope of that line"],
    diagonal: ["a diagonal of a", MOVED],
    sort: ["a, in order", MOVED],
    top_k: ["the largest of a", MOVED],
    take_along_axis: ["each line of a, at its indices b", MOVED, "0"],
    solve_triangular: ["a⁻¹ b", "the triangle of −a⁻ᵀ g yᵀ", "a⁻ᵀ g"],
    cholesky: [
      "the lower triangle with y yᵀ = a",
      "the symmetric part of y⁻ᵀ P y⁻¹, where P is the lower triangle of yᵀ g with its diagonal halved",
    ],
    transpose: ["aᵀ", "gᵀ"],
    reshape: ["a, in another shape", "g, in the shape of a"],
    permute: ["a, with its axes in another order", "g, with its axes in the old order"],
    broadcast: ["a, repeated", "g, summed over the repeats"],
    slice: ["a part of a", MOVED],
    select: ["a part of a", MOVED],
    at: ["one element of a", MOVED],
    gather: ["a at the indices b", MOVED, "0"],
    scatter: ["a, with c at the indices b", "g, but 0 at those indices", "0", "g at those indices"],
    scatter_add: ["a, with c added at the indices b", "g", "0", "g at those indices"],
    pad: ["a, with a border", "g, without the border"],
    concat: ["the inputs, joined", "its own part of g"],
    stack: ["the inputs, stacked", "its own part of g"],
    gradient: ["the gradient of a with respect to b", "0", "0"],
    mask: ["a where b lets it through, else 0", "g where b lets it through, else 0", "0"],
    checkpoint: ["a function of the inputs", "g, passed back through that function"],

    cross_entropy: [
      "the mean of −log softmax(a) at the labels b",
      "g × (softmax a − target) / n, where the target is 1 at the label, less any smoothing",
      "−g × log softmax a / n",
    ],
    svm_loss: [
      "the mean of Σ max(0, aⱼ − a[label] + 1), over the wrong classes j",
      "g / n for each class within the margin, and minus their sum for the label",
      "0",
    ],
    squared_error: ["the mean of (a − b)²", "g × 2 (a − b) / n", "g × 2 (b − a) / n"],
    sigmoid_cross_entropy: [
      "the mean of −b log sigmoid a − (1 − b) log sigmoid(−a)",
      "g × (sigmoid a − b) / n",
      "−g × a / n",
    ],
  }),
);

export const definitionOf = (node) => RULES.get(node.op)?.[0];

// Whether the input was broadcast, so that its product is a sum.
export const isSummed = (edge) =>
  "slopes" in edge && sizeOf(edge.target.gradient) !== sizeOf(edge.product);

// Such as "da = g × b". An op on any number of inputs has one rule for them all.
export function ruleOf(edge) {
  const rules = RULES.get(edge.target.op)?.slice(1);
  if (!rules) return "g × the op's own local gradient";
  if (rules.length !== edge.target.inputs.length) return rules[0];
  const sum = isSummed(edge) ? ", summed over the repeats" : "";
  return `d${"abc"[edge.which]} = ${rules[edge.which]}${sum}`;
}
