// Replaces the page's content from time to time, and keeps the reader's place in it.
const seconds = Number(document.querySelector("main").dataset.refresh);
const offline = document.getElementById("offline");

function inUse() {
  return document.hidden || String(getSelection()) !== "" || document.activeElement.matches("input, select");
}

function replaceContent(html) {
  const fresh = new DOMParser().parseFromString(html, "text/html");
  const main = document.querySelector("main");
  const focused = document.activeElement.getAttribute("href");
  const form = main.querySelector("form");
  if (form) fresh.querySelector("form").replaceWith(form);
  main.replaceChildren(...fresh.querySelector("main").childNodes);
  document.title = fresh.title;
  [...main.querySelectorAll("a")].find((link) => link.getAttribute("href") === focused)?.focus({ preventScroll: true });
}

async function refresh() {
  try {
    if (!inUse()) {
      const address = location.origin + location.pathname + location.search;
      const reply = await fetch(address, { signal: AbortSignal.timeout(120000) });
      const html = await reply.text();
      if (!inUse()) replaceContent(html);
      offline.hidden = true;
    }
  } catch {
    offline.hidden = false;
  }
  setTimeout(refresh, seconds * 1000);
}

setTimeout(refresh, seconds * 1000);
