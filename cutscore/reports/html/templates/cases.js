"use strict";
// Shows the cases a page at a time. Their text reaches the page only as text nodes.
// The filters and the open case are kept in the address, as #SECTION?KEY=VALUE, so links and Back need nothing more.
const PAGE_SIZE = 25;
const OUTCOMES = {
  imperfect: { label: "Below the top reward" },
  perfect: { label: "Top reward" },
  worse: { label: "Worse" },
  better: { label: "Better" },
  changed: { label: "Answer changed" },
  unstable: { label: "Rollouts differ" },
  error: { label: "Errors" },
  disagree: { label: "Judge and people disagree", badge: "warning" },
  lost: { label: "Judge prefers the baseline", badge: "bad" },
  failed: { label: "Test failed", badge: "bad" },
  "no-answer": { label: "No answer found", badge: "warning" },
  truncated: { label: "Truncated", badge: "warning" },
};

const byId = (id) => document.getElementById(id);
const { cases, pictures } = JSON.parse(byId("case-data").textContent);
const controls = ["search", "pair", "benchmark", "slice", "tool", "outcome"].map(byId);
const [search, pair, benchmark, slice, tool, outcome] = controls;
const { unit } = byId("cases").dataset;
const total = Number(byId("cases").dataset.total);
const count = (number) => number.toLocaleString("en");
const collator = new Intl.Collator("en", { numeric: true });
const address = (view, section = "cases") => `#${section}?${new URLSearchParams(view)}`;
const currentView = () => Object.fromEntries(new URLSearchParams(location.hash.match(/\?(.*)/)?.[1]));
const keyOf = (item) => [item.pair, item.benchmark, item.id, item.rollout].filter((part) => part !== undefined).join(":");
const benchmarks = new Set(cases.map((item) => item.benchmark));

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

function diffBlock(title, pieces, old, own) {
  if (!pieces) return false;
  const text = element("pre");
  for (const [kind, part] of pieces) {
    if (kind === "same") text.append(part);
    else text.append(kind === "del" || kind === "ins" ? element(kind, "", part) : element("span", kind, part));
  }
  const spaced = pieces.some(([kind]) => kind === "space") && element("span", "space", "other white space");
  const key = element("p", "diff-key", element("del", "", `only in ${old}`), element("ins", "", `only in ${own}`), spaced);
  return element("div", "diff", element("h3", "", title), key, text);
}

function picture({ place, file }, index) {
  const image = new Image();
  const button = element("button", "", image);
  const held = place !== undefined && `data:image/jpeg;base64,${pictures[place]}`;
  const missing = () => element("p", "note", "A picture is left out. It was in the run's pictures/ folder.");
  if (!held && !file) return missing();
  image.alt = `Input picture ${index + 1}`;
  image.addEventListener("load", () => image.classList.toggle("tiny", Math.max(image.naturalWidth, image.naturalHeight) <= 84));
  // The better copy is there only while the page is in its run's folder.
  image.addEventListener("error", () => (held ? (image.src = held) : button.replaceWith(missing())), { once: true });
  image.src = file ?? held;
  button.setAttribute("aria-pressed", false);
  button.addEventListener("click", () => button.setAttribute("aria-pressed", button.getAttribute("aria-pressed") !== "true"));
  return button;
}

function conversation(turns) {
  const turn = ([kind, title, text]) => element("div", `turn ${kind}`, element("b", "", title), element("pre", "", text));
  return element("div", "turns", ...turns.map(turn));
}

function judgement({ name, verdict, tone, reason, question, people }) {
  return element(
    "div",
    "judgement",
    element("span", `badge ${tone}`, `judge: ${verdict}`),
    people && element("span", "badge warning", `people: ${people}`),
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
    attempt.reason && element("p", attempt.reason.includes("\n") ? "reason verbatim" : "reason", attempt.reason),
    attempt.passed && element("p", "reason", "The test passed."),
    attempt.repeats && element("p", "reason warning", attempt.repeats),
    block("Error", attempt.error),
    attempt.turns ? conversation(attempt.turns) : block("", attempt.response === true ? sameResponse : attempt.response),
    block("Read as", attempt.answer),
    ...(attempt.judgements ?? []).map(judgement),
    attempt.calls && element("div", "", element("h3", "", "The app's calls"), conversation(attempt.calls)),
    block("Context", attempt.context),
    block("What the test printed", attempt.output),
    block("Warning", attempt.warning),
    block("Why the test failed", attempt.failure),
    attempt.reasoning && element("details", "", element("summary", "", "Reasoning"), element("pre", "", attempt.reasoning)),
    facts.length && element("p", "note", facts.join(" · ")),
  );
}

