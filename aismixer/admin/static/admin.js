// Every form works without this script. It only keeps the page fresh, and saves some typing.
"use strict";

const REFRESH_MS = 3000;
const ANSWER_MS = 15000;

// The server has escaped all that it sends. The old part stays while text in it is selected.
async function refresh(live, shown) {
  if (document.hidden) return refreshLater(live, shown);
  let html = shown;
  try {
    const answer = await fetch(live.dataset.source, { signal: AbortSignal.timeout?.(ANSWER_MS) });
    if (answer.status === 401) return location.assign("/sign-in");
    if (!answer.ok) throw new Error(answer.statusText);
    html = await answer.text();
  } catch {
    html = '<p class="notice fault">This box does not answer. Trying again.</p>';
  }
  const selection = getSelection();
  const isSelected = !selection.isCollapsed && live.contains(selection.anchorNode);
  if (html !== shown && !isSelected) {
    const focused = live.contains(document.activeElement) && document.activeElement.href;
    live.innerHTML = shown = html;
    const same = [...live.querySelectorAll("a")].find((link) => link.href === focused);
    same?.focus({ preventScroll: true });
  }
  refreshLater(live, shown);
}

function refreshLater(live, shown) {
  setTimeout(() => refresh(live, shown), REFRESH_MS);
}

function goToLine(editor, number) {
  const lines = editor.value.split("\n");
  const start = lines.slice(0, number - 1).reduce((sum, line) => sum + line.length + 1, 0);
  editor.focus();
  editor.setSelectionRange(start, start + lines[number - 1].length);
  editor.scrollTop = (editor.scrollHeight * (number - 3)) / lines.length;
}

function fillInPosition(button) {
  navigator.geolocation.getCurrentPosition(
    ({ coords }) => {
      document.getElementById("position.lat").value = coords.latitude.toFixed(5);
      document.getElementById("position.lon").value = coords.longitude.toFixed(5);
    },
    () => (button.textContent = "This device does not tell its position"),
  );
}

function countDown(clock, end) {
  const left = Math.ceil((end - Date.now()) / 1000);
  if (left <= 0) return clock.closest("form").replaceChildren("The new settings are being undone.");
  clock.textContent = `${left} s`;
  setTimeout(() => countDown(clock, end), 250);
}

// Saving takes seconds on a small machine, and a second tap would send the form again.
function submitOnce(event) {
  const form = event.target;
  const question = form.dataset.confirm;
  const isWanted = !form.hasAttribute("aria-busy") && (!question || confirm(question));
  if (isWanted) form.setAttribute("aria-busy", "true");
  else event.preventDefault();
}

const live = document.getElementById("live");
if (live) refreshLater(live, "");

for (const link of document.querySelectorAll("[data-line]")) {
  link.addEventListener("click", (event) => {
    event.preventDefault();
    goToLine(document.getElementById("text"), Number(link.dataset.line));
  });
}

for (const form of document.querySelectorAll("form:not([data-download])")) {
  form.addEventListener("submit", submitOnce);
  addEventListener("pageshow", () => form.removeAttribute("aria-busy"));
}

for (const clock of document.querySelectorAll("[data-seconds]")) {
  countDown(clock, Date.now() + 1000 * clock.dataset.seconds);
}

for (const input of document.querySelectorAll("[data-largest]")) {
  input.addEventListener("change", () => {
    const isTooLarge = input.files[0]?.size > input.dataset.largest;
    input.setCustomValidity(isTooLarge ? "This is too large to be the right file." : "");
  });
}

const copy = document.getElementById("copy");
if (copy && navigator.clipboard) {
  copy.hidden = false;
  copy.addEventListener("click", async () => {
    await navigator.clipboard.writeText(document.getElementById("join-code").textContent);
    copy.textContent = "Copied";
  });
}

const locate = document.getElementById("locate");
if (locate && navigator.geolocation) {
  locate.hidden = false;
  locate.addEventListener("click", () => fillInPosition(locate));
}

document.querySelector("[aria-invalid]")?.focus();

// Reloading the answer to a form then fetches the page, and does not send the form again.
history.replaceState(null, "", location.href);
