// The pipeline as a tree, from each source to its targets.

import { html } from "./elements.js";
import { bytes, count, duration } from "./figures.js";

const KINDS = { extract: "Extract", replicat: "Replicat", distpath: "Path" };
const AT_EASE = ["idle", "busy", "loading", "indexing", "running"];

function toneOf(group) {
  if (group.activity === "standby" || group.state === "stopped") return "calm";
  if (group.problem) return "bad";
  return AT_EASE.includes(group.activity) ? "good" : "wary";
}

function facts(...pairs) {
  const known = pairs.filter(([, value]) => value != null && value !== false);
  return html("dl", known.map(([name, value]) => [html("dt", name), html("dd", { title: value }, value)]));
}

const unless = (value, spell) => (value == null ? null : spell(value));

function place(trail) {
  return trail?.incarnation ? `${trail.sequence} : ${count(trail.offset)}` : null;
}

function control(group, pending) {
  if (group.remote) return html("span.faint", "on another host");
  const action = ["stopped", "abended"].includes(group.state) ? "start" : "stop";
  const attributes = { type: "button", "data-action": action, "data-name": group.name, disabled: pending.has(group.name) };
  return html("button", attributes, action === "start" ? "Start" : "Stop");
}

function groupCard(group, pending) {
  const tone = toneOf(group);
  return html(
    `div.card.group.${tone}`,
    { "data-group": group.name },
    html("div.head", html("span.kind", KINDS[group.type]), html(`span.pill.${tone}`, group.activity)),
    html("div.head", html("h3", group.name), control(group, pending)),
    facts(
      ["Position", group.source_position ?? (group.type === "distpath" ? null : "none yet")],
      ["File : offset", place(group.trail)],
      ["Lag", unless(group.behind_ms, duration) ?? "unknown"],
      ["Rows a second", unless(group.rows_per_second, count)],
      ["Backlog", unless(group.trail_backlog_bytes, bytes)],
      ["Tables loaded", unless(group.load, (load) => `${load.finished_tables} of ${load.tables}`)],
    ),
  );
}

// Of a URL, the engine and the last part say most.
function databaseCard(kind, url, ...pairs) {
  const [, engine, server, name] = url?.match(/^([\w+-]+):(?:\/\/(?:[^/]*@)?([^/]*))?(?:.*\/)?(.*)$/) ?? [];
  return html(
    "div.card.store",
    { title: url },
    html("span.kind", kind),
    html("h3", name || server || url || "unknown"),
    engine && html("div.faint", engine),
    name && server && html("div.faint", server),
    facts(...pairs),
  );
}

function trailCard(trail) {
  return html(
    `div.card.store${trail.warning ? ".wary" : ""}`,
    { title: trail.path },
    html("span.kind", "Trail"),
    html("h3", trail.path.split("/").pop()),
    facts(["Size", bytes(trail.bytes)], ["Free", unless(trail.free_bytes, bytes)]),
  );
}

// The line that leads to a card shows whether rows are moving along it.
function branch(card, group, ...children) {
  const moves = group && ["busy", "loading"].includes(group.activity);
  const line = group?.problem ? ".broken" : moves ? ".moving" : "";
  return html(`div.branch${line}`, card, children.flat().length > 0 && html("div.children", children));
}

export function picture({ groups, trails }, pending) {
  const senderOf = (group) => groups.find(({ name }) => name === group.name.replace(/\/?[^/]*$/, ""));

  function reader(group) {
    const beyond = groups.filter((other) => senderOf(other) === group).map(reader);
    if (beyond.length === 0 && !group.remote) {
      const receiver = html("div.card.store", html("span.kind", "Receiver"), html("h3", group.receiver));
      beyond.push(branch(group.type === "replicat" ? databaseCard("Target", group.database) : receiver, group));
    }
    return branch(groupCard(group, pending), group, beyond);
  }

  function trail(found, writer) {
    const readers = groups.filter((group) => group.reads === found.path && !senderOf(group));
    return branch(trailCard(found), writer, readers.map(reader));
  }

  function source(extract) {
    const written = trails.filter(({ path }) => extract.writes.includes(path));
    const held = ["Log held", unless(extract.source_log?.held_bytes, bytes)];
    const capture = branch(groupCard(extract, pending), extract, written.map((each) => trail(each, extract)));
    return branch(databaseCard("Source", extract.database, held), null, capture);
  }

  const extracts = groups.filter(({ type }) => type === "extract");
  const received = trails.filter(({ path }) => !extracts.some(({ writes }) => writes.includes(path)));
  const strays = groups.filter((group) => group.type !== "extract" && !group.reads);
  return [extracts.map(source), received.map((each) => trail(each, null)), strays.map(reader)];
}
