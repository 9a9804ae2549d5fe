COPY (
  SELECT
    'A-' || n AS order_id,
    n::INTEGER - 2 AS small,
    18446744073709551612::UBIGINT + n::UBIGINT AS unsigned,
    (-12345678901234567890123 + n)::DECIMAL(38, 0) AS wide,
    (n / 2)::DECIMAL(9, 2) AS scaled,
    ('123e4567-e89b-12d3-a456-42661417400' || n)::UUID AS uuid,
    { 'id': nullif(n, 2) } AS nested,
    [n] AS list,
    n::DOUBLE AS inexact
  FROM range(1, 4) AS numbers (n)
) TO 'types.parquet' (COMPRESSION zstd);
COPY (
  SELECT 'K' || n AS order_id FROM range(1, 5001) AS numbers (n)
) TO 'groups.parquet' (COMPRESSION gzip, ROW_GROUP_SIZE 2048, PARQUET_VERSION v2);
