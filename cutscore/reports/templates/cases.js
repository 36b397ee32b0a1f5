"use strict";
// Shows the cases a page at a time. Their text reaches the page only as text nodes.
const PAGE_SIZE = 25;
const OUTCOMES = {
  imperfect: { label: "Below full marks" },
  perfect: { label: "Full marks" },
  regressed: { label: "Regressed" },
  improved: { label: "Improved" },
  error: { label: "Errors" },
  failed: { label: "Test failed", badge: "bad" },
  unparsed: { label: "Unparsed", badge: "warning" },
  truncated: { label: "Truncated", badge: "warning" },
};

const byId = (id) => document.getElementById(id);
const { cases, pictures } = JSON.parse(byId("case-data").textContent);
const [search, benchmark, slice, outcome] = ["search", "benchmark", "slice", "outcome"].map(byId);
const count = (number) => number.toLocaleString("en");
let matches = cases;
let first = 0;

function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children.filter(Boolean));
  return node;
}

function block(title, text) {
  return text !== undefined && element("div", "", element("h3", "", title), element("pre", "", text));
}

function beside(...blocks) {
  return blocks.some(Boolean) && element("div", "beside", ...blocks);
}

function diffBlock({ changes, whole }) {
  const text = element("pre");
  const marked = (tag, part) => (part ? element(tag, "", part.replaceAll("\n", "↵\n").replaceAll("\t", "→\t")) : "");
  for (const [same, missing, extra] of changes) text.append(same, marked("del", missing), marked("ins", extra));
  const title = element("h3", "", "Difference", element("del", "", "only in the target"), element("ins", "", "only in the answer"));
  const note = !whole && element("p", "note", "The texts are too long to compare to their ends.");
  return element("div", "diff", title, text, note);
}

function picturesBlock(places) {
  const images = places.filter((place) => place !== null).map((place, index) => {
    const image = new Image();
    image.alt = `Input picture ${index + 1}`;
    image.addEventListener("load", () => image.classList.toggle("tiny", Math.max(image.naturalWidth, image.naturalHeight) <= 84));
    image.src = `data:image/jpeg;base64,${pictures[place]}`;
    return image;
  });
  const absent = places.length - images.length;
  const note = absent && element("p", "note", `Pictures left out: ${absent}. See pictures/ in the run folder.`);
  return element("div", images.length > 1 ? "pictures many" : "pictures", element("h3", "", "Input"), ...images, note);
}

function baselineBlock({ reward, equals, answer, response }) {
  if (equals) return false;
  if (answer === undefined) return block(`Baseline's response, unparsed (reward ${reward})`, response);
  return block(`Baseline's answer (reward ${reward})`, answer);
}

function detail(item) {
  const facts = [...item.tags, ...item.metrics];
  if (item.tokens) facts.push(`${count(item.tokens[0])} + ${count(item.tokens[1])} tokens`);
  const { equals, reward } = item.baseline ?? {};
  const sides = [block(item.exact ? "Target and answer" : "Target", item.target), block("Answer", item.answer)];
  // Beside a diff, the two long texts in full are seldom needed.
  const folded = item.diff && item.target.length + item.answer.length > 200;
  return element(
    "div",
    "detail",
    element("p", "note", facts.join(" · ")),
    block("Error", item.error),
    block("Warning", item.warning),
    item.diff && diffBlock(item.diff),
    folded && element("details", "", element("summary", "", "Target and answer"), beside(...sides)),
    beside(...(folded ? [] : sides), item.baseline && baselineBlock(item.baseline)),
    equals && element("p", "note", `The baseline's answer equals ${equals} (reward ${reward}).`),
    beside(
      item.pictures && picturesBlock(item.pictures),
      block("Prompt", item.prompt),
      block("Response", item.response),
    ),
    block("Reasoning", item.reasoning),
    block("Why the test failed", item.failure),
  );
}

function glimpse(item) {
  const answer = item.exact ? item.target : item.answer ?? item.error?.split("\n")[0] ?? item.response ?? "";
  const short = item.answer !== undefined && item.answer.length + item.target.length < 80;
  return short ? `${answer} (target: ${item.target})` : answer.slice(0, 200);
}

