"""What training needs of its accounts. `gtx status` reads these without importing NumPy."""

FEWEST_BOTS = 10
FEWEST_NORMAL_ACCOUNTS = 20
MOST_FEATURES = 500