function detail(item, tone) {
  const link = element("a", "permalink", `Link to this ${unit}`);
  const { page, ...view } = currentView();
  link.href = address({ ...view, open: keyOf(item) });
  const [before, own] = item.sides ?? ["the baseline", "this run"];
  const [beforeTitle, ownTitle] = item.sides ?? ["Baseline", "This run"];
  const input = item.pictures && element("div", "pictures", element("h3", "", "Input (select to enlarge)"), ...item.pictures.map(picture));
  const fromTarget = diffBlock("Against the target", item.diff, "the target", own);
  const asked = [block(item.promptTitle ?? "Prompt", item.prompt || undefined), block("Target", item.target)];
  // A mistake in reading a picture is checked by looking from one to the other.
  const checked = input && fromTarget;
  return element(
    "div",
    "detail",
    element("p", "note", item.tags.map((tag) => `${tag} · `).join(""), link),
    checked && element("div", "beside checked", input, fromTarget),
    beside(!checked && input, ...asked),
    diffBlock("How the prompt changed", item.promptDiff, before, own),
    beside(item.before && side(beforeTitle, "before", item.before, item.response), side(ownTitle, `after ${tone}`, item)),
    beside(diffBlock(`Against ${before}`, item.shift, before, own), !checked && fromTarget),
  );
}

function glimpse(item) {
  if (item.reason) return item.reason.trim().split("\n")[0].slice(0, 200);
  if (item.promptTitle && !item.error && item.response === undefined) return item.prompt.slice(0, 200);
  const answer = item.exact ? item.target ?? "" : item.answer ?? item.error?.split("\n")[0] ?? item.response ?? "";
  const short = !item.exact && item.target !== undefined && answer.length + item.target.length < 80;
  return short ? `${answer} (target: ${item.target})` : answer.slice(0, 200);
}

function row(item, open) {
  const has = (name) => item.outcomes.includes(name);
  const badges = item.outcomes.filter((name) => OUTCOMES[name].badge);
  const rollout = item.rollout !== undefined && element("span", "soft", ` rollout ${item.rollout}`);
  const tone = has("worse") ? "bad" : has("better") ? "good" : "";
  const summary = element(
    "summary",
    "",
    has("error") ? element("span", "reward badge bad", "error") : element("span", "reward", item.reward),
    element("span", "case-id", element("span", "soft", `${item.benchmark} `), item.id, rollout),
    element("span", "glimpse", glimpse(item)),
    ...badges.map((name) => element("span", `badge ${OUTCOMES[name].badge}`, OUTCOMES[name].label.toLowerCase())),
    item.repeats && element("span", "badge warning", "repeats itself"),
    tone && element("span", `badge ${tone}`, `${has("worse") ? "worse" : "better"}: ${item.change}${rollout ? " over its rollouts" : ""}`),
    item.pair && !pair.value && element("span", "note whose", item.pair),
  );
  const node = element("details", "", summary);
  const fill = () => node.children.length > 1 || node.append(detail(item, tone));
  if (open) fill();
  node.open = open;
  node.dataset.key = keyOf(item);
  // The click comes before the row opens or closes. Unlike a toggle, it is never our own doing.
  summary.addEventListener("click", () => {
    const { open: before, ...view } = currentView();
    fill();
    if (!node.open) history.replaceState(null, "", address({ ...view, open: keyOf(item) }));
    else if (before === keyOf(item)) history.replaceState(null, "", address(view));
  });
  node.addEventListener("toggle", () => node.open && fill());
  return node;
}

function searchable(item) {
  const reasons = (item.judgements ?? []).map(({ reason }) => reason);
  const before = item.before?.response === true ? "" : item.before?.response;
  const texts = [item.benchmark, item.id, ...item.tags, item.prompt, item.target, item.answer, item.response, item.reasoning, item.error, item.reason, item.output, item.context, before];
  return (item.searchable ??= [...texts, ...reasons, ...(item.turns ?? []).flat(), ...(item.calls ?? []).flat()].join("\n").toLowerCase());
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
      allows("pair", item.pair) &&
      (!view.tool || item.tools?.includes(view.tool)) &&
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
  select.parentElement.hidden = select === benchmark ? benchmarks.size < 2 && [...benchmarks, ""].includes(chosen) : !options.length;
}

