"""`gtx cascade`: train, test and use models on a store."""
