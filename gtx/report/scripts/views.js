// The overview's tables, and the view of one attack, bot, account, pool, builder or search.

const MEANINGS = {
  proven: "Balances on the chain prove that it took part in a sandwich attack.",
  labelled: "The labels call it an attacker. The stored blocks show no attack of its own.",
  linked: "It calls the contract of a proven bot. The stored blocks show no attack of its own.",
  suspected: "Only the model takes it for an attacker, which proves nothing.",
  normal: "The stored blocks show no attack of its own.",
  unknown: "Too little was seen of it to judge.",
};

const simulatedTag = () => settings.simulated && element("span.tag", "simulated");
const card = (title, ...content) => element("section", element("h2", title, " ", simulatedTag()), content);
const tableCard = (title, columns, rows, options) => rows.length > 0 && card(title, table(title, columns, rows, options));
const facts = pairs => element("dl.facts", pairs.filter(Boolean).map(([title, value]) => element("div", element("dt", title), element("dd", value))));
const largestFirst = (rows, key) => rows.sort(comparing(key, true));
const attacksWhere = isWanted => largestFirst(all("attacks").filter(isWanted), "revenue_ether");

function heading(kind, title, ...content) {
  return element("section.subject", element("p.kind", kind, " ", simulatedTag()), element("h1", { tabindex: -1 }, title), content);
}

function tradesIn(attacks, isWanted = () => true) {
  const ofAttack = ({ attack_id, block_number, block_time, bot_id, victims }) =>
    victims.filter(isWanted).map(trade => ({ attack_id, block_number, block_time, bot_id, ...trade }));
  return largestFirst(attacks.flatMap(ofAttack), "loss_ether");
}

function fillOverview({ totals, counts }) {
  const accounts = all("accounts");
  const rowsOf = {
    attacks: attacksWhere(() => true),
    bots: all("bots"),
    builders: all("builders"),
    pools: all("pools"),
    victims: largestFirst(accounts.filter(account => account.times_sandwiched), "loss_ether"),
    suspects: largestFirst(accounts.filter(account => account.is_suspect), "probability"),
  };
  for (const place of document.querySelectorAll("[data-table]")) {
    const kind = place.dataset.table;
    place.replaceWith(table(kind, COLUMNS[kind], rowsOf[kind], { total: counts[kind] }));
  }
  if (!totals.attacks) return;
  document.querySelector("[data-money]").replaceWith(element("div", moneyPicture({ ...totals, bots: counts.bots })));
  document.querySelector("[data-loss-note]").replaceWith(lossNote(totals));
  const toBuilders = totals.revenue_ether > 0 && `${totals.untraced_attacks ? "at least " : ""}${percent(totals.to_builders_ether / totals.revenue_ether)} of what bots took`;
  document.querySelector(".totals").prepend(
    figure("Attacks", grouped(totals.attacks), `by ${count(counts.bots, "bot")}`),
    lossFigure("Victims lost", totals, "victim"),
    figure("Bots took", atLeast("unvalued_attacks")(totals.revenue_ether, totals), "before their costs", "attacker"),
    figure("Builders got", atLeast("untraced_attacks")(totals.to_builders_ether, totals), toBuilders, "tips"),
  );
}

// An attack's transactions in block order, with a row for each pool that one of them trades in.
function stepsOf(attack) {
  const legs = attack.leg_indexes.flatMap((transaction_index, at) => {
    const leg = { transaction_index, address: attack.senders[at], transaction_hash: attack.leg_hashes[at] };
    const trade = (role, pool, token_in, amount_in, token_out, amount_out) => ({ role, ...leg, pool, token_in, amount_in, token_out, amount_out });
    const backs = attack.pools.filter(each => each.back_index === transaction_index);
    const fronts = attack.pools.filter(each => each.front_index === transaction_index);
    const trades = [
      ...backs.map(each => trade("back", each.pool, each.token_out, each.back_amount_in, each.token_in, each.back_amount_out)),
      ...fronts.map(each => trade("front", each.pool, each.token_in, each.front_amount_in, each.token_out, each.front_amount_out)),
    ];
    return trades.length ? trades : [{ role: "leg", ...leg }];
  });
  return [...legs, ...attack.victims.map(trade => ({ role: "victim", ...trade }))].sort(comparing("transaction_index"));
}

