"use strict";
// Shows the cases a page at a time. Their text reaches the page only as text nodes.
// What is shown is kept in the address, as #cases?KEY=VALUE, so links and Back need nothing more.
const PAGE_SIZE = 25;
const OUTCOMES = {
  imperfect: { label: "Below full marks" },
  perfect: { label: "Full marks" },
  regressed: { label: "Regressed" },
  improved: { label: "Improved" },
  changed: { label: "Answer changed" },
  unstable: { label: "Rollouts differ" },
  error: { label: "Errors" },
  disputed: { label: "Judge and people disagree", badge: "warning" },
  failed: { label: "Test failed", badge: "bad" },
  unparsed: { label: "Unparsed", badge: "warning" },
  truncated: { label: "Truncated", badge: "warning" },
};

const byId = (id) => document.getElementById(id);
const { cases, pictures } = JSON.parse(byId("case-data").textContent);
const controls = ["search", "benchmark", "slice", "outcome"].map(byId);
const [search, benchmark, slice, outcome] = controls;
const count = (number) => number.toLocaleString("en");
const collator = new Intl.Collator("en", { numeric: true });
const address = (view) => `#cases?${new URLSearchParams(view)}`;
const currentView = () => Object.fromEntries(new URLSearchParams(location.hash.match(/^#cases\?(.*)/)?.[1]));

function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children.filter(Boolean));
  return node;
}

function block(title, text) {
  return text !== undefined && element("div", "", title && element("h3", "", title), element("pre", "", text));
}

function beside(...blocks) {
  return blocks.some(Boolean) && element("div", "beside", ...blocks);
}

function diffBlock(title, pieces, old) {
  if (!pieces) return false;
  const text = element("pre");
  for (const [kind, part] of pieces) {
    if (kind === "same") text.append(part);
    else if (kind === "fold") text.append(element("span", "fold", part));
    else text.append(element(kind, "", part.replaceAll("\n", kind === "ins" ? "↵\n" : "↵").replaceAll("\t", "→\t")));
  }
  const key = [element("del", "", `only in ${old}`), element("ins", "", "only in this run")];
  return element("div", "diff", element("h3", "", title, ...key), text);
}

function picturesBlock(places) {
  const images = places.filter((place) => place !== null).map((place, index) => {
    const image = new Image();
    const button = element("button", "", image);
    image.alt = `Input picture ${index + 1}`;
    image.addEventListener("load", () => image.classList.toggle("tiny", Math.max(image.naturalWidth, image.naturalHeight) <= 84));
    image.src = `data:image/jpeg;base64,${pictures[place]}`;
    button.title = "Show at full size";
    button.setAttribute("aria-pressed", false);
    button.addEventListener("click", () => button.setAttribute("aria-pressed", button.getAttribute("aria-pressed") !== "true"));
    return button;
  });
  const absent = places.length - images.length;
  const note = absent && element("p", "note", `Pictures left out: ${absent}. See pictures/ in the run folder.`);
  return element("div", "pictures", element("h3", "", "Input (select to enlarge)"), ...images, note);
}

function conversation(turns) {
  const turn = ([role, text]) => element("div", role === "assistant" ? "turn assistant" : "turn", element("b", "", role), element("pre", "", text));
  return element("div", "turns", ...turns.map(turn));
}

function judgement({ name, passed, reason, question, disputed }) {
  return element(
    "div",
    "judgement",
    element("span", passed ? "badge good" : "badge bad", passed ? "yes" : "no"),
    disputed && element("span", "badge warning", `people said ${passed ? "no" : "yes"}`),
    element("b", "", `${name} `),
    element("span", "soft", question),
    element("p", "", reason),
  );
}

function side(title, tone, attempt, sameResponse) {
  const facts = [...attempt.metrics.map((metric) => metric.join(" ")), ...attempt.effort];
  return element(
    "div",
    `side ${tone}`,
    element("h3", "", attempt.reward ? `${title}, reward ${attempt.reward}` : title),
    attempt.reason && element("p", "reason", attempt.reason),
    block("Error", attempt.error),
    attempt.turns ? conversation(attempt.turns) : block("", attempt.response === true ? sameResponse : attempt.response),
    block("Read as", attempt.answer),
    ...(attempt.judgements ?? []).map(judgement),
    block("Context", attempt.context),
    block("What the test printed", attempt.output),
    block("Warning", attempt.warning),
    block("Why the test failed", attempt.failure),
    attempt.reasoning && element("details", "", element("summary", "", "Reasoning"), element("pre", "", attempt.reasoning)),
    facts.length && element("p", "note", facts.join(" · ")),
  );
}

function detail(item, tone) {
  const link = element("a", "permalink", "Link to this case");
  link.href = address({ benchmark: item.benchmark, case: item.id, ...(item.rollout !== undefined && { rollout: item.rollout }) });
  return element(
    "div",
    "detail",
    element("p", "note", item.tags.map((tag) => `${tag} · `).join(""), link),
    beside(item.pictures && picturesBlock(item.pictures), block(item.promptTitle ?? "Prompt", item.prompt || undefined), block("Target", item.target)),
    diffBlock("How the prompt changed", item.promptDiff, "the baseline"),
    beside(
      item.before && side("Baseline", "before", item.before, item.response),
      side("This run", `after ${tone}`, item),
    ),
    beside(diffBlock("From the baseline", item.shift, "its answer"), diffBlock("From the target", item.diff, "the target")),
  );
}

function glimpse(item) {
  if (item.reason) return item.reason.slice(0, 200);
  if (item.promptTitle && !item.error && item.response === undefined) return item.prompt.slice(0, 200);
  const answer = item.exact ? item.target ?? "" : item.answer ?? item.error?.split("\n")[0] ?? item.response ?? "";
  const short = !item.exact && item.target !== undefined && answer.length + item.target.length < 80;
  return short ? `${answer} (target: ${item.target})` : answer.slice(0, 200);
}

function row(item, open) {
  const has = (name) => item.outcomes.includes(name);
  const badges = item.outcomes.filter((name) => OUTCOMES[name].badge);
  const rollout = item.rollout !== undefined && element("span", "soft", ` rollout ${item.rollout}`);
  const tone = has("regressed") ? "bad" : has("improved") ? "good" : "";
  const summary = element(
    "summary",
    "",
    has("error") ? element("span", "reward badge bad", "error") : element("span", "reward", item.reward),
    element("span", "case-id", element("span", "soft", `${item.benchmark} `), item.id, rollout),
    element("span", "glimpse", glimpse(item)),
    ...badges.map((name) => element("span", `badge ${OUTCOMES[name].badge}`, name)),
    tone && element("span", `badge ${tone}`, `${item.change} ${rollout ? "over its rollouts" : "from baseline"}`),
  );
  const node = element("details", "", summary);
  if (open) node.append(detail(item, tone));
  else node.addEventListener("toggle", () => node.append(detail(item, tone)), { once: true });
  node.open = open;
  return node;
}

function searchable(item) {
  const reasons = (item.judgements ?? []).map(({ reason }) => reason);
  const texts = [item.benchmark, item.id, ...item.tags, item.prompt, item.target, item.answer, item.response, item.reasoning, item.error, item.reason, item.output, item.context];
  return (item.searchable ??= [...texts, ...reasons, ...(item.turns ?? []).flat()].join("\n").toLowerCase());
}

function matching(view) {
  const wanted = (view.search ?? "").trim().toLowerCase();
  const words = wanted.split(/\s+/).filter(Boolean);
  const allows = (key, value) => view[key] === undefined || view[key] === String(value);
  const metric = (item) => Number(item.metrics.find(([name]) => name === view.metric)?.[1]);
  const found = cases.filter(
    (item) =>
      allows("benchmark", item.benchmark) &&
      allows("case", item.id) &&
      allows("rollout", item.rollout) &&
      (!view.slice || item.tags.includes(view.slice)) &&
      (!view.outcome || item.outcomes.includes(view.outcome)) &&
      (!view.metric || metric(item) < Number(view.below)) &&
      (view.true === undefined || item.labels?.some(([actual, answer]) => allows("true", actual) && allows("answered", answer))) &&
      words.every((word) => searchable(item).includes(word)),
  );
  if (view.metric) found.sort((a, b) => metric(a) - metric(b));
  // An id such as 7 is also in many texts, so its own case comes first.
  const named = (item) => [item.id, `${item.benchmark} ${item.id}`].some((name) => name.toLowerCase() === wanted);
  return wanted ? found.sort((a, b) => named(b) - named(a)) : found;
}

function offer(select, options, chosen = "") {
  // A link may name a slice whose cases were all left out. It must then match none, and not all.
  if (chosen && !options.some(([value]) => value === chosen)) options.push([chosen, OUTCOMES[chosen]?.label ?? chosen]);
  const all = [["", "All"], ...options];
  // Replacing the options would make the browser forget what is being typed.
  if (String(all) !== select.offered) select.replaceChildren(...all.map(([value, label]) => new Option(label, value)));
  select.offered = String(all);
  select.value = chosen;
}

function show(view) {
  const names = (values) => [...new Set(values)].sort(collator.compare).map((name) => [name, name]);
  const held = cases.filter((item) => !view.benchmark || item.benchmark === view.benchmark);
  const outcomes = Object.entries(OUTCOMES).filter(([name]) => held.some((item) => item.outcomes.includes(name)));
  offer(benchmark, names(cases.map((item) => item.benchmark)), view.benchmark);
  offer(slice, names(held.flatMap((item) => item.tags)), view.slice);
  offer(outcome, outcomes.map(([name, { label }]) => [name, label]), view.outcome);
  if (search.value !== (view.search ?? "")) search.value = view.search ?? "";

  const narrowed = [
    view.case !== undefined && `Example ${view.case}`,
    view.metric && `${view.metric} below ${view.below}, lowest first`,
    view.true !== undefined && `True class ${view.true}`,
    view.answered !== undefined && (view.answered ? `answered as ${view.answered}` : "no answer"),
  ].filter(Boolean);
  byId("narrowed").hidden = !narrowed.length;
  byId("narrowed").firstChild.textContent = `${narrowed.join(", ")}.`;

  const matches = matching(view);
  const page = Math.max(Math.min(parseInt(view.page) || 1, Math.ceil(matches.length / PAGE_SIZE)), 1);
  const first = (page - 1) * PAGE_SIZE;
  const shown = matches.slice(first, first + PAGE_SIZE);
  byId("case-list").replaceChildren(...shown.map((item, place) => row(item, first + place === 0)));
  byId("status").textContent = shown.length ? `${count(first + 1)} to ${count(first + shown.length)} of ${count(matches.length)}` : "No case matches";
  Object.assign(byId("previous"), { disabled: page === 1, value: page - 1 });
  Object.assign(byId("next"), { disabled: first + PAGE_SIZE >= matches.length, value: page + 1 });
}

function follow() {
  show(currentView());
  if (!location.hash.startsWith("#cases?")) return;
  byId("cases").scrollIntoView();
  (byId("case-list").querySelector("summary") ?? byId("cases").querySelector("h2")).focus({ preventScroll: true });
}

function filter({ target }) {
  const { page, case: id, rollout, ...view } = currentView();
  const typing = target === search && search.value && "search" in view;
  if (target === benchmark) for (const key of ["slice", "metric", "below", "true", "answered"]) delete view[key];
  if (target.value) view[target.id] = target.value;
  else delete view[target.id];
  show(view);
  history[typing ? "replaceState" : "pushState"](null, "", address(view));
}

function sortSlices({ currentTarget: button }) {
  const [cell, table, key] = [button.parentElement, button.closest("table"), button.dataset.sort];
  const sign = cell.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  for (const each of table.tHead.querySelectorAll("th")) each.removeAttribute("aria-sort");
  cell.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  const figure = (row) => (Number.isNaN(parseFloat(row.dataset[key])) ? sign * Number.MAX_VALUE : Number(row.dataset[key]));
  const order = (a, b) => sign * (key === "name" ? collator.compare(a.dataset.name, b.dataset.name) : figure(a) - figure(b));
  for (const group of table.querySelectorAll(".slices")) group.prepend(...[...group.querySelectorAll("[data-name]")].sort(order));
}

for (const control of controls) control.addEventListener("input", filter);
for (const button of document.querySelectorAll("[data-sort]")) button.addEventListener("click", sortSlices);
for (const button of [byId("previous"), byId("next")]) {
  button.addEventListener("click", () => (location.hash = address({ ...currentView(), page: button.value })));
}
addEventListener("hashchange", follow);
// A link to the view that is already shown changes no address.
document.addEventListener("click", ({ target }) => target.closest("a")?.href === location.href && follow());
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
    `see only the ${count(cases.length)} that did worst in their benchmarks. \`cutscore show RUN ID\` prints any case.`;
}
follow();
