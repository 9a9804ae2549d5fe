#!/usr/bin/env bash
# Compares eos broker with real Kafka under kafka-producer-perf-test.sh: the best of three runs after a warm-up,
# and each broker's peak memory and CPU time. Linux only.
#
# EOS names the binary (default: a release build). RECORDS sets the size of a run. KAFKA_PORT and the three ports
# above it must be free.
set -euo pipefail
cd "$(dirname "$0")/.."
[ -n "${EOS:-}" ] || cargo build -q --release
eos=${EOS:-target/release/eos} kafka=interop/kafka/kafka records=${RECORDS:-2000000} port=${KAFKA_PORT:-19092}
scratch=$(mktemp -d)
pid=
trap '[ -z "$pid" ] || kill -KILL "$pid"; rm -rf "$scratch"' EXIT

# NAME RECORDS RECORD_SIZE PRODUCER_SETTINGS [OPTION...]
shape() {
  local name=$1 count=$2 size=$3 settings=$4 && shift 4
  tr ' ' '\n' <<<"bootstrap.servers=127.0.0.1:$port $settings" >"$scratch/producer.properties"
  for _ in 0 1 2 3; do
    $kafka producer-perf --topic "$name" --num-records "$count" --record-size "$size" --throughput -1 \
      --producer.config "$scratch/producer.properties" "$@" | grep '99th'
  done | tail -n 3 | sort -k4,4gr | head -n 1 |
    awk -v name="$name" '{ printf "  %-14s %9.0f records/s %7s MB/s\n", name, $4, substr($6, 2) }'
}

measure() {
  shape idempotent "$records" 100 acks=all
  shape large "$((records / 5))" 1000 'acks=1'
  shape unbatched "$((records / 40))" 100 'acks=all batch.size=0 linger.ms=0'
  shape transactional "$((records / 2))" 100 transactional.id=perf --transaction-duration-ms 100
  awk '/^VmHWM/ { printf "  peak memory    %9.1f MB\n", $2 / 1000 }' "/proc/$pid/status"
  awk -v hz="$(getconf CLK_TCK)" '{ printf "  CPU time       %9.1f s\n", ($14 + $15) / hz }' "/proc/$pid/stat"
}

start=$(date +%s%N)
exec 3< <(exec "$eos" broker --dir "$scratch/eos" --port "$port" 2>/dev/null)
pid=$!
read -r -u 3
echo "eos broker, ready in $((($(date +%s%N) - start) / 1000000)) ms"
measure
kill "$pid" && cat <&3 && pid= && rm -rf "$scratch/eos"

$kafka classpath >/dev/null
start=$(date +%s%N)
KAFKA_PORT=$port $kafka start "$scratch/kafka"
pid=$(cat "$scratch/kafka/pid")
echo "Kafka ${KAFKA_VERSION:-4.3.1}, formatted and ready in $((($(date +%s%N) - start) / 1000000)) ms"
measure
$kafka kill "$scratch/kafka" && pid=
