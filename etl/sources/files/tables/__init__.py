"""Tables that users make themselves: lists of addresses, labels and features, as people save them."""
