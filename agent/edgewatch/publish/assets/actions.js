// Dealing with an incident: buttons where the agent takes them, and otherwise whole commands.

const MUTE_SECONDS = 86400;
const ACTION_PATIENCE = 20; // seconds to wait for the agent's answer

const outcome = html("div.outcome", { role: "status", tabindex: -1 });
let asking = false;

/** In another page's frame, a click could be meant for something else. */
const hasButtons = ({ buttons }) =>
  buttons && window.top === window && /^(localhost|\[::1\]|127(\.\d+){3})$/.test(location.hostname);

const quoted = (word) => (/^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`);

function commandLine({ controls, status }, command, words) {
  const options = ["--broker", controls.broker, "--name", status.name];
  const all = words[0].startsWith("-") ? [...options, "--", ...words] : [...words, ...options];
  return ["edgewatch", command, ...all.map(quoted)].join(" ");
}

function choices({ id, type, sensors, acknowledged }) {
  const name = (type === "change" || sensors.length === 1) && sensors[0]?.name;
  const forIncident = (command, label, meaning, done) => ({
    command,
    label,
    meaning,
    done,
    body: { id },
    words: [id],
  });
  return [
    !acknowledged &&
      forIncident("ack", "Acknowledge", "I have seen it. It stays open", `Acknowledged ${id}.`),
    forIncident("accept", "Accept", "This is the new normal", `Accepted ${id} as the new normal.`),
    forIncident(
      "dismiss",
      "Dismiss",
      "This is harmless, also if it comes again",
      `Dismissed ${id} as harmless.`,
    ),
    name && {
      command: "mute",
      label: "Mute for a day",
      meaning: "Raise no alert for this sensor for a day",
      done: `Muted ${name} for a day.`,
      body: { pattern: name, seconds: MUTE_SECONDS },
      words: [name, "1d"],
    },
  ].filter(Boolean);
}

const UNDO = {
  command: "undo",
  label: "Undo",
  meaning: "Take back the last request, and those that came within an hour of each other before it",
  done: "Undid the last series of requests.",
  body: {},
};

async function act({ command, body, done }) {
  if (asking) return;
  asking = true;
  put(outcome, html("p.info", "Asking the agent…"));
  let error;
  try {
    const answer = await fetch(`/request/${command}`, {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify(body),
      signal: AbortSignal.timeout(1000 * ACTION_PATIENCE),
    });
    error = (await answer.json()).error;
    error &&= `Nothing was changed: ${error}.`;
  } catch {
    error = "The agent did not answer. The history shows whether it carried out the request.";
  }
  await refresh();
  asking = false;
  const undoable = !error && !["ack", "undo"].includes(command);
  const close = html("button.action", { onclick: () => put(outcome) }, "Close");
  put(
    outcome,
    html(`p.${error ? "bad" : "info"}`, html("span", error ?? done), undoable && button(UNDO), close),
  );
  outcome.focus({ preventScroll: true });
}

const button = (choice) =>
  html(
    "button.action",
    { "data-key": choice.command, title: choice.meaning, onclick: () => act(choice) },
    choice.label,
  );

function incidentActions(data, incident) {
  if (!data.controls.requests)
    return html("p.note.actions", "This agent takes no requests: its settings say requests = false.");
  const all = choices(incident);
  if (hasButtons(data.controls)) {
    const help = "Accept a change that is the new normal. Dismiss an alert that was wrong.";
    return html("div.actions", all.map(button), html("p.note", help));
  }
  const items = all.map(({ command, meaning, words }) =>
    html(
      "li",
      { "data-key": command },
      html("span.aside", `${meaning}:`),
      html("code", commandLine(data, command, words)),
    ),
  );
  const login =
    data.controls.login &&
    html("p.note", "Add your login at the broker, as with --username and --password-file.");
  return html("details.commands", html("summary", "Commands for this incident"), html("ul", items), login);
}
