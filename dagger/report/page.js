"use strict";
// The table's text only ever becomes text nodes, through append() and textContent.
const data = JSON.parse(document.getElementById("data").textContent);
const MAX_UNFOLDED = 1500, MAX_UNFOLDED_DEPTH = 40, MAX_RULES = 1000, MAX_DECISIONS = 30, MAX_DIAGRAM_NODES = 23;
const byId = (id) => document.getElementById(id);
const number = new Intl.NumberFormat("en").format;
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
const percent = (part, whole) => (part && part < whole / 20000 ? "<0.01%" : `${((100 * part) / whole).toFixed(2)}%`);
const range = (start, owner) => Array.from({ length: start[owner + 1] - start[owner] }, (_, at) => start[owner] + at);
const isLeaf = (forest, node) => forest.child_start[node] === forest.child_start[node + 1];
const fill = (forest, node) => data.fills[forest.decision[node] % data.fills.length];
let current = { forest: -1, point: 0 };

function element(tag, className, ...content) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...content);
  return made;
}

function decisionLabel(forest, node) {
  const label = element("span", "decision", forest.decisions[forest.decision[node]]);
  label.style.background = fill(forest, node);
  return label;
}

function formatPercentage(share) {
  const percentage = Math.round(100 * share);
  const isMisleading = share > 0 && share < 1 && percentage % 100 === 0;
  return isMisleading ? Math.min(999, Math.max(1, Math.round(1000 * share))) / 10 : percentage;
}

// With the Wilson score interval, as in Outline.format_share.
function formatShare(count, rowCount) {
  const square = data.z ** 2, center = count + square / 2;
  const radius = data.z * Math.sqrt((count * (rowCount - count)) / rowCount + square / 4);
  const low = (center - radius) / (rowCount + square), high = count < rowCount ? (center + radius) / (rowCount + square) : 1;
  return `${formatPercentage(count / rowCount)}% [${formatPercentage(low)}-${formatPercentage(high)}]`;
}

// A Map from each decision to the node's rows that hold it, by ascending decision.
function getCounts(forest, root) {
  const counts = new Map();
  for (const { node } of leavesOf(forest, root))
    for (const entry of range(forest.count_start, node)) {
      const decision = forest.count_decision[entry];
      counts.set(decision, (counts.get(decision) ?? 0) + forest.count_rows[entry]);
    }
  return new Map([...counts].sort(([a], [b]) => a - b));
}

function formatShares(forest, node) {
  const common = [...getCounts(forest, node)].sort(([, a], [, b]) => b - a).slice(0, data.max_listed_shares);
  return common.map(([decision, count]) => `${forest.decisions[decision]} = ${formatShare(count, forest.rows[node])}`).join(", ");
}

function formatRows(forest, node) {
  const rest = isLeaf(forest, node)
    ? counted(forest.errors[node], "error")
    : `${forest.has_costs ? "least cost" : "most often"} ${forest.decisions[forest.decision[node]]}`;
  return `${counted(forest.rows[node], "row")}, ${rest}`;
}

function createSwatch(decision) {
  const swatch = element("span", "swatch");
  swatch.style.background = data.colors[decision % data.colors.length];
  return swatch;
}

function createShareBar(forest, node) {
  const bar = element("span", "bar");
  for (const [decision, count] of getCounts(forest, node)) bar.appendChild(createSwatch(decision)).style.flexGrow = count;
  return bar;
}

function createNodeContent(forest, node, condition, isDiagram) {
  const bar = createShareBar(forest, node), leaf = isLeaf(forest, node), rowCount = forest.rows[node];
  if (isDiagram) {
    const title = leaf ? forest.decisions[forest.decision[node]] : forest.attributes[forest.attribute[node]];
    const details = [counted(rowCount, "row"), ...(leaf ? [formatShare(rowCount - forest.errors[node], rowCount)] : [])];
    return [element("b", "", title), ...details.map((text) => element("span", "detail", text)), bar];
  }
  const text = element("span", "", data.conditions[condition] ?? "all rows");
  if (!leaf) return [bar, text, element("span", "detail", formatRows(forest, node))];
  return [bar, text, decisionLabel(forest, node), element("span", "detail", `${formatRows(forest, node)}: ${formatShares(forest, node)}`)];
}