function attackView(id) {
  const attack = records.attacks.get(id);
  if (!attack) return null;
  const between = pool => trade => trade.pool === pool.pool && pool.front_index < trade.transaction_index && trade.transaction_index < pool.back_index;
  const pictures = attack.pools.map(pool => pricePicture(pool, attack.victims.filter(between(pool)))).filter(Boolean);
  const steps = stepsOf(attack);
  const legend = [["attacker", "The attacker"], ["victim", "A victim's price"], ["fair", "Its price without the attack"]];
  return [
    heading(
      "Attack",
      `Sandwich in block ${grouped(attack.block_number)}`,
      facts([
        ["Bot", link("bot", attack.bot_id)],
        ["Time (UTC)", time(attack.block_time)],
        ["Block", explorerLink("block", attack.block_number, grouped(attack.block_number))],
        ["Builder", link("builder", attack.builder)],
      ]),
      element(
        "dl.figures",
        figure("Victim trades", grouped(attack.trades)),
        lossFigure("They lost", attack),
        figure("The bot took", ether(attack.revenue_ether), "before its costs"),
      ),
      lossNote(attack),
    ),
    pictures.length > 0 &&
      card(
        "How the price moved",
        element("p", "The average price of each trade, fees included, compared with the front's."),
        element("ul.legend", legend.map(([style, text]) => element("li", element(`i.${style}`), text))),
        element("div.panels", pictures),
      ),
    card(
      "What happened, in order",
      table("Steps", COLUMNS.steps, steps, { firstRows: steps.length, style: "stacked" }),
      steps.some(step => step.role === "leg") && element("p.note", "The amounts of a leg in between are counted with the front or the back."),
    ),
    card(
      "Where the money went",
      moneyPicture(attack),
      facts([["The attacker's balances changed by", attack.balances.map(({ token, amount }) => element("div", amount > 0 && "+", tokenAmount(amount, token)))]]),
    ),
  ];
}

function botView(id) {
  const bot = records.bots.get(id);
  if (!bot) return null;
  const attacks = attacksWhere(attack => attack.bot_id === id);
  return [
    heading(
      "Bot",
      name(id),
      facts([
        ["First attack (UTC)", time(bot.first_time)],
        ["Last attack", time(bot.last_time)],
        settings.explorer && isHex(id) && ["Explorer", explorerLink("address", id)],
      ]),
      element("dl.figures", figure("Attacks", grouped(bot.attacks)), figure("Victim trades", grouped(bot.trades)), lossFigure("They lost", bot)),
      lossNote(bot),
    ),
    card("What it made", moneyPicture(bot)),
    tableCard("Its attacks", without("bot_id", COLUMNS.attacks), attacks, { total: bot.attacks }),
    tableCard("Its victims", without("bot_id", COLUMNS.trades), tradesIn(attacks), { total: bot.trades }),
    tableCard("Its accounts", COLUMNS.accounts, largestFirst(all("accounts").filter(each => each.bot_id === id), "attacks")),
  ];
}

