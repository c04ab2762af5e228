// Elements, numbers and links. Text only ever enters the page as text, never as markup.

const settings = JSON.parse(document.getElementById("settings").textContent);

// `element("p.note", {id: "x"}, "text", child)`. Children that are null or false are left out.
function element(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const isDrawing = ["svg", "path"].includes(tag);
  const made = isDrawing ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  made.classList.add(...classes.filter(Boolean));
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) made[name] = value;
    else if (value != null) made.setAttribute(name, value);
  }
  made.append(...children.flat(Infinity).filter(child => child != null && child !== false));
  return made;
}

const formatter = options => new Intl.NumberFormat("en-US", options).format;
const grouped = formatter({ maximumFractionDigits: 0 });
const twoDigits = formatter({ maximumSignificantDigits: 2 });
const threeDigits = formatter({ maximumSignificantDigits: 3 });
const compact = formatter({ notation: "compact", maximumSignificantDigits: 4 });
const scientific = formatter({ notation: "scientific", maximumSignificantDigits: 3 });
const withCents = formatter({ style: "currency", currency: "USD" });
const wholeDollars = formatter({ style: "currency", currency: "USD", maximumFractionDigits: 0 });
const percent = formatter({ style: "percent", maximumFractionDigits: 1, maximumSignificantDigits: 1, roundingPriority: "morePrecision" });
const signedPercent = formatter({ style: "percent", maximumSignificantDigits: 2, signDisplay: "exceptZero" });

function number(value) {
  const size = Math.abs(value);
  if (size >= 1e15 || (size > 0 && size < 1e-9)) return scientific(value).toLowerCase();
  return size >= 1e7 ? compact(value) : size >= 100 ? grouped(value) : threeDigits(value);
}

const orUnknown = spell => value => (value == null ? element("span.unknown-value", "unknown") : spell(value));
const ether = orUnknown(value => {
  const size = Math.abs(value);
  if (size < 5e-19) return `0 ${settings.coin}`; // under half a wei, so only an error of rounding
  if (size < 1e-9) return `${number(value * 1e18)} wei`;
  if (size < 1e-6) return `${number(value * 1e9)} gwei`;
  return `${size < 0.001 ? twoDigits(value) : number(value)} ${settings.coin}`;
});
const dollars = orUnknown(value => (Math.abs(value) < 10 ? withCents : wholeDollars)(value));
const count = (many, noun) => `${grouped(many)} ${noun}${many === 1 ? "" : "s"}`;
const time = text => text.slice(0, 16).replace("T", " ");
const isHex = text => /^0x[0-9a-f]{40,64}$/.test(text);

// An address or hash is in the page whole, to be copied and printed. On a screen its middle is hidden.
function name(text) {
  if (!isHex(text)) return element("bdi", text);
  // Many bots choose an address that begins with zeros, so only its end tells it from the others.
  const [start, end] = text.startsWith("0x0000") ? [4, -8] : [8, -4];
  return element("span.hex", { title: text }, text.slice(0, start), element("span", text.slice(start, end)), text.slice(end));
}

const route = (view, id) => `#${view}/${encodeURIComponent(id)}`;
const link = (view, id, label) => (id == null ? "" : element("a", { href: route(view, id) }, label ?? name(id)));

function explorerLink(page, id, label = name(id)) {
  if (!settings.explorer) return label;
  const href = `${settings.explorer}/${page}/${encodeURIComponent(id)}`;
  return element("a.outside", { href, target: "_blank", rel: "noopener noreferrer" }, label);
}

const badge = verdict => (verdict ? element(`span.verdict.${verdict}`, verdict) : "");

// Anybody can give a token any symbol, so the address goes with it.
function tokenName(token) {
  if (token == null) return "an unknown token";
  const symbol = records.tokens.get(token)?.symbol;
  return symbol ? element("bdi.symbol", { title: token }, symbol) : name(token);
}

function tokenAmount(amount, token) {
  if (amount == null) return element("span.unknown-value", "unknown");
  const decimals = records.tokens.get(token)?.decimals;
  const units = decimals == null ? " units of " : " ";
  return element("span", { title: `${amount} in its smallest unit` }, number(amount / 10 ** (decimals ?? 0)), units, tokenName(token));
}
