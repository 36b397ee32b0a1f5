"use strict";
// Shows the examples a page at a time. Their text reaches the page only as text nodes.
// The filters and the open examples are kept in the address, as #SECTION?KEY=VALUE, so links and Back need nothing more.
const PAGE_SIZE = 25;
const THUMBNAIL = 320;
const LONG_RESULT = 600;
const OUTCOMES = {
  broken: { label: "Broken", badge: "bad" },
  unconfirmed: { label: "Unconfirmed", badge: "bad" },
  flaky: { label: "Flaky", badge: "warning" },
  fixed: { label: "Fixed", badge: "good" },
  imperfect: { label: "Below the top reward" },
  perfect: { label: "Top reward" },
  worse: { label: "Worse" },
  better: { label: "Better" },
  changed: { label: "Answer changed" },
  unstable: { label: "Rollouts differ" },
  error: { label: "Raised an error", badge: "bad" },
  disagree: { label: "Judge and people disagree", badge: "warning" },
  lost: { label: "Judge prefers the baseline", badge: "bad" },
  tied: { label: "Judge calls a tie", badge: "plain" },
  won: { label: "Judge prefers this run", badge: "good" },
  failed: { label: "Test failed", badge: "bad" },
  "no-answer": { label: "No answer found", badge: "warning" },
  truncated: { label: "Truncated", badge: "warning" },
};

const byId = (id) => document.getElementById(id);
const { cases, pictures } = JSON.parse(byId("case-data").textContent);
const controls = ["search", "pair", "benchmark", "slice", "tool", "outcome"].map(byId);
const [search, pair, benchmark, slice, tool, outcome] = controls;
const total = Number(byId("cases").dataset.total);
const count = (number) => number.toLocaleString("en");
const collator = new Intl.Collator("en", { numeric: true });
const pairsOf = ({ open = [], ...view }) => [...Object.entries(view), ...open.map((key) => ["open", key])];
const address = (view, section = "cases") => `#${section}?${new URLSearchParams(pairsOf(view))}`;
const keyOf = (item) => [item.pair, item.benchmark, item.id].filter((part) => part !== undefined).join(":");
const turnsOf = (attempt) => [...(attempt.turns ?? []), ...(attempt.calls ?? [])];
const toolsOf = (item) => item.tries.flatMap((attempt) => attempt.tools ?? []);
const benchmarks = new Set(cases.map((item) => item.benchmark));

function currentView() {
  const given = new URLSearchParams(location.hash.match(/\?(.*)/)?.[1]);
  return { ...Object.fromEntries(given), open: given.getAll("open") };
}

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

function picture({ place, file, link }, index) {
  const image = new Image();
  const button = element("button", "", image);
  const caption = element("figcaption", "note");
  const held = place !== undefined && `data:image/jpeg;base64,${pictures[place]}`;
  const missing = () => element("p", "note", `A picture is left out. It was ${file ?? "in pictures/"} in the run's folder.`);
  if (!held && !link) return missing();
  const figure = element("figure", "", button, caption);
  image.alt = `Input picture ${index + 1}`;
  image.addEventListener("load", () => {
    const side = Math.max(image.naturalWidth, image.naturalHeight);
    image.classList.toggle("tiny", side <= 84);
    if (side > THUMBNAIL) return caption.append("Select to enlarge.");
    button.replaceWith(image);
    if (held && file) caption.append(`A thumbnail. The large copy is ${file} in the run's folder.`);
    else if (side === THUMBNAIL) caption.append("Only a thumbnail was kept. A run with --eval-only for this example keeps a large copy.");
  }, { once: true });
  // The better copy is there only while the page is in its run's folder.
  image.addEventListener("error", () => (held ? (image.src = held) : figure.replaceWith(missing())), { once: true });
  image.src = link ? file : held;
  button.setAttribute("aria-pressed", false);
  button.addEventListener("click", () => button.setAttribute("aria-pressed", button.getAttribute("aria-pressed") !== "true"));
  return figure;
}

function turn([kind, title, text]) {
  const [name, body] = [element("b", "", title), text && element("pre", "", text)];
  const isLong = ["result", "error"].includes(kind) && (text.length > LONG_RESULT || text.split("\n").length > 12);
  if (!isLong) return element("div", `turn ${kind}${title === `call to ${tool.value}` ? " chosen" : ""}`, name, body);
  const start = element("span", "note", ` ${count(text.length)} characters: ${text.slice(0, 80)}…`);
  return element("details", `turn ${kind}`, element("summary", "", name, start), body);
}

