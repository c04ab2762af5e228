-- A token, or WETH for the address by which some exchanges mean ether itself.
CREATE MACRO replace_ether(token) AS if(token = unhex(repeat('ee', 20)), weth(), token)
