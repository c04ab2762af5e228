"""`gtx check`: is this a bot, and was it sandwiched?"""
