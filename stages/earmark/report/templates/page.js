// One player stops another.
document.addEventListener("play", (event) => {
  for (const player of document.querySelectorAll("audio")) {
    if (player !== event.target) player.pause();
  }
}, true);

// The project's name comes from the page's address, so that every clone has the same page.
const folder = location.pathname.match(/([^/]+)\/data\/reports\/[^/]+\/[^/]*$/);
if (folder) {
  const project = decodeURIComponent(folder[1]);
  document.getElementById("project").textContent = `${project} / `;
  document.title = `${project} / ${document.title}`;
}
