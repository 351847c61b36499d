// Keeps a page up to date, and posts its forms without leaving it. Pages work without this too.

const POLL_MS = { visible: 1500, hidden: 30_000 };
const PATIENCE_MS = 20_000;
const TOAST_MS = 6000;
const UNITS = [["day", 86_400], ["hour", 3600], ["minute", 60]];
const relative = new Intl.RelativeTimeFormat("en", { style: "short" });
const byId = (id) => document.getElementById(id);
const parse = (html) => new DOMParser().parseFromString(html, "text/html");

function tellTimes(root) {
  for (const time of root.querySelectorAll("time")) {
    const at = new Date(time.dateTime);
    const seconds = (at - Date.now()) / 1000;
    const [unit, size] = UNITS.find(([, size]) => Math.abs(seconds) >= size) ?? [];
    const near = seconds > 5 ? "within a minute" : "just now";
    const text = unit ? relative.format(Math.round(seconds / size), unit) : near;
    if (time.textContent !== text) time.textContent = text;
    time.title = at.toLocaleString();
  }
}

const hasDraft = (node) => [...(node.querySelectorAll?.("textarea") ?? [])].some((box) => box.value);
// A form's `id` property would be its field of that name.
const idOf = (node) => node.getAttribute?.("id");
const isSame = (old, fresh) => old.nodeName === fresh.nodeName && idOf(old) === idOf(fresh);
const precedes = (a, b) => a.compareDocumentPosition(b) & Node.DOCUMENT_POSITION_FOLLOWING;

// Makes `old` like `fresh` in place, which keeps focus, selection, scrolling and what was typed.
function morph(old, fresh) {
  if (old.isEqualNode(fresh) || old.hasAttribute?.("data-own")) return;
  if (old.nodeType === Node.TEXT_NODE) return void (old.data = fresh.data);
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    // A person sets these, by unfolding and by resizing.
    if (name === "open" || name === "style") continue;
    const value = fresh.getAttribute(name);
    if (value === null) old.removeAttribute(name);
    else if (value !== old.getAttribute(name)) old.setAttribute(name, value);
  }
  const left = [...old.childNodes];
  let next = old.firstChild;
  for (const child of [...fresh.childNodes]) {
    const index = left.findIndex((other) => isSame(other, child));
    if (index < 0) {
      old.insertBefore(child, next);
      continue;
    }
    // Moving a node takes its focus, so one that lies ahead stays where it is.
    const [match] = left.splice(index, 1);
    if (next && !precedes(match, next)) next = match.nextSibling;
    else old.insertBefore(match, next);
    morph(match, child);
  }
  left.forEach(retire);
}

// Something that was settled elsewhere stays while a person has words in it.
function retire(node) {
  if (!hasDraft(node)) return node.remove();
  for (const button of node.querySelectorAll("button")) button.disabled = true;
  for (const problem of node.querySelectorAll(".problem")) {
    problem.textContent = "This was settled elsewhere. Your words stay until you reload.";
  }
}

let version, timer, latest;

async function refresh() {
  clearTimeout(timer);
  latest?.abort();
  const request = (latest = new AbortController());
  try {
    const headers = version ? { "If-None-Match": version } : {};
    const signal = AbortSignal.any([request.signal, AbortSignal.timeout(PATIENCE_MS)]);
    const response = await fetch(location.href, { headers, signal });
    if (response.ok) {
      const page = parse(await response.text());
      tellTimes(page);
      document.title = page.title;
      for (const id of ["top", "main"]) morph(byId(id), page.getElementById(id));
      version = response.headers.get("ETag");
    }
    byId("lost").hidden = response.ok || response.status === 304;
  } catch {
    if (request.signal.aborted) return;
    byId("lost").hidden = false;
  }
  tellTimes(document);
  timer = setTimeout(refresh, POLL_MS[document.visibilityState]);
}

let fading;

function toast(message) {
  byId("toast").textContent = message;
  clearTimeout(fading);
  fading = setTimeout(() => byId("toast").replaceChildren(), TOAST_MS);
}

const posting = new WeakSet();

async function post(event) {
  const { target: form, submitter } = event;
  if (submitter?.hasAttribute("data-leaves")) return;
  event.preventDefault();
  if (posting.has(form)) return;
  posting.add(form);
  const problem = form.querySelector(".problem");
  problem.textContent = "";
  try {
    const body = new URLSearchParams(new FormData(form, submitter));
    const response = await fetch(form.getAttribute("action"), { method: "POST", body });
    const message = parse(await response.text()).getElementById("message").textContent;
    if (response.ok) {
      form.reset();
      toast(message);
      byId("main").focus({ preventScroll: true });
      version = undefined;
      await refresh();
    } else {
      problem.textContent = message;
    }
  } catch {
    problem.textContent = "No answer came, so this may not have been recorded. Try again.";
  }
  posting.delete(form);
}

// The key has become a cookie, and should not stay in the address bar.
const address = new URL(location);
if (address.searchParams.has("key")) history.replaceState(null, "", address.pathname);

document.addEventListener("submit", post);
document.addEventListener("visibilitychange", refresh);
tellTimes(document);
timer = setTimeout(refresh, POLL_MS.visible);
