"""Where rows come from: a node, Etherscan or other tools' files."""
