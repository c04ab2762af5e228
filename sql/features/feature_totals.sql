-- One row per account: the totals that its features come from. An increment replaces them by merged ones.
FROM account_totals
