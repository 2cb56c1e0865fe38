// Copy buttons, the search shortcut, and filters that apply themselves.

addEventListener("click", async (event) => {
  const button = event.target.closest("[data-copy]");
  if (!button) return;
  button.textContent = await copy(button).then(() => "Copied", () => "Not copied");
  setTimeout(() => (button.textContent = "Copy"), 2000);
});

async function copy(button) {
  const pane = button.closest(".pane");
  const text = pane.querySelector(".cut") ? await whole(button.dataset.copy) : pane.querySelector("pre").textContent;
  if (navigator.clipboard) return navigator.clipboard.writeText(text);
  // A server on plain HTTP has only the old way.
  const fill = (event) => {
    event.clipboardData.setData("text/plain", text);
    event.preventDefault();
  };
  addEventListener("copy", fill, { once: true });
  if (!document.execCommand("copy")) throw new Error("The browser refused");
}

async function whole(url) {
  const answer = await fetch(url, { redirect: "error" });
  if (!answer.ok) throw new Error(answer.statusText);
  return answer.text();
}

addEventListener("keydown", (event) => {
  const search = document.querySelector("[type=search]");
  if (event.key !== "/" || !search || event.ctrlKey || event.metaKey || event.target.matches("input, select, textarea")) return;
  event.preventDefault();
  search.focus();
  search.select();
});

const filters = document.querySelector(".filters");
// Arrow keys change a closed list's value at every step, so from the keyboard the Filter button applies it.
let pointing = false;
filters?.addEventListener("pointerdown", () => (pointing = true));
filters?.addEventListener("keydown", () => (pointing = false));
filters?.addEventListener("change", (event) => pointing && event.target.matches("select") && filters.requestSubmit());
// After Back, a page that was kept still shows what was last chosen, and the rows are those of the address.
addEventListener("pageshow", ({ persisted }) => persisted && filters?.reset());
filters?.addEventListener("formdata", ({ formData }) => {
  const given = [...formData];
  for (const [name] of given) formData.delete(name);
  for (const [name, value] of given) if (value) formData.append(name, value);
});
