// Calls to the server.

import { $, confirmed } from "./dom.js";

export const server = await (await fetch("review")).json();
const wanted = new URLSearchParams(location.search).get("model");
export const model = server.models.find(({ id }) => id === wanted) ?? server.models[0];

/** `body` is JSON or a file. Asks for the token when the server wants it, and throws its refusals. */
export async function call(method, path, { query = {}, body } = {}) {
  const headers = { "content-type": body instanceof Blob ? "application/octet-stream" : "application/json" };
  if (sessionStorage.token) headers.authorization = `Basic ${sessionStorage.token}`;
  const url = `review/${encodeURIComponent(model.id)}/${path}?${new URLSearchParams(query)}`;
  const response = await fetch(url, { method, headers, body: body instanceof Blob ? body : JSON.stringify(body) })
    .catch(() => Promise.reject(new Error("The server does not answer. Your ticks are kept: try again.")));
  if (response.status === 403 && server.writing === "token" && (await confirmed($("sign-in")))) {
    sessionStorage.token = btoa(String.fromCharCode(...new TextEncoder().encode(`:${$("token").value}`)));
    $("token").value = "";
    return call(method, path, { query, body });
  }
  if (!response.ok) throw new Error((await response.json().catch(() => ({}))).detail ?? response.statusText);
  return response.headers.get("content-type") === "application/json" && response.status !== 204
    ? response.json()
    : response.blob();
}
