-- One row per transaction and account that wraps or unwraps ether in it. Before the Glamsterdam fork no log
-- shows where that ether comes from or goes, so the WETH that such an account seems to keep may be another's.
SELECT DISTINCT block_number, transaction_index, topic1[13:] AS holder, address AS token
FROM event_logs
WHERE event = 'wrap' AND address = weth()
