
const filter = document.getElementById("filter");
const hosts = [...document.querySelectorAll("section")].map((section) => {
  const name = section.querySelector("h2").textContent;
  const entries = [...section.querySelectorAll("details")];
  return { section, entries: entries.map((entry) => [entry, `${name} ${entry.textContent}`.toLowerCase()]) };
});

function applyFilter() {
  const words = filter.querySelector("[type=search]").value.toLowerCase().split(/\s+/);
  const outcomes = [...filter.querySelectorAll(":checked")].map((box) => box.value);
  let shown = 0;
  for (const { section, entries } of hosts) {
    const before = shown;
    for (const [entry, text] of entries) {
      entry.hidden = !outcomes.includes(entry.className) || !words.every((word) => text.includes(word));
      shown += !entry.hidden;
    }
    section.hidden = shown === before;
  }
  filter.querySelector("output").value = `${shown} shown`;
}

filter.addEventListener("input", applyFilter);
applyFilter();

// A bar of the timeline leads to its state, whatever the filter says.
addEventListener("hashchange", () => {
  const target = document.querySelector(":target");
  if (!target) return;
  target.hidden = target.closest("section").hidden = false;
  target.open = true;
  target.scrollIntoView();
});
