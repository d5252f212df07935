// Every form works without this script. It only keeps the page fresh, and saves some typing.
"use strict";

const REFRESH_MS = 2000;

// The server has escaped all that it sends. The old part stays while someone is using it.
async function refresh(live, shown) {
  let html = shown;
  try {
    const answer = await fetch(live.dataset.source);
    if (answer.status === 401) return location.assign("/sign-in");
    if (!answer.ok) throw new Error(answer.statusText);
    html = await answer.text();
  } catch {
    html = '<p class="notice fault">This box does not answer. Trying again.</p>';
  }
  const selection = getSelection();
  const isSelected = !selection.isCollapsed && live.contains(selection.anchorNode);
  const isInUse = isSelected || live.contains(document.activeElement);
  if (html !== shown && !isInUse) live.innerHTML = shown = html;
  setTimeout(refresh, REFRESH_MS, live, shown);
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

const live = document.getElementById("live");
if (live) setTimeout(refresh, REFRESH_MS, live, "");

for (const link of document.querySelectorAll("[data-line]")) {
  link.addEventListener("click", (event) => {
    event.preventDefault();
    goToLine(document.getElementById("text"), Number(link.dataset.line));
  });
}

for (const form of document.querySelectorAll("[data-confirm]")) {
  form.addEventListener("submit", (event) => confirm(form.dataset.confirm) || event.preventDefault());
}

const locate = document.getElementById("locate");
if (locate && navigator.geolocation) {
  locate.hidden = false;
  locate.addEventListener("click", () => fillInPosition(locate));
}

document.querySelector("[aria-invalid]")?.focus();
