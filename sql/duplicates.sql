-- The business keys that a read_committed consumer gets more than once, with their causes, over the Parquet exports
-- of any number of brokers (format version 1). DuckDB and Spark both run it as it is.
-- It reads the views `records` and `replicas`; docs/parquet.md defines them.
WITH
-- A broker that was down while a topic was re-created still exports the old one. The newest metadata knows better.
current_topics AS (
  SELECT
    topic,
    topic_id
  FROM (
    SELECT
      topic,
      topic_id,
      row_number() OVER (
        PARTITION BY topic ORDER BY metadata_time DESC NULLS LAST, last_timestamp DESC NULLS LAST, topic_id ASC
      ) AS place
    FROM replicas
    WHERE topic_id IS NOT NULL
  ) AS ranked
  WHERE place = 1
),

-- Each partition counts once. The longest log may be a deposed leader's, so the leader epoch comes first.
-- Outcomes are taken from that copy too: one that lags lacks the last markers.
leading_copies AS (
  SELECT
    replica,
    log_start
  FROM (
    SELECT
      r.replica,
      max(r.log_start_offset) OVER (PARTITION BY r.topic, r.partition) AS log_start,
      row_number() OVER (
        PARTITION BY r.topic, r.partition
        ORDER BY r.leader_epoch DESC, r.log_end_offset DESC, r.is_damaged ASC, r.bytes DESC, r.replica ASC
      ) AS place
    FROM replicas AS r LEFT JOIN current_topics AS t ON r.topic = t.topic
    -- In both engines, such a cast fails the query with its text.
    WHERE CASE
      WHEN r.format_version <> 1
        THEN cast('this query needs format version 1, not ' || cast(r.format_version AS STRING) AS BOOLEAN)
      WHEN r.key IS NULL THEN cast(r.topic || ' was exported without --key' AS BOOLEAN)
      ELSE r.topic_id IS NULL OR r.topic_id = t.topic_id
    END
  ) AS ranked
  WHERE place = 1
),

delivered AS (
  SELECT
    r.topic,
    r.business_key,
    r.partition AS part,
    r.offset AS off,
    r.segment,
    r.position AS byte,
    r.timestamp AS ms,
    r.producer_id,
    r.producer_epoch,
    r.content_hash
  FROM records AS r INNER JOIN leading_copies AS l ON r.replica = l.replica
  WHERE r.offset >= l.log_start AND r.outcome IN ('plain', 'committed', 'unmarked') AND r.business_key IS NOT NULL
),

repeated_keys AS (
  SELECT
    topic,
    business_key
  FROM delivered
  GROUP BY topic, business_key
  HAVING count(*) > 1
),

repeated AS (
  SELECT d.* FROM delivered AS d INNER JOIN repeated_keys AS k ON d.topic = k.topic AND d.business_key = k.business_key
),

-- Each copy is held against the first of its key. Where they have several causes, the highest names it.
copies AS (
  SELECT
    topic,
    business_key,
    part,
    off,
    content_hash,
    CASE
      WHEN row_number() OVER earlier = 1 THEN 0
      WHEN
        producer_id IS NULL AND first_value(producer_id) OVER earlier IS NULL
        AND part = first_value(part) OVER earlier
        AND (segment <> first_value(segment) OVER earlier OR byte <> first_value(byte) OVER earlier)
        AND content_hash = first_value(content_hash) OVER earlier
        AND ms >= 0 AND ms = first_value(ms) OVER earlier
        THEN 0
      WHEN producer_id IS NULL OR first_value(producer_id) OVER earlier IS NULL THEN 4
      WHEN producer_id <> first_value(producer_id) OVER earlier THEN 3
      WHEN producer_epoch <> first_value(producer_epoch) OVER earlier THEN 2
      ELSE 1
    END AS cause
  FROM repeated
  WINDOW earlier AS (PARTITION BY topic, business_key ORDER BY part, off)
)

SELECT
  topic,
  business_key AS key,
  CASE max(cause)
    WHEN 0 THEN 'retry' WHEN 1 THEN 'same-session' WHEN 2 THEN 'epoch-bump' WHEN 3 THEN 'new-producer-id'
    ELSE 'no-producer-id'
  END AS cause,
  min(content_hash) = max(content_hash) AS identical,
  count(*) AS copies,
  array_sort(array_agg(cast(part AS STRING) || '@' || cast(off AS STRING))) AS places
FROM copies
GROUP BY topic, business_key
ORDER BY topic, business_key
