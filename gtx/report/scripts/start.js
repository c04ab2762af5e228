// Show the view that the address bar names, such as #bot/0x1234, so that each view has a link of its own.

const overview = document.getElementById("overview");
const detail = document.getElementById("detail");
const pageTitle = document.title;
let overviewScroll = 0;

async function show() {
  const hash = location.hash;
  const [, kind, encoded] = hash.match(/^#(\w+)\/(.+)/) ?? [];
  if (!Object.hasOwn(VIEWS, kind)) {
    const isReturning = overview.hidden;
    [overview.hidden, detail.hidden, document.title] = [false, true, pageTitle];
    const section = document.getElementById(hash.slice(1));
    if (isReturning && section) section.scrollIntoView();
    else if (isReturning) scrollTo(0, overviewScroll);
    return;
  }
  let view;
  try {
    const id = decodeURIComponent(encoded);
    await lookUp(id);
    view = VIEWS[kind](id) ?? searchView(id);
    document.title = `${id} · ${pageTitle}`;
  } catch (error) {
    view = heading("Error", "This view could not be loaded", element("p.meaning", error.message));
  }
  if (hash !== location.hash) return; // the reader has moved on meanwhile
  [overview.hidden, detail.hidden] = [true, false];
  detail.replaceChildren(element("div.cards", view));
  detail.querySelector("h1").focus();
  scrollTo(0, 0);
}

addEventListener("scroll", () => {
  if (!overview.hidden) overviewScroll = scrollY;
});

document.querySelector("form").onsubmit = event => {
  event.preventDefault();
  const text = event.target.elements.q.value.trim();
  // A block number may be typed as the page shows it, with commas.
  const wanted = /^[\d,]+$/.test(text) ? text.replaceAll(",", "") : text;
  if (wanted) location.hash = route(/^0x[0-9a-f]{40}$/i.test(wanted) ? "account" : "search", wanted);
};

unpack("records").then(async text => {
  const found = JSON.parse(text);
  keep(found);
  fillOverview(found);
  addEventListener("hashchange", show);
  await show();
  document.body.removeAttribute("aria-busy");
});