function accountView(address) {
  const account = records.accounts.get(address.toLowerCase());
  if (!account) return null;
  address = account.address;
  const attacks = attacksWhere(attack => attack.contract === address || attack.senders.includes(address));
  const trades = tradesIn(all("attacks"), trade => trade.address === address);
  const isScored = account.probability != null;
  return [
    heading(
      "Account",
      name(address),
      element("p.meaning", badge(account.verdict), " ", MEANINGS[account.verdict] ?? "It has not been scored, and the stored blocks show no attack of its own."),
      facts([
        account.bot_id != null && ["Bot", link("bot", account.bot_id)],
        account.user_label != null && ["Your label", account.user_label ? "attacker" : "normal"],
        settings.explorer && ["Explorer", explorerLink("address", address)],
      ]),
      element(
        "dl.figures",
        figure("Attacks", grouped(account.attacks)),
        figure("Times sandwiched", grouped(account.times_sandwiched)),
        account.times_sandwiched > 0 && lossFigure("Lost", account),
        isScored && figure("The model's probability", account.probability.toFixed(3), account.used_in_training && "It was trained on this account"),
      ),
      isScored && document.querySelector("#scores-behind")?.firstElementChild.cloneNode(true),
    ),
    account.reasons?.length > 0 && card("Why the model suspects it", element("ul.reasons", account.reasons.map(reason => element("li", reason)))),
    tableCard("Its attacks", COLUMNS.attacks, attacks, { total: account.attacks }),
    tableCard("Its sandwiched trades", without("address", COLUMNS.trades), trades, { total: account.trades ?? 0 }),
  ];
}

function poolView(id) {
  const pool = records.pools.get(id);
  if (!pool) return null;
  const attacks = attacksWhere(attack => attack.victims.some(trade => trade.pool === id));
  return [
    heading(
      "Pool",
      name(id),
      facts([
        ["Exchange", exchangeName(pool.protocol)],
        ...pool.tokens.map(token => ["Token", explorerLink("token", token, tokenName(token))]),
        settings.explorer && id.length === 42 && ["Explorer", explorerLink("address", id)],
      ]),
      element("dl.figures", figure("Attacks", grouped(pool.attacks)), figure("Victim trades", grouped(pool.trades)), lossFigure("They lost", pool)),
      lossNote(pool),
    ),
    tableCard("Its victims", COLUMNS.trades, tradesIn(attacks, trade => trade.pool === id), { total: pool.trades }),
  ];
}

function builderView(id) {
  const builder = records.builders.get(id);
  if (!builder) return null;
  return [
    heading("Builder", name(id), element("p.meaning", "Builders name themselves in their blocks, and nothing checks the name.")),
    card("The attacks in its blocks", moneyPicture(builder)),
    tableCard("Attacks", COLUMNS.attacks, attacksWhere(attack => attack.builder === id), { total: builder.attacks }),
  ];
}

function searchView(text) {
  const wanted = text.toLowerCase();
  const tokens = all("tokens").filter(token => mentions(token, wanted)).map(token => token.token);
  const names = attack => [attack.attack_id, attack.bot_id, attack.builder, attack.contract, attack.senders, attack.leg_hashes,
    attack.victims.map(trade => [trade.address, trade.transaction_hash, trade.pool])];
  const found = [
    tableCard("Bots", COLUMNS.bots, all("bots").filter(bot => mentions(bot.bot_id, wanted))),
    tableCard("Accounts", COLUMNS.accounts, all("accounts").filter(account => mentions(account.address, wanted))),
    tableCard("Pools", COLUMNS.pools, all("pools").filter(pool => mentions(pool.pool, wanted) || pool.tokens.some(token => tokens.includes(token)))),
    tableCard("Builders", COLUMNS.builders, all("builders").filter(builder => mentions(builder.builder, wanted))),
    tableCard("Attacks", COLUMNS.attacks, attacksWhere(attack => mentions(names(attack), wanted))),
  ].filter(Boolean);
  const advice = found.length
    ? `A search adds up to ${grouped(settings.most_matches)} matches of each kind, so give more characters if you miss one.`
    : "Nothing here matches. That does not clear an account: “gtx check” reads its history.";
  const leftOut = document.querySelector("#left-out")?.firstElementChild.cloneNode(true);
  return [heading("Search", element("bdi", text), element("p.meaning", advice), leftOut), found];
}

const without = (key, columns) => columns.filter(column => column.key !== key);
const VIEWS = { attack: attackView, bot: botView, account: accountView, pool: poolView, builder: builderView, search: searchView };
