// Hides what does not fit the chosen label and the search. Without this script the page shows everything.
const STEP = 10;
const all = (selector, parent = document) => [...parent.querySelectorAll(selector)];
const [chosen, query] = all("search select, search input");
const folded = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase().replace(/\s+/g, " ");
const isChosen = (element) => !chosen.value || element.getAttribute("style") === chosen.value; // its hue
const holdsChosen = (element) => !chosen.value || all("tr[style], mark[style]", element).some(isChosen);

function wordsOf(row) {
  const text = row.querySelector(".text").cloneNode(true);
  const notes = all("small", text);
  for (const note of notes) note.remove();
  return folded([text, ...notes].map((part) => part.textContent).join(" "));
}

// Returns a function that shows the first `most` rows that fit.
function samples(section) {
  const rows = new Map(all(".row", section).map((row) => [row, wordsOf(row)]));
  const more = section.querySelector("button");

  function show(most) {
    const wanted = folded(query.value).trim();
    const fitting = [...rows.keys()].filter((row) => holdsChosen(row) && rows.get(row).includes(wanted));
    const shown = fitting.slice(0, most);
    for (const row of rows.keys()) row.hidden = !shown.includes(row);
    section.querySelector("[role=status]").textContent = fitting.length
      ? `${shown.length} of ${fitting.length}`
      : `none of the ${rows.size} match`;
    more.hidden = shown.length === fitting.length;
    more.onclick = () => show(most + 2 * STEP)[most].focus();
    return shown;
  }
  return show;
}

const lists = all(".samples").map(samples);

function update() {
  for (const row of all("tr[style]")) row.hidden = !isChosen(row);
  for (const mark of all(".row mark")) mark.classList.toggle("faded", !isChosen(mark));
  for (const part of all("article")) part.hidden = !holdsChosen(part);
  for (const part of all(".pair, .tallies")) part.hidden = query.value.trim() !== "" || !holdsChosen(part);
  for (const show of lists) show(STEP);
}

document.querySelector("search").hidden = false;
chosen.oninput = query.oninput = update;
update();
