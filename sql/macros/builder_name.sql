-- What a builder calls itself in a block's header, or else the address that takes the fees. Anyone can write
-- any name there. A client's default, which is its own name or not text at all, names no builder.
CREATE MACRO builder_name(extra_data, fee_recipient) AS if(
    regexp_full_match(trim(try(decode(extra_data))), '\PC+')
        AND NOT regexp_matches(try(decode(extra_data)), '^(nethermind|geth|besu|erigon|reth)\b', 'i'),
    regexp_replace(trim(try(decode(extra_data))), '^(@|by )', ''),
    '0x' || lower(hex(fee_recipient))
)
