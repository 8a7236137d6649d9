// The tables, the schema history and the messages.

import { html } from "./elements.js";
import { count, moment } from "./figures.js";

const MOST_ROWS = 200;
const STAGES = ["reading", "catching up", "waiting", "done"];
const TALLIES = ["Inserts", "Updates", "Deletes", "Discards"];

const matches = (name, filter) => name.toLowerCase().includes(filter.toLowerCase());

function firstOf(items, spell, none) {
  if (items.length === 0) return html("p.faint", none);
  const more = items.length - MOST_ROWS;
  return [spell(items.slice(0, MOST_ROWS)), more > 0 && html("p.faint", `${count(more)} more are not shown.`)];
}

function loadCells(load) {
  if (!load) return [html("td"), html("td"), html("td")];
  const isRead = ["done", "catching up"].includes(load.stage);
  const rows = isRead ? count(load.rows) : `${count(load.rows)} of about ${count(load.expected_rows)}`;
  const part = isRead ? 1 : load.rows / Math.max(load.expected_rows, 1);
  return [
    html("td.bar", html(`progress${load.stage === "done" ? ".done" : ""}`, { value: part, "aria-label": "Load" })),
    html("td", load.stage === "reading" ? `reading, ${Math.floor(part * 100)}%` : load.stage),
    html("td.number", !(isRead && load.rows === 0) && rows),
  ];
}

function tableRow({ name, load, counts }) {
  const sum = (tally) => counts.reduce((total, each) => total + each[tally.toLowerCase()], 0);
  const cell = (total) => html(`td.number${total === 0 ? ".faint" : ""}`, count(total));
  return html("tr", html("th", { scope: "row" }, name), loadCells(load), TALLIES.map(sum).map(cell));
}

// Loads that are under way come first.
export function tables(groups, counted, filter) {
  const rows = new Map();
  const rowOf = (name) => rows.get(name) ?? rows.set(name, { name, counts: [] }).get(name);
  const rank = ({ load }) => STAGES.indexOf(load?.stage ?? "done");
  for (const load of groups.flatMap(({ loads }) => loads)) {
    const row = rowOf(load.table);
    if (rank({ load }) <= rank(row)) row.load = load;
  }
  for (const counts of groups.find(({ name }) => name === counted)?.tables ?? []) {
    rowOf(counts.source).counts.push(counts);
  }
  const shown = [...rows.values()].filter(({ name }) => matches(name, filter));
  shown.sort((a, b) => rank(a) - rank(b) || a.name.localeCompare(b.name));
  const numbers = ["Rows read", ...TALLIES].map((name) => html("th.number", name));
  const head = html("thead", html("tr", html("th", "Table"), html("th", { colspan: 2 }, "Load"), numbers));
  return firstOf(shown, (some) => html("table", head, html("tbody", some.map(tableRow))), "No tables.");
}

function version({ table, time, position, event, loaded, changes, columns }) {
  const column = ({ name, type, not_null, key }) =>
    html("li", name, " ", html("span.faint", type, not_null && " NOT NULL", key && ", key"));
  return html(
    "details.entry",
    html(
      "summary",
      html("div.head", html("b", table), html("span.faint", event, loaded && ", with a load"), html("time", { title: time }, moment(time))),
      changes.map((change) => html("div.change", change)),
    ),
    position && html("div.faint", `At position ${position}`),
    html("ul", columns.map(column)),
  );
}

export function schema(versions, filter) {
  return firstOf(versions.filter(({ table }) => matches(table, filter)), (some) => some.map(version), "No definitions.");
}

function explanation({ message, hint }) {
  return [html("div.text", message), hint && html("div.hint", hint)];
}

export function problem(error) {
  return html("div.problem", html("b", error.code), html("div", explanation(error)));
}

export function messages(all) {
  const entry = (message) =>
    html(
      "div.entry",
      html(
        "div.head",
        html(`span.pill.${message.severity === "ERROR" ? "bad" : "wary"}`, message.code),
        html("b", message.group),
        message.count > 1 && html("span.faint", `${count(message.count)} times`),
        html("time", { title: message.time }, moment(message.time)),
      ),
      explanation(message),
    );
  return firstOf(all, (some) => some.map(entry), "None.");
}
