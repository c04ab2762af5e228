"""`gtx fetch --follow`: report attacks and suspects as their blocks arrive."""
