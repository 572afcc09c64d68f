// Sends each form to the API, shows the wait or the error in it, and goes to the page that comes next.

import { Editor } from "./editor.js";
import { recall, remember } from "./storage.js";

const POLL_MILLISECONDS = 1000;
const SESSIONS_REMEMBERED = 10;

const solveForm = document.querySelector("form[data-does=solve]");
const editor = solveForm && new Editor(solveForm);

async function call(path, body) {
  const post = body && { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify(body) };
  let response, reply;
  try {
    response = await fetch(path, post);
    reply = await response.json();
  } catch {
    throw { message: "The server did not answer. Check that it is running, then try again. What you typed is still here." };
  }
  if (!reply.success) throw reply.error;
  return { data: reply.data, location: response.headers.get("content-location") };
}

// Each gives the address to go to.
const actions = {
  async start(fields) {
    return `/practice/${(await call("/api/sessions", fields)).data.session_id}`;
  },
  async drill(fields, { session }) {
    return `/practice/${session}/drills/${(await call(`/api/generate-drill/${session}`, fields)).data.id}`;
  },
  async solve({ solution }, { session, drill }) {
    if (!solution.trim()) throw { message: "Write at least a part of a solution first." };
    const { location } = await call(`/api/evaluate-solution/${session}`, { drill_id: drill, solution });
    editor.submitted(solution);
    return `/practice/${session}/feedback/${location.split("/").pop()}`;
  },
  async signIn(fields) {
    await call("/api/sign-in", fields);
    return location.origin + location.pathname; // Alone, a path such as //name would lead to another site.
  },
};
const WAITING = { drill: "Preparing your drill…", solve: "Reading your solution. This can take a while…" };

/** After a reload, the evaluation that was under way is still running on the server. */
async function awaitFeedback({ session, waitingFor }) {
  for (;;) {
    const { data } = await call(`/api/sessions/${session}/submissions/${waitingFor}`);
    if (data.status === "unscored") throw { message: data.problem };
    if (data.status === "scored") {
      editor.submitted(data.solution);
      return `/practice/${session}/feedback/${waitingFor}`;
    }
    await new Promise((resume) => setTimeout(resume, POLL_MILLISECONDS));
  }
}

function setBusy(form, busy) {
  form.classList.toggle("busy", busy);
  form.querySelector(".waiting").textContent = busy ? (WAITING[form.dataset.does] ?? "One moment…") : "";
  // Not `disabled`, which would throw the keyboard's focus away.
  for (const button of form.querySelectorAll("button")) button.ariaDisabled = busy;
  for (const box of form.querySelectorAll("textarea")) box.readOnly = busy;
}

async function run(form, action) {
  if (form.classList.contains("busy")) return;
  const alert = form.querySelector(".alert");
  alert.textContent = "";
  setBusy(form, true);
  try {
    location.assign(await action());
  } catch (error) {
    setBusy(form, false);
    alert.textContent = error.message;
    if (error.line) editor?.selectLine(error.line);
    alert.scrollIntoView({ block: "nearest" });
  }
}

for (const form of document.querySelectorAll("form[data-does]")) {
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    const fields = Object.fromEntries(new FormData(form, event.submitter));
    run(form, () => actions[form.dataset.does](fields, form.dataset));
  });
  addEventListener("pageshow", (event) => event.persisted && setBusy(form, false));
}
if (solveForm?.dataset.waitingFor) run(solveForm, () => awaitFeedback(solveForm.dataset));

// The server lists no sessions, since an id is all that protects one. This browser remembers its own.
const sessions = recall("sessions") ?? [];
const current = document.querySelector("[data-remember]");
if (current) {
  const others = sessions.filter(({ path }) => path !== current.pathname);
  remember("sessions", [{ path: current.pathname, name: current.textContent }, ...others].slice(0, SESSIONS_REMEMBERED));
}
const recent = document.querySelector("#recent");
for (const { path, name } of recent ? sessions : []) {
  const row = recent.querySelector("ul").appendChild(document.createElement("li"));
  row.append(Object.assign(document.createElement("a"), { href: path, textContent: name }));
  recent.hidden = false;
}

for (const time of document.querySelectorAll("time")) {
  const parts = { day: "numeric", month: "short", hour: "2-digit", minute: "2-digit" };
  time.textContent = new Date(time.dateTime).toLocaleString([], parts);
}