// Adds a node to `holder`. An inner node's children are made only when it is first unfolded.
function addBranch(forest, holder, node, condition, isDiagram) {
  const leaf = isLeaf(forest, node);
  const box = element(leaf ? "div" : "button", leaf ? "node leaf" : "node", ...createNodeContent(forest, node, condition, isDiagram));
  const label = isDiagram && condition >= 0 ? [element("span", "label", data.branch_labels[condition])] : [];
  const branch = holder.appendChild(element("div", "branch", ...label, box));
  box.title = `${formatRows(forest, node)}${leaf ? `: ${formatShares(forest, node)}` : ""}`;
  if (leaf) {
    box.style.setProperty("--fill", fill(forest, node));
    return null;
  }
  box.ariaExpanded = "false";
  let children = null;
  const edges = range(forest.child_start, node);
  const addChild = (edge) =>
    addBranch(forest, children, forest.children[edge], forest.branch_condition[edge], isDiagram);
  function toggle() {
    const unfold = box.ariaExpanded === "false";
    box.ariaExpanded = String(unfold);
    if (children) {
      children.hidden = !unfold;
      return [];
    }
    children = branch.appendChild(element("div", "children"));
    return edges.map(addChild).filter(Boolean);
  }
  box.onclick = toggle;
  return { toggle, size: edges.length };
}

function drawTree(forest, root, measures) {
  const small = measures.nodes <= MAX_DIAGRAM_NODES, view = byId("view").value;
  const isDiagram = view === "automatic" ? small : view === "diagram";
  const holder = byId("tree");
  holder.className = `scroll ${isDiagram ? "diagram" : "outline"}`;
  holder.classList.toggle("whole", small);
  const keys = forest.decisions.map((name, decision) => element("span", "", createSwatch(decision), name));
  byId("legend").replaceChildren(...(keys.length <= data.colors.length ? keys : []));
  holder.replaceChildren();
  let layer = [addBranch(forest, holder, root, -1, isDiagram)].filter(Boolean), shown = 1;
  for (let depth = 0; layer.length && depth < MAX_UNFOLDED_DEPTH; depth++) {
    for (const each of layer) shown += each.size;
    if (depth && shown > MAX_UNFOLDED) break;
    layer = layer.flatMap((each) => each.toggle());
  }
}

// In reading order, each with the path that leads to it as a linked list.
function leavesOf(forest, root) {
  const leaves = [], waiting = [{ node: root }];
  while (waiting.length) {
    const step = waiting.pop();
    if (isLeaf(forest, step.node)) leaves.push(step);
    for (const edge of range(forest.child_start, step.node).reverse())
      waiting.push({ node: forest.children[edge], condition: forest.branch_condition[edge], parent: step });
  }
  return leaves;
}

function listRules(forest, leaves) {
  const rules = leaves.slice(0, MAX_RULES).map((leaf) => {
    const path = [];
    for (let step = leaf; step.parent; step = step.parent) path.push(step.condition);
    const tightest = new Map(path.reverse().map((each) => [data.kinds[each], data.conditions[each]]));
    const words = `IF ${[...tightest.values()].join(" AND ") || "TRUE"} THEN ${data.target} = `;
    const details = `(${formatRows(forest, leaf.node)}): ${formatShares(forest, leaf.node)}`;
    return element("li", "", words, decisionLabel(forest, leaf.node), " ", element("span", "detail", details));
  });
  byId("rules").replaceChildren(...rules);
  byId("rules-note").textContent =
    leaves.length > MAX_RULES ? `The first ${number(MAX_RULES)} of ${number(leaves.length)} rules.` : "";
}