function row(item) {
  const has = (name) => item.outcomes.includes(name);
  const badges = item.outcomes.filter((name) => OUTCOMES[name].badge);
  const rollout = item.rollout !== undefined && element("span", "soft", ` rollout ${item.rollout}`);
  const change = `${item.change} ${rollout ? "over its rollouts" : "from baseline"}`;
  const summary = element(
    "summary",
    "",
    has("error") ? element("span", "reward badge bad", "error") : element("span", "reward", item.reward),
    element("span", "case-id", element("span", "soft", `${item.benchmark} `), item.id, rollout),
    element("span", "glimpse", glimpse(item)),
    ...badges.map((name) => element("span", `badge ${OUTCOMES[name].badge}`, name)),
    (has("regressed") || has("improved")) && element("span", has("regressed") ? "badge bad" : "badge good", change),
  );
  const node = element("details", "", summary);
  node.addEventListener("toggle", () => node.append(detail(item)), { once: true });
  return node;
}

function showPage(start) {
  first = start;
  const page = matches.slice(first, first + PAGE_SIZE);
  byId("case-list").replaceChildren(...page.map(row));
  byId("status").textContent = page.length
    ? `${count(first + 1)} to ${count(first + page.length)} of ${count(matches.length)}`
    : "No case matches";
  byId("previous").disabled = first === 0;
  byId("next").disabled = first + PAGE_SIZE >= matches.length;
}

function turnPage(step) {
  showPage(first + step * PAGE_SIZE);
  byId("cases").scrollIntoView();
  byId("case-list").querySelector("summary").focus({ preventScroll: true });
}

function searchable(item) {
  const texts = [item.benchmark, item.id, ...item.tags, item.prompt, item.target, item.answer, item.response, item.reasoning, item.error];
  return (item.searchable ??= texts.join("\n").toLowerCase());
}

function offer(select, options, chosen = select.value) {
  select.replaceChildren(new Option("All", ""));
  for (const [value, label] of options) select.add(new Option(label, value, false, value === chosen));
}

function offerSlices(chosen) {
  const names = new Set(cases.filter(inBenchmark).flatMap((item) => item.tags));
  // A chart may link to a slice whose cases were all left out. It must then match none, and not all.
  if (chosen) names.add(chosen);
  offer(slice, [...names].sort(new Intl.Collator("en", { numeric: true }).compare).map((name) => [name, name]), chosen);
}

function inBenchmark(item) {
  return !benchmark.value || item.benchmark === benchmark.value;
}

function filter() {
  const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
  matches = cases.filter(
    (item) =>
      inBenchmark(item) &&
      (!slice.value || item.tags.includes(slice.value)) &&
      (!outcome.value || item.outcomes.includes(outcome.value)) &&
      words.every((word) => searchable(item).includes(word)),
  );
  showPage(0);
}

const links = [...document.querySelectorAll("a[data-slice]")];
for (const link of links) {
  link.addEventListener("click", () => {
    benchmark.value = link.dataset.benchmark;
    search.value = outcome.value = "";
    offerSlices(link.dataset.slice);
    filter();
  });
}
benchmark.addEventListener("input", () => offerSlices());
for (const control of [search, benchmark, slice, outcome]) control.addEventListener("input", filter);
byId("previous").addEventListener("click", () => turnPage(-1));
byId("next").addEventListener("click", () => turnPage(1));
document.addEventListener("keydown", (event) => {
  if (event.key === "/" && event.target !== search && !event.ctrlKey && !event.metaKey) {
    event.preventDefault();
    search.focus();
  }
});

const total = Number(byId("cases").dataset.total);
if (cases.length < total) {
  byId("left-out").hidden = false;
  byId("left-out").textContent =
    `To keep this file small, ${count(total - cases.length)} of ${count(total)} cases are left out: search and filters ` +
    `see only the ${count(cases.length)} that did worst in their benchmarks. results.jsonl has all.`;
}
offer(benchmark, [...new Set(links.map((link) => link.dataset.benchmark))].map((name) => [name, name]));
offer(outcome, Object.entries(OUTCOMES).filter(([name]) => cases.some((item) => item.outcomes.includes(name))).map(([name, { label }]) => [name, label]));
offerSlices();
filter();
byId("case-list").firstChild?.setAttribute("open", "");
