"""`gtx serve`: the report and a small JSON API over HTTP."""
