// Keeps a page up to date, and posts its forms without leaving it. Pages work without this too.

const POLL_MS = { visible: 1500, hidden: 30_000 };
const PATIENCE_MS = 20_000;
const TOAST_MS = 6000;
// A click this soon after a button took the place of another was aimed at the other.
const AIM_MS = 600;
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

// A form's `id` property would be its field of that name.
const idOf = (node) => node.getAttribute?.("id");
const isSame = (old, fresh) => old.nodeName === fresh.nodeName && idOf(old) === idOf(fresh);
const precedes = (a, b) => a.compareDocumentPosition(b) & Node.DOCUMENT_POSITION_FOLLOWING;

// Makes `old` like `fresh` in place, which keeps focus, selection, scrolling and what was typed.
function morph(old, fresh) {
  if (old.isEqualNode(fresh) || old.hasAttribute?.("data-own")) return;
  if (old.nodeType === Node.TEXT_NODE) return void (old.data = fresh.data);
  if (idOf(old) === "items") return morphItems(old, fresh);
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    // A person sets these, by unfolding, resizing and posting.
    if (["open", "style", "aria-busy", "tabindex"].includes(name)) continue;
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
  left.forEach((node) => node.remove());
}

// What waits for a decision keeps its place: a new item goes last, and a settled one stays.
function morphItems(old, fresh) {
  const news = new Map([...fresh.children].map((item) => [item.id, item]));
  for (const item of old.querySelectorAll(":scope > :not(.settled)")) {
    if (news.has(item.id)) morph(item, news.get(item.id));
    else if (!item.querySelector("[aria-busy]")) settle(item);
    news.delete(item.id);
  }
  old.append(...news.values());
  news.forEach(restoreDrafts);
}

// What the server said to the latest post of a form that it took.
const outcomes = new WeakMap();

// It keeps its height and a person's words, and loses every other control.
function settle(item) {
  item.style.minHeight = `${item.getBoundingClientRect().height}px`;
  item.removeAttribute("id");
  item.classList.add("settled");
  for (const box of item.querySelectorAll("textarea")) box.readOnly = true;
  for (const form of item.querySelectorAll("form")) {
    for (const part of form.querySelectorAll(":scope > :not(.problem)")) {
      if (!part.querySelector("textarea")?.value) part.remove();
    }
    const elsewhere = "This has changed since you read it, or was settled elsewhere.";
    form.querySelector(".problem").textContent = outcomes.get(form) ?? elsewhere;
  }
}

// Settled items go while nobody is looking, unless a person has words in them.
function sweep() {
  const hasDraft = (item) => [...item.querySelectorAll("textarea")].some((box) => box.value);
  for (const item of document.querySelectorAll(".settled")) if (!hasDraft(item)) item.remove();
}

// A draft belongs to its item, on whichever page that is shown.
const draftKey = (box) => `${box.closest(".item")?.id} ${box.name}`;

function keepDraft({ target: box }) {
  if (box.matches(".item textarea")) sessionStorage.setItem(draftKey(box), box.value);
}

function restoreDrafts(root) {
  for (const box of root.querySelectorAll(".item textarea")) {
    box.value = sessionStorage.getItem(draftKey(box)) ?? "";
  }
}

// Where buttons lay until a moment ago.
let vacated = [];

function notingMoves(update) {
  const place = (button) => {
    const { x, y, width, height } = button.getBoundingClientRect();
    return new DOMRect(Math.round(x + scrollX), Math.round(y + scrollY), width, height);
  };
  const before = [...document.querySelectorAll("main button")].map((it) => [it, place(it)]);
  update();
  const now = performance.now();
  vacated = vacated.filter(({ at }) => now - at < AIM_MS);
  for (const [button, was] of before) {
    const { x, y } = place(button);
    if (x !== was.x || y !== was.y) vacated.push({ button, was, at: now });
  }
}

// A key has no aim to spoil, and its clicks have no count.
function checkAim(event) {
  const { pageX: x, pageY: y, timeStamp, detail: count } = event;
  const hit = event.target.closest("main button");
  if (!hit || count === 0) return;
  if (count > 1) return event.preventDefault();
  const covers = ({ left, right, top, bottom }) => left <= x && x <= right && top <= y && y <= bottom;
  if (vacated.some(({ button, was, at }) => button !== hit && timeStamp - at < AIM_MS && covers(was))) {
    event.preventDefault();
    toast("The page moved as you clicked, so nothing was done. Click again.");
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
    const page = parse(await response.text());
    const refusal = page.getElementById("message")?.textContent;
    notingMoves(() => {
      if (response.ok) {
        tellTimes(page);
        document.title = page.title;
        for (const id of ["top", "main"]) morph(byId(id), page.getElementById(id));
        version = response.headers.get("ETag");
      }
      byId("lost").hidden = response.ok || response.status === 304 || Boolean(refusal);
      byId("refused").hidden = !refusal;
      byId("refused").firstChild.textContent = `This page is out of date. ${refusal ?? ""}`;
    });
  } catch {
    if (request.signal.aborted) return;
    notingMoves(() => (byId("lost").hidden = false));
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

async function post(event) {
  const { target: form, submitter } = event;
  if (submitter?.hasAttribute("data-leaves")) return;
  event.preventDefault();
  if (submitter?.formMethod === "dialog" || form.ariaBusy) return;
  const problem = form.querySelector(".problem");
  notingMoves(() => (problem.textContent = submitter?.dataset.doing ?? ""));
  form.ariaBusy = "true";
  let trouble = "";
  try {
    const body = new URLSearchParams(new FormData(form, submitter));
    const action = submitter?.getAttribute("formaction") ?? form.getAttribute("action");
    const response = await fetch(action, { method: "POST", body });
    const message = parse(await response.text()).getElementById("message").textContent;
    if (response.ok) {
      form.querySelectorAll("textarea").forEach((box) => sessionStorage.removeItem(draftKey(box)));
      form.reset();
      outcomes.set(form, message);
      toast(message);
      // The next Tab goes on from here, and another Enter does nothing.
      const place = form.closest(".card") ?? byId("main");
      place.tabIndex = -1;
      place.focus({ preventScroll: true });
    } else {
      trouble = message;
    }
  } catch {
    trouble = "No answer came, so this may not have been recorded. Try again.";
  }
  form.ariaBusy = null;
  notingMoves(() => (problem.textContent = trouble));
  if (trouble && !form.isConnected) toast(trouble);
  version = undefined;
  await refresh();
  outcomes.delete(form);
}

// The key has become a cookie, and should not stay in the address bar.
const address = new URL(location);
if (address.searchParams.has("key")) history.replaceState(null, "", address.pathname);

document.addEventListener("submit", post);
document.addEventListener("click", checkAim, { capture: true });
document.addEventListener("input", keepDraft);
document.addEventListener("visibilitychange", () => {
  if (document.hidden) sweep();
  refresh();
});
restoreDrafts(document);
tellTimes(document);
timer = setTimeout(refresh, POLL_MS.visible);
