// The records that the views are drawn from. They come packed in the page, or from `gtx serve`.

const KEYS = { attacks: "attack_id", bots: "bot_id", builders: "builder", pools: "pool", accounts: "address", tokens: "token" };

const records = Object.fromEntries(Object.keys(KEYS).map(kind => [kind, new Map()]));
const all = kind => [...records[kind].values()];

function keep(found) {
  for (const [kind, key] of Object.entries(KEYS)) for (const row of found[kind]) records[kind].set(row[key], row);
}

function unpack(id) {
  const text = atob(document.getElementById(id).textContent);
  const bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).text();
}

// Whether any text in a record, however deeply nested, contains the lower-case `wanted`.
function mentions(value, wanted) {
  if (typeof value === "string") return value.toLowerCase().includes(wanted);
  return typeof value === "object" && value != null && Object.values(value).some(each => mentions(each, wanted));
}

// Accounts with nothing but a low score are many, so they are lines of text, unpacked at the first search.
let ordinaryAccounts;

// Add to `records` whatever else is known about this text.
async function lookUp(text) {
  if (settings.served) {
    const reply = await fetch(`api/search?q=${encodeURIComponent(text)}`);
    if (!reply.ok) throw new Error((await reply.json()).error);
    return keep(await reply.json());
  }
  const wanted = text.toLowerCase();
  if (!/^(0x)?[0-9a-f]{1,40}$/.test(wanted) || records.accounts.has(wanted)) return;
  const lines = await (ordinaryAccounts ??= unpack("ordinary-accounts"));
  for (let at = lines.indexOf(wanted), found = 0; at >= 0 && found < settings.most_matches; found++) {
    const end = lines.indexOf("\n", at);
    const [address, verdict, probability, trained, label] = lines.slice(lines.lastIndexOf("\n", at) + 1, end).split(",");
    const score = { probability: probability ? Number(probability) : null, used_in_training: Boolean(trained) };
    records.accounts.set(address, { address, verdict: verdict || null, ...score, user_label: label ? Number(label) : null, attacks: 0, times_sandwiched: 0 });
    at = lines.indexOf(wanted, end);
  }
}
