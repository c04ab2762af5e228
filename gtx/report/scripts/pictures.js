// Where the money went, and how an attack moved a pool's price.

const figure = (title, value, detail, style = "") =>
  element(`div.${style}`, element("dt", title), element("dd", value, detail && element("small.below", detail)));

// `sums` is one attack, or the totals of many.
function moneyPicture(sums) {
  const isUntraced = sums.untraced_attacks > 0;
  const parts = [
    ["burnt", "Burnt as base fee", sums.gas_cost_ether == null ? null : sums.gas_cost_ether - sums.tip_ether, ether],
    ["tips", "Tips to builders", sums.tip_ether, ether],
    ["direct", "Paid to builders directly", sums.builder_payment_ether, atLeast("untraced_attacks")],
    [isUntraced ? "kept.at-most" : "kept", "Left for the bot" + (sums.bots > 1 ? "s" : ""), sums.left_ether, atMost],
  ];
  const share = (value, style) =>
    value != null && sums.revenue_ether > 0 && `${style.endsWith("at-most") ? "at most " : ""}${percent(value / sums.revenue_ether)} of revenue`;
  const bar = element("div.split", parts.map(([style, title, value]) => value > 0 && element(`i.${style}`, { title, style: `flex:${value * 1e9}` })));
  const isOne = "attack_id" in sums;
  const notes = [
    sums.unvalued_attacks > 0 &&
      (isOne
        ? "No price is known for what the attacker gained."
        : `These sums leave out ${count(sums.unvalued_attacks, "attack")} whose gains have no known price, and their costs.`),
    isUntraced &&
      `Without traces, direct payments to the builder are unknown${isOne ? "" : ` for ${count(sums.untraced_attacks, "attack")}`}, ` +
        "so any of the striped part may have gone that way. “gtx fetch --traces” tells how much.",
  ];
  return [
    element(
      "dl.figures",
      figure("Revenue", ether(sums.revenue_ether), sums.revenue_usd != null && dollarsOf(sums.revenue_usd, sums.attacks_without_dollars, "attack")),
      parts.map(([style, title, value, spell]) => figure(title, spell(value, sums), share(value, style), `part.${style}`)),
    ),
    sums.revenue_ether != null && bar,
    element("p.note", notes.filter(Boolean).join(" ")),
  ];
}

function dollarsOf(sum, leftOut, noun) {
  return dollars(sum) + (leftOut ? `, without ${count(leftOut, noun)}` : "");
}

function lossFigure(title, sums, style) {
  const inDollars = sums.loss_usd != null && dollarsOf(sums.loss_usd, sums.trades_without_dollars, "trade");
  return figure(title, atLeast("unvalued_trades")(sums.loss_ether, sums), inDollars, style);
}

function lossNote(sums) {
  const notes = [
    sums.estimated_trades > 0 && `The loss is an estimate for ${grouped(sums.estimated_trades)} of ${count(sums.trades, "trade")}.`,
    sums.unvalued_trades > 0 && `Sums leave out ${count(sums.unvalued_trades, "trade")} whose loss has no known worth.`,
  ];
  return element("p.note", notes.filter(Boolean).join(" "));
}

// Each dot is the price that one trade paid or got for the token, in the pool's dollars or ether if it has them.
function pricePicture(pool, victims) {
  const rank = token => records.tokens.get(token)?.quote_rank ?? 0;
  const isSale = rank(pool.token_out) > rank(pool.token_in);
  const [priced, quote] = isSale ? [pool.token_in, pool.token_out] : [pool.token_out, pool.token_in];
  const [opens, closes] = isSale ? ["sells", "buys"] : ["buys", "sells"];
  // A rate is token_in per token_out, so a sale's price is its inverse.
  const priceAt = rate => (rate ? (isSale ? 1 / rate : rate) : null);
  const point = (label, style, rate, fairRate) => ({ label, style, price: priceAt(rate), fairPrice: priceAt(fairRate) });
  const points = [
    point(`Front ${opens}`, "attacker", pool.front_amount_in / pool.front_amount_out),
    ...victims.map(({ amount_in, amount_out, loss_share }) =>
      point(`Victim ${opens}`, "victim", amount_in / amount_out, loss_share == null ? null : (amount_in / amount_out) * (1 - loss_share)),
    ),
    point(`Back ${closes}`, "attacker", pool.back_amount_out / pool.back_amount_in),
  ].filter(({ price }) => Number.isFinite(price) && price > 0);
  if (points.length < 2) return null;

  const prices = points.flatMap(({ price, fairPrice }) => [price, fairPrice ?? price]);
  const [low, high] = [Math.min(...prices), Math.max(...prices)];
  const x = at => (100 * (at + 0.5)) / points.length;
  const y = price => 84 - (66 * (price - low)) / (high - low || 1);
  const change = price => signedPercent(price / points[0].price - 1);
  const path = (style, d) => element(`path.${style}`, { d });
  const label = (style, at, top, text) => element(`span.${style}`, { style: `left:${x(at)}%;top:${top}%` }, text);
  const hasRoom = at => points.length <= 6 || at === 0 || at === points.length - 1;

  const marks = points.map(({ style, price, fairPrice }, at) => [
    fairPrice && path("line.victim.loss", `M${x(at)} ${y(price)}V${y(fairPrice)}`),
    fairPrice && path("dots.large.fair", `M${x(at)} ${y(fairPrice)}h.01`),
    path(`dots.larger.${style}`, `M${x(at)} ${y(price)}h.01`),
  ]);
  const labels = points.map(({ label: text, price, fairPrice }, at) => hasRoom(at) && [
    label(isSale && fairPrice ? "actual.under" : "actual.above", at, y(price), change(price)),
    fairPrice && label(isSale ? "above" : "under", at, y(fairPrice), change(fairPrice)),
    label("step", at, 100, text),
  ]);
  const described = points.map(({ label: text, price }) => `${text} at ${change(price)}`).join("; ");
  const drawing = element(
    "svg",
    { viewBox: "0 0 100 100", preserveAspectRatio: "none", role: "img", "aria-label": described },
    path("line.guide", `M0 ${y(points[0].price)}H100`),
    path("line.course", "M" + points.map(({ price }, at) => `${x(at)} ${y(price)}`).join("L")),
    marks,
  );
  return element(
    "figure",
    element("figcaption", "Price of ", tokenName(priced), " in ", tokenName(quote), ", pool ", link("pool", pool.pool)),
    element("div.price", drawing, labels),
  );
}