function conversation(turns) {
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

// One run's tries. Those that differ only in what they took are shown once.
function side(title, tone, score, tries, sameResponse) {
  const alike = new Map();
  for (const attempt of tries) {
    const { rollout, effort, rechecks, more, calls, ...said } = attempt;
    const key = JSON.stringify([said, calls?.map(([, name, text]) => (/^call \d/.test(name) ? name.replace(/[\d.,]+ s\b/, "") : text))]);
    alike.set(key, [...(alike.get(key) ?? []), attempt]);
  }
  const rechecks = tries.flatMap((attempt) => attempt.rechecks ?? []);
  return element(
    "div",
    `side ${tone}`,
    element("h3", "", score === "error" ? title : `${title}, ${score.includes(" of ") ? "passed" : "reward"} ${score}`),
    ...[...alike.values()].map((same) => attempts(same, sameResponse)),
    rechecks.length && element("p", "note", `Rechecks: ${[...new Set(rechecks)].map((ending) => `${rechecks.filter((each) => each === ending).length} ${ending}`).join(", ")}.`),
    tries.at(-1).more && element("p", "note", `Left out: ${tries.at(-1).more} more. \`cutscore show RUN ID\` prints all.`),
  );
}

function attempts(same, sameResponse) {
  const [attempt] = same;
  const facts = [...attempt.metrics.map((metric) => metric.join(" ")), ...attempt.effort];
  const which = `${same.length > 1 ? "Rollouts" : "Rollout"} ${same.map(({ rollout }) => rollout).join(", ")}`;
  return element(
    "div",
    "try",
    attempt.rollout !== undefined && element("h4", "", attempt.reward ? `${which}: reward ${attempt.reward}` : which),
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
  const link = element("a", "permalink", "Link to this example");
  const { page, ...view } = currentView();
  link.href = address({ ...view, open: [keyOf(item)] });
  const [before, own] = item.sides ?? ["the baseline", "this run"];
  const [beforeTitle, ownTitle] = item.sides ?? ["Baseline", "This run"];
  const input = item.pictures && element("div", "pictures", element("h3", "", "Input"), ...item.pictures.map(picture));
  const worst = item.tries.length > 1 ? `Rollout ${item.tries[0].rollout} against` : "Against";
  const [score, was] = item.scores;
  const fromTarget = diffBlock(`${worst} the target`, item.diff, "the target", own);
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
    beside(item.before && side(beforeTitle, "before", was, item.before, item.tries[0].response), side(ownTitle, `after ${tone}`, score, item.tries)),
    beside(diffBlock(`${worst} ${before}`, item.shift, before, own), !checked && fromTarget),
  );
}

function glimpse(item) {
  const [{ reason, error, exact, answer, response }] = item.tries;
  if (reason || error) return (reason || error).trim().split("\n")[0].slice(0, 200);
  const [, title, text] = turnsOf(item.tries[0]).at(-1) ?? [];
  const said = exact ? item.target : answer || response || (title && `${title}: ${text}`);
  if (!said) return item.promptTitle ? item.prompt.slice(0, 200) : "";
  const short = !exact && item.target !== undefined && said.length + item.target.length < 80;
  return short ? `${said} (target: ${item.target})` : said.slice(0, 200);
}

function row(item, open) {
  const tone = item.outcomes.includes("worse") ? "bad" : item.outcomes.includes("better") ? "good" : "";
  const badges = item.outcomes.filter((name) => OUTCOMES[name].badge);
  const [score, was] = item.scores;
  const summary = element(
    "summary",
    "",
    element("span", `reward ${tone}`, score, was && element("span", "soft", `, was ${was}`)),
    element("span", "case-id", item.benchmark !== item.id && element("span", "soft", `${item.benchmark} `), item.id),
    element("span", "glimpse", glimpse(item)),
    ...badges.map((name) => element("span", `badge ${OUTCOMES[name].badge}`, OUTCOMES[name].label.toLowerCase())),
    item.tries.some((attempt) => attempt.repeats) && element("span", "badge warning", "repeats itself"),
    item.pair && !pair.value && element("span", "note whose", item.pair),
  );
  const node = element("details", "", summary);
  const fill = () => node.children.length > 1 || node.append(detail(item, tone));
  if (open) fill();
  node.open = open;
  node.dataset.key = keyOf(item);
  // The click comes before the row opens or closes. Unlike a toggle, it is never our own doing.
  summary.addEventListener("click", () => {
    const view = currentView();
    const others = view.open.filter((key) => key !== keyOf(item));
    fill();
    history.replaceState(null, "", address({ ...view, open: node.open ? others : [...others, keyOf(item)] }));
    if (!node.open) requestAnimationFrame(() => showCall(node));
  });
  node.addEventListener("toggle", () => node.open && fill());
  return node;
}

function showCall(within) {
  within.querySelector(".after .chosen")?.scrollIntoView({ block: "nearest" });
}

function searchable(item) {
  const said = (each) => [each.answer, each.response, each.reasoning, each.error, each.reason, each.output, each.context];
  const own = (each) => [...said(each), ...(each.judgements ?? []).map(({ reason }) => reason), ...turnsOf(each).flat()];
  const before = (item.before ?? []).map(({ response }) => (response === true ? "" : response));
  item.searchable ??= [item.benchmark, item.id, ...item.tags, item.prompt, item.target, ...item.tries.flatMap(own), ...before].join("\n").toLowerCase();
  return item.searchable;
}

function matching(view) {
  const wanted = (view.search ?? "").trim().toLowerCase();
  const words = wanted.split(/\s+/).filter(Boolean);
  const allows = (key, value) => view[key] === undefined || view[key] === String(value);
  const metric = (item) => Math.min(...item.tries.flatMap(({ metrics }) => metrics.filter(([name]) => name === view.metric).map(([, value]) => value)));
  const found = cases.filter(
    (item) =>
      allows("benchmark", item.benchmark) &&
      allows("case", item.id) &&
      allows("pair", item.pair) &&
      (!view.tool || toolsOf(item).includes(view.tool)) &&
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
  offer(tool, names(held.flatMap(toolsOf)), view.tool);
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

  const { open = [] } = view;
  const opened = matches.findIndex((item) => open.includes(keyOf(item)));
  const missing = open.filter((key) => !matches.some((item) => keyOf(item) === key));
  Object.assign(byId("missing"), { hidden: !missing.length, textContent: `The link names ${missing.join(", ")}, which this list does not have.` });
  const asked = opened < 0 ? parseInt(view.page) || 1 : Math.floor(opened / PAGE_SIZE) + 1;
  const page = Math.max(Math.min(asked, Math.ceil(matches.length / PAGE_SIZE)), 1);
  const first = (page - 1) * PAGE_SIZE;
  const shown = matches.slice(first, first + PAGE_SIZE);
  byId("case-list").replaceChildren(...shown.map((item, place) => row(item, open.length ? open.includes(keyOf(item)) : first + place === 0)));
  const unfiltered = matching({ benchmark: view.benchmark, pair: view.pair });
  const none = (cases.length === total && !unfiltered.length && byId("cases").dataset.none) || "No example matches";
  byId("status").textContent = shown.length ? `${count(first + 1)} to ${count(first + shown.length)} of ${count(matches.length)}` : none;
  Object.assign(byId("previous"), { disabled: page === 1, value: page - 1 });
  Object.assign(byId("next"), { disabled: first + PAGE_SIZE >= matches.length, value: page + 1 });
}

function follow() {
  const view = currentView();
  show(view);
  const section = location.hash.match(/^#([^?]+)\?/)?.[1];
  if (!byId(section)) return;
  const rows = section === "cases" && byId("missing").hidden ? [...byId("case-list").children] : [];
  const opened = rows.find((row) => view.open.includes(row.dataset.key));
  (opened ?? byId(section)).scrollIntoView();
  const start = (opened ?? rows[0])?.firstChild ?? byId(section).querySelector("h1, h2, h3, summary");
  if (start.tagName !== "SUMMARY") start.tabIndex = -1;
  start.focus({ preventScroll: true });
  if (section === "cases") showCall(byId("case-list"));
}

function filter({ target }) {
  const { page, case: id, open, ...view } = currentView();
  const typing = target === search && search.value && "search" in view;
  if (target === benchmark) for (const key of ["pair", "slice", "tool", "metric", "below", "true", "answered"]) delete view[key];
  if (target.value) view[target.id] = target.value;
  else delete view[target.id];
  history[typing ? "replaceState" : "pushState"](null, "", address(view));
  show(view);
  if (target === tool) showCall(byId("case-list"));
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
    `To keep this file small, ${count(total - cases.length)} of ${count(total)} examples are left out: search and filters ` +
    `see only the ${count(cases.length)} that did worst. \`cutscore show RUN ID\` prints any example.`;
}
follow();
