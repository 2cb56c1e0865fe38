// Shows what the server understands while the form is filled in, and sends it without losing a chosen file.

const form = document.getElementById("submission");
const understood = document.getElementById("understood");
const remove = document.getElementById("remove-file");
const { script, pasted, environment } = form.elements;
const PAUSE_MS = 500;
let timer, request, sending;

function complain(message) {
  const notice = Object.assign(document.createElement("p"), { className: "notice bad", id: "problem", textContent: message });
  understood.replaceChildren(notice);
}

function isTooLarge(file) {
  const tooLarge = file?.size > form.dataset.maxBytes;
  if (tooLarge) complain(`${file.name} is larger than the limit of ${form.dataset.maxBytes >> 20} MB.`);
  return tooLarge;
}

async function post(check) {
  clearTimeout(timer);
  request?.abort();
  if (isTooLarge(script.files[0])) return;
  request = new AbortController();
  const body = new FormData(form);
  if (check) body.set("check", "1");
  try {
    const answer = await fetch(form.action, { method: "POST", body, signal: request.signal });
    if (answer.url.includes("/sign-in")) return complain("You are signed out. Copy your text, then reload this page.");
    if (answer.redirected) return location.assign(answer.url);
    const page = new DOMParser().parseFromString(await answer.text(), "text/html");
    if (page.getElementById("understood")) understood.replaceChildren(...page.getElementById("understood").childNodes);
    else complain(page.getElementById("problem")?.textContent ?? `The server answered ${answer.status}. Try again.`);
  } catch (error) {
    if (error.name !== "AbortError") complain("The server did not answer, or the file changed after you chose it. Try again.");
  }
}

function changed() {
  const hasFile = script.files.length > 0;
  remove.hidden = !hasFile;
  pasted.disabled = pasted.closest("label").hidden = hasFile;
  clearTimeout(timer);
  if (!sending && (hasFile || pasted.value.trim() || form.elements.upload_of)) timer = setTimeout(post, PAUSE_MS, true);
}

form.addEventListener("input", changed);
form.addEventListener("submit", async (event) => {
  event.preventDefault();
  if (sending) return;
  sending = true;
  await post(false);
  sending = false;
  document.getElementById("problem")?.scrollIntoView({ block: "nearest" });
});
// A field that the browser objects to must be in sight.
form.addEventListener("invalid", ({ target }) => target.closest("details")?.setAttribute("open", ""), true);

const blank = understood.querySelector(".muted");
remove.addEventListener("click", () => {
  script.value = "";
  request?.abort();
  understood.replaceChildren(blank ?? "");
  changed();
  pasted.focus();
});

// A file that is dropped anywhere but on the environment is the script.
const zones = [document.getElementById("script-zone"), document.getElementById("environment-zone")];
const zoneOf = (event) => zones.find((zone) => zone.contains(event.target)) ?? zones[0];
const highlight = (active) => zones.forEach((zone) => zone.classList.toggle("dropping", zone === active));

addEventListener("dragover", (event) => {
  if (!event.dataTransfer.types.includes("Files")) return;
  event.preventDefault();
  highlight(zoneOf(event));
});
addEventListener("dragleave", () => highlight(null));
addEventListener("drop", async (event) => {
  const { files } = event.dataTransfer;
  if (!files.length) return;
  event.preventDefault();
  highlight(null);
  if (files.length > 1) return complain("Drop one file at a time. Files that import one another go in one zip or tar archive.");
  if (isTooLarge(files[0])) return;
  if (zoneOf(event) === zones[0]) script.files = files;
  else environment.value = await textOf(files[0]);
  changed();
});

// Unlike File.text(), a FileReader heeds a byte order mark, which PowerShell's `pip list > file` writes.
function textOf(file) {
  return new Promise((resolve) => Object.assign(new FileReader(), { onload: ({ target }) => resolve(target.result) }).readAsText(file));
}

changed();