function show(view) {
  const names = (values) => [...new Set(values)].sort(collator.compare).map((name) => [name, name]);
  const held = cases.filter((item) => !view.benchmark || item.benchmark === view.benchmark);
  const outcomes = Object.entries(OUTCOMES).filter(([name]) => held.some((item) => item.outcomes.includes(name)));
  offer(pair, names(held.flatMap((item) => item.pair ?? [])), view.pair);
  offer(benchmark, names(benchmarks), view.benchmark);
  offer(tool, names(held.flatMap((item) => item.tools ?? [])), view.tool);
  offer(slice, names(held.flatMap((item) => item.tags)), view.slice);
  offer(outcome, outcomes.map(([name, { label }]) => [name, label]), view.outcome);
  if (search.value !== (view.search ?? "")) search.value = view.search ?? "";

  const narrowed = [
    view.pair, // its two names are often too long for the filter's box
    view.case !== undefined && `Example ${view.case}`,
    view.metric && `${view.metric} below ${view.below}, lowest first`,
    view.true !== undefined && `True class ${view.true}`,
    view.answered !== undefined && (view.answered ? `answered as ${view.answered}` : "no answer found"),
  ].filter(Boolean);
  byId("narrowed").hidden = !narrowed.length;
  byId("narrowed").firstChild.textContent = `${narrowed.join(", ")}.`;

  const matches = matching(view);
  const hidden = view.search?.trim() ? matching({ search: view.search }).length - matches.length : 0;
  const notice = byId("hidden-matches");
  notice.hidden = !hidden;
  notice.firstChild.textContent = `The filters hide ${count(hidden)} ${hidden === 1 ? "match" : "matches"}.`;
  notice.lastChild.href = address({ search: view.search });

  const opened = matches.findIndex((item) => keyOf(item) === view.open);
  const asked = opened < 0 ? parseInt(view.page) || 1 : Math.floor(opened / PAGE_SIZE) + 1;
  const page = Math.max(Math.min(asked, Math.ceil(matches.length / PAGE_SIZE)), 1);
  const first = (page - 1) * PAGE_SIZE;
  const shown = matches.slice(first, first + PAGE_SIZE);
  byId("case-list").replaceChildren(...shown.map((item, place) => row(item, first + place === Math.max(opened, 0))));
  const unfiltered = matching({ benchmark: view.benchmark, pair: view.pair });
  const none = (cases.length === total && !unfiltered.length && byId("cases").dataset.none) || `No ${unit} matches`;
  byId("status").textContent = shown.length ? `${count(first + 1)} to ${count(first + shown.length)} of ${count(matches.length)}` : none;
  Object.assign(byId("previous"), { disabled: page === 1, value: page - 1 });
  Object.assign(byId("next"), { disabled: first + PAGE_SIZE >= matches.length, value: page + 1 });
}

function follow() {
  const view = currentView();
  show(view);
  const section = location.hash.match(/^#([^?]+)\?/)?.[1];
  if (section !== "cases") return byId(section)?.scrollIntoView();
  const rows = [...byId("case-list").children];
  const opened = rows.find((row) => row.dataset.key === view.open);
  (opened ?? byId("cases")).scrollIntoView();
  ((opened ?? rows[0])?.firstChild ?? byId("cases").querySelector("h2")).focus({ preventScroll: true });
}

function filter({ target }) {
  const { page, case: id, open, ...view } = currentView();
  const typing = target === search && search.value && "search" in view;
  if (target === benchmark) for (const key of ["pair", "slice", "tool", "metric", "below", "true", "answered"]) delete view[key];
  if (target.value) view[target.id] = target.value;
  else delete view[target.id];
  history[typing ? "replaceState" : "pushState"](null, "", address(view));
  show(view);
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
  button.addEventListener("click", () => {
    const { open, ...view } = currentView();
    location.hash = address({ ...view, page: button.value });
  });
}
addEventListener("hashchange", follow);
document.addEventListener("click", ({ target }) => {
  const link = target.closest("a");
  if (!link) return;
  // A link to a section takes the view along.
  if (!link.getAttribute("href").includes("?")) link.dataset.section = link.getAttribute("href").slice(1);
  if (link.dataset.section) link.href = address(currentView(), link.dataset.section);
  // A link to the view that is already shown changes no address.
  if (link.href === location.href) follow();
});
document.addEventListener("keydown", (event) => {
  if (event.key === "/" && event.target !== search && !event.ctrlKey && !event.metaKey) {
    event.preventDefault();
    search.focus();
  }
});

if (cases.length < total) {
  byId("left-out").hidden = false;
  byId("left-out").textContent =
    `To keep this file small, ${count(total - cases.length)} of ${count(total)} ${unit}s are left out: search and filters ` +
    `see only the ${count(cases.length)} that did worst. \`cutscore show RUN ID\` prints any example.`;
}
follow();
