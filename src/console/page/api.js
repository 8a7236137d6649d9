// Calls the server. The token goes in a header and is no cookie, so no other page can use it.

const TOKEN = "tailrace-token";
const READ_PATIENCE_MS = 20000;

export function hasToken() {
  return sessionStorage.getItem(TOKEN) !== null;
}

export function keepToken(token) {
  sessionStorage.setItem(TOKEN, token);
}

export function forgetToken() {
  sessionStorage.removeItem(TOKEN);
}

// Throws the server's error, which has a message, a code and a hint, with the HTTP status.
async function call(route, options) {
  const headers = hasToken() ? { Authorization: `Bearer ${sessionStorage.getItem(TOKEN)}` } : {};
  let response;
  let answer;
  try {
    response = await fetch(`api/v1/${route}`, { ...options, headers });
    answer = await response.json();
  } catch {
    throw { message: "Tailrace does not answer", hint: "See whether its manager or `sync` still runs." };
  }
  if (!response.ok) throw { ...answer.error, status: response.status };
  return answer;
}

export function get(route) {
  return call(route, { signal: AbortSignal.timeout(READ_PATIENCE_MS) });
}

export function post(route) {
  return call(route, { method: "POST" });
}
