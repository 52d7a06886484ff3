for (const box of document.querySelectorAll(".table")) {
  const body = box.querySelector("tbody"), headings = [...box.querySelectorAll("th")];
  const search = box.querySelector("input"), more = box.querySelector(".more");
  const first = Number(box.dataset.first), things = box.dataset.things;
  const rows = [...body.rows];
  const textOf = (row) => [...row.cells].map((cell) => cell.textContent).join(" ").toLowerCase();
  const collator = new Intl.Collator("en", { numeric: true });
  let expanded = false;

  const show = () => {
    const query = search?.value.trim() ?? "", words = query.toLowerCase().split(/\s+/);
    const found = [...body.rows].filter((row) => words.every((word) => textOf(row).includes(word)));
    const shown = new Set(expanded ? found : found.slice(0, first));
    for (const row of rows) row.hidden = !shown.has(row);
    const matches = query ? `${found.length} of ${rows.length} ${things} match “${query}”. ` : "";
    const cut = shown.size < found.length ? `Showing ${shown.size} of ${found.length}.` : "";
    box.querySelector(".shown").textContent = matches + cut;
    more.hidden = found.length <= first;
    more.textContent = expanded ? `Show only ${first}` : "Show all";
  };

  const sort = (heading, column) => {
    const sign = heading.ariaSort === "ascending" ? -1 : 1;
    for (const other of headings) other.ariaSort = null;
    heading.ariaSort = sign > 0 ? "ascending" : "descending";
    const compare = (a, b) => {
      if (!a.textContent || !b.textContent) return !a.textContent - !b.textContent; // Blanks go last.
      if (a.dataset.key && b.dataset.key) return sign * (a.dataset.key - b.dataset.key);
      return sign * collator.compare(a.textContent, b.textContent);
    };
    body.append(...[...rows].sort((a, b) => compare(a.cells[column], b.cells[column])));
    show();
  };

  headings.forEach((heading, column) => heading.addEventListener("click", () => sort(heading, column)));
  search?.addEventListener("input", show);
  more.addEventListener("click", () => { expanded = !expanded; show(); });
  show();
}
