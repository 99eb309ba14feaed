// The address names the section and what it shows, so that Back and a reload both work.

export function route() {
  const [name, query] = location.hash.slice(1).split("?");
  return { name, query: Object.fromEntries(new URLSearchParams(query)) };
}

export function go(name, query = {}) {
  const given = Object.entries(query).filter(([, value]) => value !== null);
  location.hash = given.length ? `${name}?${new URLSearchParams(given)}` : name;
}
