// The columns of each kind of table. A phone leaves out the optional ones.

const amountColumn = (title, key, cell, style = "") => ({ title, key, cell, style: `numeric.${style}` });
const linkColumn = (title, key, view, style) => ({ title, key, cell: id => link(view, id), style });
const atMost = (value, row) => (value != null && row.untraced_attacks ? `≤ ${ether(value)}` : ether(value));
const atLeast = (leftOut, spell = ether) => (value, row) => (value != null && row[leftOut] ? `≥ ${spell(value)}` : spell(value));
const probability = (value, row) => (value == null ? "" : value.toFixed(3) + (row.used_in_training ? " †" : ""));

const attackColumn = { title: "Attack", key: "block_number", cell: (_, row) => link("attack", row.attack_id) };
const timeColumn = { title: "Time (UTC)", key: "block_time", cell: time, style: "optional" };
const revenueColumn = amountColumn("Revenue", "revenue_ether", atLeast("unvalued_attacks"));
const leftColumn = amountColumn("Left for the bot", "left_ether", atMost, "optional");
const lossColumns = [
  amountColumn("Lost", "loss_ether", atLeast("unvalued_trades")),
  amountColumn("In dollars", "loss_usd", atLeast("trades_without_dollars", dollars), "optional"),
];

const COLUMNS = {
  attacks: [
    attackColumn,
    timeColumn,
    linkColumn("Bot", "bot_id", "bot", "optional"),
    amountColumn("Victim trades", "trades", grouped, "optional"),
    amountColumn("They lost", "loss_ether", atLeast("unvalued_trades")),
    revenueColumn,
    leftColumn,
  ],
  bots: [
    linkColumn("Bot", "bot_id", "bot"),
    amountColumn("Attacks", "attacks"),
    amountColumn("Victims lost", "loss_ether", atLeast("unvalued_trades"), "optional"),
    revenueColumn,
    amountColumn("Gas", "gas_cost_ether", ether, "optional"),
    amountColumn("Paid directly", "builder_payment_ether", atLeast("untraced_attacks"), "optional"),
    leftColumn,
  ],
  builders: [
    linkColumn("Builder", "builder", "builder"),
    amountColumn("Attacks", "attacks"),
    amountColumn("Received", "to_builders_ether", atLeast("untraced_attacks")),
  ],
  pools: [
    linkColumn("Pool", "pool", "pool"),
    { title: "Tokens", key: "tokens", cell: tokenPair, style: "optional" },
    { title: "Exchange", key: "protocol", cell: exchangeName, style: "optional" },
    amountColumn("Attacks", "attacks"),
    ...lossColumns,
  ],
  victims: [linkColumn("Account", "address", "account"), amountColumn("Times", "times_sandwiched"), lossColumns[0]],
  trades: [
    attackColumn,
    timeColumn,
    linkColumn("Victim", "address", "account", "optional"),
    linkColumn("Bot", "bot_id", "bot", "optional"),
    amountColumn("Received less", "loss_share", orUnknown(percent)),
    ...lossColumns,
  ],
  accounts: [
    linkColumn("Account", "address", "account"),
    { title: "Verdict", key: "verdict", cell: badge },
    { ...amountColumn("Probability", "probability", probability, "optional"), ifAny: true },
    amountColumn("Attacks", "attacks"),
    amountColumn("Times sandwiched", "times_sandwiched", grouped, "optional"),
  ],
  suspects: [
    linkColumn("Account", "address", "account"),
    { title: "Verdict", key: "verdict", cell: (verdict, row) => [badge(verdict), row.user_label === 0 && element("small", " You labelled it normal")] },
    { ...amountColumn("Probability", "probability", probability), ifAny: true },
    { title: "Main reason", key: "reasons", cell: reasons => reasons?.[0] ?? "", style: "optional.prose", ifAny: true },
  ],
  steps: [
    { title: "Position", key: "transaction_index" },
    { title: "Role", key: "role", cell: role => element(`span.verdict.${role === "victim" ? "victim" : "proven"}`, role) },
    linkColumn("Sender", "address", "account"),
    { title: "Transaction", key: "transaction_hash", cell: hash => explorerLink("tx", hash) },
    amountColumn("Paid", "amount_in", (amount, row) => (amount == null ? "" : tokenAmount(amount, row.token_in))),
    amountColumn("Got", "amount_out", (amount, row) => (amount == null ? "" : tokenAmount(amount, row.token_out))),
    amountColumn("Lost", "loss_ether", (_, row) => (row.role === "victim" ? lossOf(row) : "")),
  ],
};

function exchangeName(protocol) {
  return protocol.replaceAll("_", " ").replace(/\b\w/g, letter => letter.toUpperCase());
}

function tokenPair(tokens) {
  return tokens.map((token, at) => [at > 0 && " / ", tokenName(token)]);
}

function lossOf(trade) {
  const worth = [trade.loss_share != null && percent(trade.loss_share), trade.loss_ether != null && ether(trade.loss_ether)];
  const method = trade.loss_method === "estimated" && "estimated";
  return element("span", tokenAmount(trade.loss, trade.token_out), element("small.below", [...worth, method].filter(Boolean).join(" · ")));
}