function drawImportances(forest, root) {
  const decreases = new Map(), stack = [root];
  let total = 0;
  while (stack.length) {
    const node = stack.pop(), attribute = forest.attribute[node];
    if (attribute < 0) continue;
    decreases.set(attribute, (decreases.get(attribute) ?? 0) + forest.gini_decrease[node]);
    total += forest.gini_decrease[node];
    for (const edge of range(forest.child_start, node)) stack.push(forest.children[edge]);
  }
  const sorted = [...decreases].filter(([, decrease]) => decrease).sort(([, a], [, b]) => b - a);
  const rows = sorted.map(([attribute, decrease]) => {
    const bar = element("span", "importance");
    bar.style.width = `${(300 * decrease) / sorted[0][1]}px`;
    const cells = [forest.attributes[attribute], `${((100 * decrease) / total).toFixed(1)}%`, bar];
    return element("tr", "", ...cells.map((cell) => element("td", "", cell)));
  });
  byId("importances").replaceChildren(rows.length ? element("table", "", ...rows) : "No split of this tree separates the decisions.");
}

function drawConfusion(forest, leaves) {
  const names = forest.decisions, held = names.map(() => 0), cells = names.map(() => new Map());
  for (const { node } of leaves)
    for (const entry of range(forest.count_start, node)) {
      const decision = forest.count_decision[entry], predicted = forest.decision[node];
      held[decision] += forest.count_rows[entry];
      cells[decision].set(predicted, (cells[decision].get(predicted) || 0) + forest.count_rows[entry]);
    }
  const present = [...names.keys()].filter((decision) => held[decision]);
  const shown = [...present].sort((a, b) => held[b] - held[a]).slice(0, MAX_DECISIONS).sort((a, b) => a - b);
  const header = ["actual \\ predicted", ...shown.map((decision) => names[decision]), "rows", "recall"];
  const rows = shown.map((decision) => {
    const counts = shown.map((predicted) => {
      const count = cells[decision].get(predicted) || 0;
      return element("td", count ? (predicted === decision ? "right" : "wrong") : "", number(count));
    });
    const totals = [number(held[decision]), percent(cells[decision].get(decision) || 0, held[decision])];
    return element("tr", "", element("th", "", names[decision]), ...counts, ...totals.map((each) => element("td", "", each)));
  });
  const head = element("tr", "", ...header.map((each) => element("th", "", each)));
  byId("confusion").replaceChildren(element("table", "", head, ...rows));
  const never = present.filter((decision) => !cells[decision].has(decision)).map((decision) => names[decision]);
  byId("confusion-note").textContent = [
    present.length > shown.length && `The ${shown.length} most common of ${number(present.length)} decisions.`,
    (data.many_valued || forest.name === "greedy-mvd") && "A row counts under each decision that it holds, and is right if any of them is predicted.",
    never.length && `This tree never predicts ${never.slice(0, 12).join(", ")}${never.length > 12 ? ` and ${never.length - 12} more` : ""}.`,
  ].filter(Boolean).join(" ");
}

const measuresOf = (forest, point) =>
  Object.fromEntries(Object.entries(forest.measures).map(([name, column]) => [name, column[point]]));

function pointOption(forest, point) {
  const each = measuresOf(forest, point);
  const rate = forest.name === "lm" ? `LM ${percent(each.worst_error_units, each.worst_row_units)}` : counted(each.errors, "error");
  const depth = forest.name.startsWith("avg") ? `avg depth ${(each.path_length / each.rows).toFixed(3)}` : `depth ${each.depth}`;
  return new Option(`${forest.name.includes("depth") ? `${depth}, ` : ""}${counted(each.nodes, "node")}, ${rate}`);
}

