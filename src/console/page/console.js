// Keeps the page current, and acts on its controls.

import * as api from "./api.js";
import { chart } from "./charts.js";
import { html, show } from "./elements.js";
import { briefCount, count, duration } from "./figures.js";
import * as lists from "./lists.js";
import { picture } from "./picture.js";

const REFRESH_MS = 1000;
const LISTS_EVERY = 3;
const CHARTS = {
  rate: { member: 1, least: 4, spell: count, spellAxis: briefCount, label: "Rows a second" },
  lag: { member: 2, least: 40, spell: duration, spellAxis: duration, label: "Lag" },
};

const byId = (id) => document.getElementById(id);
const state = {
  pipeline: null,
  history: null,
  tables: [],
  versions: [],
  schemaRevision: null,
  messages: [],
  fault: null, // why the last refresh failed
  failedAction: null,
  pending: new Set(), // the groups that are being started or stopped
  pointer: null,
  afterLogin: null,
  hasAskedToRead: false,
};

function drawCharts() {
  if (!state.history) return;
  for (const [id, options] of Object.entries(CHARTS)) {
    const view = { width: byId(id).clientWidth, seconds: Number(byId("span").value), pointer: state.pointer };
    show(byId(id), chart(state.history, { ...view, ...options }));
  }
}

function drawLists() {
  const counters = ["replicat", "extract"].flatMap((kind) => state.tables.filter(({ type }) => type === kind));
  const filter = byId("filter").value;
  show(byId("counted"), counters.map(({ name }) => html("option", { value: name }, `Counts of ${name}`)));
  show(byId("tables"), lists.tables(state.tables, byId("counted").value, filter));
  show(byId("schema"), lists.schema(state.versions, filter));
  show(byId("messages"), lists.messages(state.messages));
}

function drawPipeline() {
  const { pipeline, fault } = state;
  const [tone, verdict] = fault ? ["wary", "No contact"] : pipeline.healthy ? ["good", "Healthy"] : ["bad", "Not healthy"];
  const problems = fault ? [fault] : [...pipeline.problems, ...pipeline.trails.map(({ warning }) => warning)];
  document.title = `${verdict} – Tailrace`;
  document.body.classList.toggle("stale", fault !== null);
  show(byId("verdict"), html(`span.pill.${tone}`, verdict));
  show(byId("token"), api.hasToken() ? "Forget token" : "Enter token");
  show(byId("problems"), [state.failedAction, ...problems].filter(Boolean).map(lists.problem));
  if (!pipeline) return;
  show(byId("version"), pipeline.version);
  show(byId("picture"), picture(pipeline, state.pending));
}

async function fetchLists() {
  const revision = state.pipeline.groups.map((group) => group.schema_revision).join();
  state.tables = (await api.get("tables")).groups;
  state.messages = (await api.get("messages")).messages;
  if (revision !== state.schemaRevision) state.versions = (await api.get("schema")).versions;
  state.schemaRevision = revision;
}

async function refresh(withLists) {
  try {
    state.pipeline = await api.get("pipeline");
    state.history = await api.get(`history?seconds=${byId("span").value}`);
    if (withLists) await fetchLists();
    state.fault = null;
  } catch (error) {
    state.fault = error;
    if ([401, 403].includes(error.status) && !state.hasAskedToRead) askForToken(null);
    state.hasAskedToRead ||= byId("login").open;
  }
  drawPipeline();
  drawCharts();
  if (withLists) drawLists();
}

function askForToken(afterLogin) {
  state.afterLogin = afterLogin;
  show(byId("refusal"));
  byId("login").showModal();
}

async function logIn(event) {
  event.preventDefault();
  api.keepToken(byId("secret").value.trim());
  byId("secret").value = "";
  await refresh(true);
  if (state.fault || (state.afterLogin && !state.pipeline.may_control)) {
    api.forgetToken();
    show(byId("refusal"), state.fault?.message ?? "That token may not start or stop groups.");
    return;
  }
  byId("login").close();
  state.afterLogin?.();
}

async function act(action, group) {
  if (!state.pipeline.may_control) {
    askForToken(() => act(action, group));
    return;
  }
  if (action === "stop" && !confirm(`Stop ${group}? Nothing passes it until it is started again.`)) return;
  state.failedAction = null;
  state.pending.add(group);
  drawPipeline();
  await api.post(`${action}?group=${encodeURIComponent(group)}`).catch((error) => (state.failedAction = error));
  state.pending.delete(group);
  await refresh(true);
}

function toggleToken() {
  if (!api.hasToken()) {
    askForToken(null);
    return;
  }
  api.forgetToken();
  refresh(false);
}

function point(pointer) {
  state.pointer = pointer;
  drawCharts();
}

byId("picture").addEventListener("click", ({ target }) => {
  if (target.dataset.action) act(target.dataset.action, target.dataset.name);
});
for (const id of Object.keys(CHARTS)) {
  byId(id).addEventListener("pointermove", ({ clientX }) => point(clientX - byId(id).getBoundingClientRect().left));
  byId(id).addEventListener("pointerleave", () => point(null));
}
byId("login").addEventListener("submit", logIn);
byId("cancel").addEventListener("click", () => byId("login").close());
byId("token").addEventListener("click", toggleToken);
byId("span").addEventListener("change", () => refresh(false));
byId("counted").addEventListener("change", drawLists);
byId("filter").addEventListener("input", drawLists);
addEventListener("resize", drawCharts);

for (let turn = 0; ; turn++) {
  await refresh(turn % LISTS_EVERY === 0 && !document.hidden);
  await new Promise((resume) => setTimeout(resume, REFRESH_MS));
}
