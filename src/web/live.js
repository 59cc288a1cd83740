
const notice = document.getElementById("notice");
const usual = notice.textContent;
const sections = () => [...document.querySelectorAll("section")];
const shown = new Map(sections().map((section) => [section.id, section.innerHTML]));

// What the reader has opened, scrolled to or selected stays as it is.
function replace(old, fresh) {
  const selection = getSelection();
  if (shown.get(old.id) === fresh.innerHTML) return;
  if (!selection.isCollapsed && old.contains(selection.anchorNode)) return;
  shown.set(old.id, fresh.innerHTML);
  for (const opened of old.querySelectorAll("details[open]")) fresh.querySelector(`#${opened.id}`)?.setAttribute("open", "");
  const scrolled = old.querySelector("ul")?.scrollTop;
  old.replaceWith(fresh);
  if (scrolled) fresh.querySelector("ul")?.scrollTo(0, scrolled);
}

async function refresh() {
  try {
    const response = await fetch(location.href);
    if (!response.ok) throw new Error(response.statusText);
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    for (const old of sections()) replace(old, page.getElementById(old.id));
    [notice.textContent, notice.className] = [usual, "faint"];
  } catch {
    [notice.textContent, notice.className] = ["brine does not answer, so this page is out of date.", "red"];
  }
}

(async () => {
  for (;;) {
    await new Promise((resolve) => setTimeout(resolve, 1000));
    if (!document.hidden) await refresh();
  }
})();
