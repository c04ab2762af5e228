-- Where minted tokens come from, and burnt ones go.
CREATE MACRO zero_address() AS unhex(repeat('00', 20))