function pick(forestNumber, point) {
  const forest = data.forests[forestNumber], position = forest.positions[point], root = forest.roots[point];
  if (forestNumber !== current.forest)
    byId("point").replaceChildren(...forest.positions.map((_, each) => pointOption(forest, each)));
  current = { forest: forestNumber, point };
  byId("front").selectedIndex = forestNumber;
  byId("point").selectedIndex = point;
  byId("previous").disabled = point === 0;
  byId("next").disabled = point === forest.positions.length - 1;

  const key = `${forestNumber}:${position}`;
  for (const marked of document.querySelectorAll(".picked")) marked.classList.remove("picked");
  for (const mark of document.querySelectorAll(`[data-tree="${key}"]`)) mark.classList.add("picked");
  const names = Object.keys(data.named).filter((name) => data.named[name].join(":") === key);
  const place = `point ${number(position + 1)} of ${number(forest.size)} on the ${forest.name} front`;
  byId("heading").textContent = `Tree: ${[names.join(" = "), forest.size > 1 && place].filter(Boolean).join(", ")}`;
  const choice = forest.is_front ? `--front ${forest.name} --point ${position + 1}` : `--tree ${forest.name}`;
  byId("command").textContent = `python -m dagger show DIR ${choice} --as rules`;

  const each = measuresOf(forest, point);
  byId("measures").textContent =
    `${counted(each.nodes, "node")}, ${counted(each.errors, "training error")} in ${counted(each.rows, "row")} ` +
    `(GM ${percent(each.error_units, each.row_units)}). Worst leaf: ${number(each.worst_errors)} of ${number(each.worst_rows)} ` +
    `(LM ${percent(each.worst_error_units, each.worst_row_units)}). Depth ${each.depth}, on average ${(each.path_length / each.rows).toFixed(2)}.`;
  const held = forest.roots.filter((other) => other >= 0).length;
  byId("remark").textContent = [
    forest.has_costs && "GM and LM are weighted by cost; every count is of real rows.",
    forest.merged && "Measured on the table with equal rows merged.",
    root < 0 && "This tree is left out to keep the page small: the command below prints it.",
    forest.size > 1 && held < forest.size && `The page holds ${number(held)} of this front's ${number(forest.size)} trees.`,
  ].filter(Boolean).join(" ");
  byId("details").hidden = root < 0;
  if (root < 0) return;
  const leaves = leavesOf(forest, root);
  drawTree(forest, root, each);
  drawImportances(forest, root);
  drawConfusion(forest, leaves);
  listRules(forest, leaves);
}

function pickMarked(key) {
  const [forestNumber, position] = key.split(":").map(Number);
  pick(forestNumber, data.forests[forestNumber].positions.indexOf(position));
  if (byId("heading").getBoundingClientRect().top > 0.75 * innerHeight) byId("heading").scrollIntoView({ block: "center" });
}

function pickNearest(event) {
  let nearest = null, least = 30; // pixels
  for (const mark of event.currentTarget.querySelectorAll("[data-tree]")) {
    const box = mark.getBoundingClientRect();
    const distance = Math.hypot(box.x + box.width / 2 - event.clientX, box.y + box.height / 2 - event.clientY);
    if (distance <= least + 0.01) [nearest, least] = [mark, distance]; // on a tie, the one drawn on top
  }
  if (nearest) pickMarked(nearest.dataset.tree);
}

for (const chart of document.querySelectorAll("#charts svg")) chart.onclick = pickNearest;
for (const row of document.querySelectorAll("#chosen tbody tr")) {
  const name = row.cells[0].textContent, button = element("button", "", name);
  row.dataset.tree = data.named[name].join(":");
  row.cells[0].replaceChildren(button);
  button.onclick = () => pickMarked(row.dataset.tree);
}
byId("front").append(...data.forests.map((forest) => new Option(forest.is_front ? forest.name : `${forest.name} (one tree)`)));
byId("front").onchange = (event) => {
  const number = event.target.selectedIndex, sizes = data.forests[number].measures.nodes;
  const size = data.forests[current.forest].measures.nodes[current.point];
  pick(number, Math.max(0, sizes.findLastIndex((nodes) => nodes <= size)));
};
byId("point").onchange = (event) => pick(current.forest, event.target.selectedIndex);
byId("previous").onclick = () => pick(current.forest, current.point - 1);
byId("next").onclick = () => pick(current.forest, current.point + 1);
byId("view").onchange = () => pick(current.forest, current.point);
const [firstForest, firstPosition] = data.named[data.default];
pick(firstForest, data.forests[firstForest].positions.indexOf(firstPosition));
