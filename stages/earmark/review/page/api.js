// Calls to the server. Each carries the token from the link that `earmark review` printed.

/** Move a token from the address into storage, which other tabs share and other ports do not. */
export function takeToken() {
  const given = location.hash.match(/^#token=([\w-]+)$/);
  if (!given) return;
  localStorage.setItem("token", given[1]);
  history.replaceState(null, "", "/");
}

export const token = () => localStorage.getItem("token") ?? "";

export async function call(path, query = {}, options = {}) {
  const given = Object.entries(query).filter(([, value]) => value !== null && value !== undefined);
  const headers = { Authorization: `Bearer ${token()}` };
  const address = `/api/${path}?${new URLSearchParams(given)}`;
  const response = await fetch(address, { ...options, headers }).catch(() => {
    throw new Error("Earmark has stopped. Run “earmark review” again, and open its link.");
  });
  if (!response.ok) throw new Error((await response.json()).error);
  return response;
}

export const get = async (path, query) => (await call(path, query)).json();

export const getBytes = async (path, query) => (await call(path, query)).arrayBuffer();

export async function post(path, body, query) {
  const isFile = body instanceof Blob;
  // With keepalive, a verdict given just before a reload still arrives.
  const options = isFile ? { body } : { body: JSON.stringify(body), keepalive: true };
  return (await call(path, query, { method: "POST", ...options })).json();
}

/** Keep the promises of the `size` most recent calls, but none that failed. */
export function remembered(size, load) {
  const kept = new Map();
  return (...values) => {
    const key = JSON.stringify(values);
    const promise = kept.get(key) ?? load(...values);
    kept.delete(key);
    kept.set(key, promise);
    if (kept.size > size) kept.delete(kept.keys().next().value);
    promise.catch(() => kept.delete(key));
    return promise;
  };
}

export const extentOf = remembered(100, (file) => get("recording", { file }));
