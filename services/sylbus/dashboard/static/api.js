// The JSON API.

/** Resolves to the reply, or fails with the server's own words. */
export async function api(method, path, query = {}, body = undefined) {
  const pairs = Object.entries(query).flatMap(([name, value]) =>
    [value].flat().map((one) => [name, one]),
  );
  const search = new URLSearchParams(pairs.filter(([, value]) => value != null && value !== ""));
  const options = body && {
    body: JSON.stringify(body),
    headers: { "content-type": "application/json" },
  };
  const reply = await fetch(`/api/${path}${search.size ? `?${search}` : ""}`, {
    method,
    ...options,
  }).catch(() => {
    throw new Error("The dashboard's server cannot be reached.");
  });
  if (reply.status === 401 && path !== "session") dispatchEvent(new Event("signed-out"));
  const content = await reply.json().catch(() => null);
  if (reply.ok) return content;
  const words = content?.error ?? `the server answered ${reply.status}`;
  throw Object.assign(new Error(sentence(words)), { status: reply.status });
}

export const get = (path, query) => api("GET", path, query);
export const sentence = (words) =>
  words[0].toUpperCase() + words.slice(1) + (/[.?]$/.test(words) ? "" : ".");

export function socket(path, query) {
  return new WebSocket(
    `${location.origin.replace("http", "ws")}/api/${path}?${new URLSearchParams(query)}`,
  );
}
