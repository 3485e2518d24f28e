// Talking to the server, with its progress and its errors shown in the notice.

import { h, put, sentence, sleep } from "./dom.js";

const notice = document.querySelector("#notice");

export function showError(error) {
  if (error.name !== "AbortError") put(notice, h("p.error", {}, sentence(error.message)));
}

export function clearNotice() {
  put(notice);
}

function showProgress({ done, text }) {
  const bar = h("progress", { value: done || null, "aria-label": text });
  put(notice, h("p.progress", { "aria-live": "off" }, bar, text));
}

export function query(values) {
  const given = Object.entries(values).filter(([, value]) => value || value === 0);
  return new URLSearchParams(given).toString().replaceAll("%2C", ",");
}

async function send(path, options) {
  const response = await fetch(`api/${path}`, options).catch(() => null);
  const body = await response?.json().catch(() => null);
  options.signal?.throwIfAborted();
  if (!response) throw new Error("The server does not answer. Start it again: no match is lost.");
  if (!body) throw new Error("The server failed. Its terminal says why.");
  if (!response.ok) throw Object.assign(new Error(body.error), { status: response.status });
  return { body, waiting: response.status === 202 };
}

export async function get(path, values, signal) {
  for (let waited = false; ; waited = true) {
    const { body, waiting } = await send(`${path}?${query(values)}`, { signal });
    if (!waiting) {
      if (waited) clearNotice();
      return body;
    }
    showProgress(body);
    await sleep(200);
  }
}

// Gives null if the answer is not ready. A file is sent as it is.
export async function post(path, content, signal) {
  const options =
    content instanceof Blob
      ? { body: content }
      : { body: JSON.stringify(content), headers: { "Content-Type": "application/json" } };
  const { body, waiting } = await send(path, { method: "POST", signal, ...options });
  return waiting ? null : body;
}
