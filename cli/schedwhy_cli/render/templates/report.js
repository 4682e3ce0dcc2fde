"use strict";
// Text from the cluster only ever becomes text nodes.
const make = (tag, className, ...children) => {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children);
  return element;
};
const STATUS = { p: "passed", s: "skipped", f: "failed", h: "hopeless", u: "unknown" };
const SIGN = { passed: "+", preemptable: "e", failed: "x", hopeless: "-", unknown: "?" };
const ORDER = ["passed", "preemptable", "unknown", "failed", "hopeless"];
const ROWS = 200;
const tag = (word, text = word) => (word === "skipped" ? make("span", "dim", text) : make("span", `tag ${word}`, text));
const row = (cell, ...values) => make("tr", "", ...values.map((value) => make(cell, "", value)));

function openTrace(data, node) {
  const dialog = document.querySelector("dialog");
  const steps = data.filters.map((name, i) => row("td", name, tag(STATUS[node.statuses[i]]), node.details[name] || ""));
  const scores = node.scores.map(([raw, normal, weight], i) => row("td", data.scorers[i], raw, normal, weight, normal * weight));
  dialog.lastElementChild.replaceChildren(
    make("h3", "", node.name, " ", tag(node.verdict)),
    make("p", "", node.victims.length ? `Passes after evicting ${node.victims.join(", ")}` : ""),
    make("table", "", ...steps),
    scores.length ? make("table", "", row("th", "Score", "Raw", "Normalised", "Weight", "Weighted"), ...scores) : "",
  );
  dialog.showModal();
}

function nodeButton(data, node, className, text) {
  const button = make("button", className, text);
  button.onclick = () => openTrace(data, node);
  return button;
}

function drawMap(map, data, nodes, key) {
  const places = new Map();
  for (const node of nodes) {
    const button = nodeButton(data, node, node.verdict, SIGN[node.verdict]);
    button.title = button.ariaLabel = `${node.name}: ${node.verdict}`;
    button.tabIndex = -1;
    if (!places.has(node[key])) places.set(node[key], make("div", "cells"));
    places.get(node[key]).append(button);
  }
  map.classList.toggle("dense", nodes.length > 400);
  const groups = [...places.keys()].sort().map((name) => make("div", "", make("h4", "", name), places.get(name)));
  map.replaceChildren(...groups);
  const buttons = [...map.querySelectorAll("button")];
  if (buttons.length) buttons[0].tabIndex = 0;
  // One tab stop for the whole map.
  map.onkeydown = (event) => {
    const step = { ArrowRight: 1, ArrowDown: 10, ArrowLeft: -1, ArrowUp: -10 }[event.key];
    if (!step) return;
    event.preventDefault();
    const next = buttons[Math.max(0, Math.min(buttons.length - 1, buttons.indexOf(event.target) + step))];
    event.target.tabIndex = -1;
    next.tabIndex = 0;
    next.focus();
  };
}

function drawTable(table, data, nodes) {
  const head = row("th", "Node", "Verdict");
  head.append(...data.filters.map((name) => make("th", "filter", name)));
  const rows = nodes.slice(0, ROWS).map((node) => {
    const line = row("td", nodeButton(data, node, "", node.name), tag(node.verdict));
    data.filters.forEach((name, i) => {
      const status = STATUS[node.statuses[i]];
      const quiet = { passed: "+", skipped: "" }[status];
      const cell = make("td", "cell", quiet === undefined ? tag(status, SIGN[status]) : make("span", "dim", quiet));
      cell.title = `${name}: ${node.details[name] || status}`;
      line.append(cell);
    });
    return line;
  });
  table.replaceChildren(make("thead", "", head), make("tbody", "", ...rows));
}

for (const explorer of document.querySelectorAll(".explorer")) {
  const find = (selector) => explorer.querySelector(selector);
  const data = JSON.parse(find("script").textContent);
  data.nodes.sort((a, b) => ORDER.indexOf(a.verdict) - ORDER.indexOf(b.verdict));
  for (const node of data.nodes) {
    node.words = [node.name, node.verdict, node.zone, node.pool, ...Object.entries(node.details).flat()].join(" ").toLowerCase();
  }
  const count = (verdict) => data.nodes.filter((node) => node.verdict === verdict).length;
  find(".verdicts").append(...ORDER.filter(count).map((v) => make("span", "", tag(v, SIGN[v]), ` ${count(v)} ${v}`)));
  const draw = () => {
    const wanted = find("input").value.toLowerCase().split(" ");
    const nodes = data.nodes.filter((node) => wanted.every((word) => node.words.includes(word)));
    const cut = nodes.length > ROWS ? `; the table shows the first ${ROWS}` : "";
    find(".count").textContent = `${nodes.length} of ${data.nodes.length} nodes${cut}`;
    drawMap(find(".map"), data, nodes, find("select").value);
    drawTable(find(".matrix"), data, nodes);
  };
  find("input").oninput = find("select").onchange = draw;
  draw();
}
