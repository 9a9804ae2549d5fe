#!/usr/bin/env bash
# Times eos lint on a made-up repository: the best of five runs, with CPU time and peak memory. Needs GNU time.
#
# Each service has 100 files, in Java, TypeScript, Python or Go by turns: a manifest, a deployment, a producer, five
# listeners, ten JSON files and business code. SERVICES sets their number (default 100, for 10,000 files). EOS names the
# binary (default: a release build). REPOSITORY names a folder to keep the files in.
set -euo pipefail
cd "$(dirname "$0")/.."
[ -n "${EOS:-}" ] || cargo build -q --release
eos=${EOS:-target/release/eos}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
repository=${REPOSITORY:-$scratch/repository}

# Prints its argument 40 times, with N replaced by a counter.
repeated() {
  for number in $(seq 40); do echo "${1//N/$number}"; done
}

# FOLDER EXTENSION BUSINESS_CODE LISTENER_CODE
fill() {
  mkdir -p "$1"
  for number in $(seq 81); do echo "${3//Name/Order$number}" >"$1/Order$number.$2"; done
  for number in $(seq 5); do echo "${4//Name/Listener$number}" >"$1/Listener$number.$2"; done
}

java_body=$(repeated '  long totalN(List<Line> lines) { return lines.stream().mapToLong(Line::price).sum() * N; }')
node_body=$(repeated 'export const totalN = (lines: Line[]) => lines.reduce((sum, line) => sum + line.price, N);')
python_body=$(repeated $'def total_N(lines):\n    return sum(line.price * line.count for line in lines if line.count > N)')
go_body=$(repeated 'func totalNameN(lines []Line) (sum int) { for _, line := range lines { sum += line.Price * N }; return }')
json="{$(repeated '"fieldN": {"type": "string", "description": "How often the connector retries step N"},') \"end\": 0}"

java() {
  echo '<project><parent><artifactId>spring-boot-starter-parent</artifactId><version>3.5.3</version></parent>
<dependencies><dependency><artifactId>spring-kafka</artifactId></dependency></dependencies></project>' >pom.xml
  fill src/main/java/shop java $'package shop;\nclass Name {\n'"$java_body }" \
    $'package shop;\nclass Name { @KafkaListener void read() {}\n'"$java_body }"
  echo 'shop.acks: 1' >application.yml
  echo "package shop;
class Wiring { @Value(\"\${shop.acks}\") String acks;
  @Bean ProducerFactory factory() { return new DefaultKafkaProducerFactory<>(Map.of(\"acks\", acks)); }
$java_body }" >src/main/java/shop/Wiring.java
}

node() {
  echo '{"dependencies": {"kafkajs": "2.2.4"}}' >package.json
  fill src ts "$node_body" "import { kafka } from './bus'; kafka.consumer({}); $node_body"
  echo 'KAFKA_BROKERS=kafka:9092' >.env
  echo "import { Kafka } from 'kafkajs'; export const kafka = new Kafka({});
export const open = (options) => kafka.producer(options); open({ idempotent: true }); $node_body" >src/bus.ts
}

python() {
  echo 'confluent-kafka==2.3.0' >requirements.txt
  fill app py "$python_body" $'from confluent_kafka import Consumer\n'"$python_body"
  echo 'PRODUCER = {"acks": "all"}' >app/settings.py
  echo $'from confluent_kafka import Producer\nfrom .settings import PRODUCER\nProducer(PRODUCER)\n'"$python_body" >app/bus.py
}

go() {
  echo $'module shop\nrequire github.com/IBM/sarama v1.45.0' >go.mod
  fill shop go $'package shop\n'"$go_body" $'package shop\nimport "github.com/IBM/sarama"\n'"$go_body"
  echo 'KAFKA_BROKERS=kafka:9092' >.env
  echo $'package shop\nimport "github.com/IBM/sarama"\nfunc open() { sarama.NewSyncProducer(nil, sarama.NewConfig()) }\n'"$go_body" >shop/bus.go
}

languages=(java node python go)
for service in $(seq "${SERVICES:-100}"); do
  mkdir -p "$repository/service$service/schemas"
  (
    cd "$repository/service$service"
    "${languages[service % 4]}"
    for number in $(seq 10); do echo "$json" >"schemas/$number.json"; done
    echo "{kind: Deployment, metadata: {name: service$service}, spec: {template: {spec: {containers: [
      {env: [{name: KAFKA_BOOTSTRAP_SERVERS, value: 'kafka:9092'}]}]}}}}" | sed '1s/^/---\n/' >deployment.yaml
  )
done

for _ in 1 2 3 4 5; do
  /usr/bin/time -q -a -o "$scratch/times" -f '%e s, %U s user, %S s system, %M kB' \
    "$eos" lint "$repository" --format json >"$scratch/report" || [ $? = 1 ]
done
echo "$(find "$repository" -type f | wc -l) files, $(grep -c '"role": *"producer"' "$scratch/report") producers: $(sort -n "$scratch/times" | head -n 1)"
