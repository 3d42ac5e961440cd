"use strict";

const packed = [...document.querySelectorAll("noscript")].reverse();

// Turns the later rows of a long page into elements, for up to so many milliseconds.
function unpack(budget = Infinity) {
  for (const start = performance.now(); packed.length > 0 && performance.now() - start < budget; ) {
    const rows = packed.pop();
    rows.outerHTML = rows.textContent;
  }
}

function unpackGradually() {
  unpack(10);
  if (packed.length > 0) setTimeout(unpackGradually, 10);
}

function addFilter(form) {
  const section = form.parentElement;
  const [search, outcome] = form.elements;

  function all(selector) {
    unpack();
    return section.querySelectorAll(selector);
  }

  function filter() {
    const text = search.value.trim().toLowerCase();
    const filtered = Boolean(text || outcome.value);
    let matches = 0;
    for (const row of all(".row")) {
      const named = row.querySelector("code").textContent.toLowerCase().includes(text);
      row.hidden = !named || (outcome.value !== "" && !row.classList.contains(outcome.value));
      if (!row.hidden) matches++;
    }
    for (const group of all(".block, .fold, .recipe")) group.hidden = !group.querySelector(".row:not([hidden])");
    for (const fold of all(".fold")) fold.open = filtered;
    section.classList.toggle("filtered", filtered);
    form.querySelector("output").value = filtered ? `${matches.toLocaleString("en")} shown` : "";
  }

  function showOnly(value) {
    search.value = "";
    outcome.value = value;
    filter();
  }

  form.hidden = false;
  form.addEventListener("input", filter);
  form.addEventListener("submit", (event) => event.preventDefault());
  for (const button of form.querySelectorAll("button")) {
    button.addEventListener("click", () => {
      for (const row of all("details.row:not([hidden])")) row.open = button.value === "open";
    });
  }
  section.closest("article").addEventListener("click", (event) => {
    const link = event.target.closest("a");
    if (link?.closest(".counts")) {
      showOnly(link.className);
    } else if (link) {
      if (section.classList.contains("filtered")) showOnly("");
      reveal(link.hash);
    }
  });
}

// Opens the action that a link names, and the fold around it.
function reveal(hash) {
  unpack();
  for (let element = document.getElementById(hash.slice(1)); element; element = element.parentElement) {
    if (element instanceof HTMLDetailsElement) element.open = true;
  }
}

document.querySelectorAll(".filter").forEach(addFilter);
if (location.hash) reveal(location.hash);
addEventListener("load", () => setTimeout(unpackGradually, 200));
addEventListener("hashchange", () => reveal(location.hash));
