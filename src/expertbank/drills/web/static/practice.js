// Sends each form to the API, shows the wait or the error, and goes to the page that comes next.

import { Editor } from "./editor.js";
import { browser, newId, shortTime, tab, wasReloaded } from "./storage.js";
import { hideWait, showWait } from "./wait.js";

const SESSIONS_REMEMBERED = 10;
const MILLISECONDS_TO_CANCEL = 5000;
const NO_ANSWER = "The server did not answer. Check that it is running, then try again. What you typed is still here.";
const WAITING = { drill: "Preparing your drill…", solve: "Reading your solution…" };
// The request that this page has sent and has had no answer to.
const UNANSWERED = `unanswered:${location.pathname}`;

const forms = [...document.querySelectorAll("form[data-does]")];
const solveForm = document.querySelector("form[data-does=solve]");
const editor = solveForm && new Editor(solveForm);
const signInDialog = document.querySelector("dialog");
let isBusy = false;
let afterSignIn = null;

async function post(path, body, signal) {
  let response, reply;
  try {
    const headers = { "content-type": "application/json" };
    response = await fetch(path, { method: "POST", headers, body: JSON.stringify(body), signal });
    reply = await response.json();
  } catch {
    throw signal?.aborted ? { code: "cancelled" } : { code: "unanswered", message: NO_ANSWER };
  }
  if (!reply.success) throw reply.error;
  return { data: reply.data, location: response.headers.get("content-location") };
}

// Each gives the address to go to, if any.
const actions = {
  async start(fields) {
    return `/practice/${(await post("/api/sessions", fields)).data.session_id}`;
  },
  async drill(fields, { session }, signal) {
    return `/practice/${session}/drills/${(await post(`/api/generate-drill/${session}`, fields, signal)).data.id}`;
  },
  async solve(fields, { session, drill }, signal) {
    const { location } = await post(`/api/evaluate-solution/${session}`, { ...fields, drill_id: drill }, signal);
    editor.submitted(fields.solution);
    return `/practice/${session}/feedback/${location.split("/").pop()}`;
  },
  async signIn(fields) {
    await post("/api/sign-in", fields);
    // Alone, a path such as //name would lead to another site.
    return signInDialog ? null : location.origin + location.pathname + location.search;
  },
};

/** The server does a request's work once, however often it is sent under one id. */
function requestId(form, fields) {
  // A solution's id follows from its text, so that in any tab one text gets one score.
  if (form === solveForm) return `page-${[...fields.solution].reduce((hash, each) => (hash * 31 + each.codePointAt(0)) >>> 0, 0)}`;
  const earlier = tab.recall(UNANSWERED)?.fields;
  return earlier && earlier.submission_id === fields.submission_id ? earlier.request_id : newId();
}

function setBusy(form, busy) {
  isBusy = busy;
  form.classList.toggle("busy", busy);
  // Not `disabled`, which would throw the keyboard's focus away.
  for (const button of form.querySelectorAll("button")) button.ariaDisabled = busy;
  for (const box of form.querySelectorAll("textarea")) box.readOnly = busy;
  if (!busy) hideWait();
}

async function cancel(form, { request_id }, request) {
  const limit = AbortSignal.timeout(MILLISECONDS_TO_CANCEL);
  // Whatever the server makes of it, the page stops waiting.
  await post(`/api/cancel/${form.dataset.session}`, { request_id }, limit).catch(() => {});
  request.abort();
}

async function send(form, fields, since = Date.now()) {
  if (isBusy) return;
  const request = new AbortController();
  for (const alert of document.querySelectorAll("[role=alert]")) alert.textContent = "";
  setBusy(form, true);
  showWait(WAITING[form.dataset.does] ?? "One moment…", since, fields.request_id && (() => cancel(form, fields, request)));
  if (fields.request_id) tab.remember(UNANSWERED, { form: forms.indexOf(form), fields, since });
  try {
    const address = await actions[form.dataset.does](fields, form.dataset, request.signal);
    if (fields.request_id) tab.remember(UNANSWERED, null);
    if (address) return location.assign(address);
    setBusy(form, false);
    form.reset();
    signInDialog.close();
    afterSignIn();
  } catch (error) {
    setBusy(form, false);
    if (fields.request_id && error.code !== "unanswered") tab.remember(UNANSWERED, null);
    explain(form, fields, error);
  }
}

function explain(form, fields, { code, message, line, field }) {
  const alert = form.querySelector(".alert");
  alert.textContent = message;
  if (code === "cancelled") {
    alert.textContent = form === solveForm ? "Cancelled. Your solution is still here." : "Cancelled.";
    form.querySelector("textarea, button").focus({ preventScroll: true });
  } else if (code === "token_needed" && form.dataset.does !== "signIn") {
    alert.textContent = "Your sign-in has lapsed. Try again to sign in.";
    afterSignIn = () => send(form, fields);
    signInDialog.showModal();
  }
  if (line) editor?.selectLine(line);
  if (field) form.elements[field]?.focus();
  alert.scrollIntoView({ block: "nearest" });
}

for (const form of forms) {
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    const fields = Object.fromEntries(new FormData(form, event.submitter));
    const asksTheModel = form.dataset.does in WAITING && !fields.written;
    send(form, asksTheModel ? { ...fields, request_id: requestId(form, fields) } : fields);
  });
  addEventListener("pageshow", (event) => event.persisted && setBusy(form, false));
}
solveForm?.addEventListener("input", () => tab.remember(UNANSWERED, null));

// The server carries on through a reload or a closed tab, and sending the request again joins its work.
const unanswered = wasReloaded && tab.recall(UNANSWERED);
const { waitingFor, waitingSince } = solveForm?.dataset ?? {};
const box = solveForm?.elements.solution;
if (unanswered) send(forms[unanswered.form], unanswered.fields, unanswered.since);
else if (waitingFor && box.value === box.defaultValue) {
  send(solveForm, { solution: box.value, request_id: waitingFor }, Date.parse(waitingSince));
}

// The server lists no sessions, since an id is all that protects one. This browser remembers its own.
const sessions = browser.recall("sessions") ?? [];
const current = document.querySelector("[data-remember]");
if (current) {
  const others = sessions.filter(({ path }) => path !== current.pathname);
  browser.remember("sessions", [{ path: current.pathname, name: current.textContent }, ...others].slice(0, SESSIONS_REMEMBERED));
}
const recent = document.querySelector("#recent");
for (const { path, name } of recent ? sessions : []) {
  const row = recent.querySelector("ul").appendChild(document.createElement("li"));
  row.append(Object.assign(document.createElement("a"), { href: path, textContent: name }));
  recent.hidden = false;
}

for (const time of document.querySelectorAll("time")) time.textContent = shortTime(time.dateTime);
