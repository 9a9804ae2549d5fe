"""kafka-topics.sh, kafka-consumer-groups.sh and kafka-transactions.sh work, also after kill -9."""

from confluent_kafka import Consumer, Producer, TopicPartition

import lab

with lab.Broker("--set", "log.segment.bytes=2000", "--set", "log.index.interval.bytes=100") as broker:
    broker.tool("topics", "--create", "--topic", "orders", "--partitions", 2, "--config", "retention.ms=60000")
    broker.tool("topics", "--alter", "--topic", "orders", "--partitions", 3)

    producer = Producer({"bootstrap.servers": broker.address, "transactional.id": "checkout"})
    producer.init_transactions(lab.PATIENCE_S)
    producer.begin_transaction()
    for order in range(90):
        producer.produce("orders", f"order {order:0100}", partition=order % 3)
        if order % 15 == 0:
            producer.flush()
    producer.produce("scratch", "in a topic that is created automatically")
    producer.commit_transaction(lab.PATIENCE_S)
    consumer = Consumer({"bootstrap.servers": broker.address, "group.id": "billing"})
    consumer.commit(offsets=[TopicPartition("orders", 0, 10), TopicPartition("scratch", 0, 1)], asynchronous=False)
    consumer.close()
    del producer

    broker.tool("topics", "--delete", "--topic", "scratch")
    broker.kill()

with lab.Broker(directory=broker.directory) as broker:
    lab.expect("topics", broker.tool("topics", "--list", "--exclude-internal"), [["orders"]])
    summary, *partitions = broker.tool("topics", "--describe", "--topic", "orders")
    lab.expect(
        "the topic", summary[4:], ["PartitionCount:", "3", "ReplicationFactor:", "1", "Configs:", "retention.ms=60000"]
    )
    lab.expect("leaders", [row[row.index("Leader:") + 1] for row in partitions], ["1"] * 3)

    lab.expect("groups", broker.tool("groups", "--list"), [["billing"]])
    offsets = [row[:6] for row in broker.tool("groups", "--describe", "--group", "billing") if row[0] == "billing"]
    lab.expect("offsets", offsets, [["billing", "orders", "0", "10", "31", "21"]])
    reset = broker.tool(
        "groups", "--reset-offsets", "--group", "billing", "--topic", "orders", "--to-latest", "--execute"
    )
    lab.expect(
        "reset offsets", sorted(reset[1:]), [["billing", "orders", str(partition), "31"] for partition in range(3)]
    )
    deleted = broker.tool("groups", "--delete-offsets", "--group", "billing", "--topic", "orders:1")
    lab.expect("deleted offsets", deleted[-1], ["orders", "1", "Successful"])
    lab.expect("the deletion", broker.tool("groups", "--delete", "--group", "billing")[0][-1], "successful.")

    lab.expect("transactions", broker.tool("transactions", "list")[1:], [["checkout", "1", "0", "CompleteCommit"]])
    described = broker.tool("transactions", "describe", "--transactional-id", "checkout")[1]
    lab.expect("the transaction", described[:6], ["1", "checkout", "0", "0", "CompleteCommit", "60000"])
    state = broker.tool("transactions", "describe-producers", "--topic", "orders", "--partition", 0)[1]
    lab.expect("the producer", [*state[:4], state[5]], ["0", "0", "0", "29", "None"])

assert len(list(broker.directory.glob("orders-0/*.log"))) > 1, "no segment rolled"
lab.check_files(broker.directory)
for topic, decoder, expected in (
    ("__transaction_state", "--transaction-log-decoder", '"transactionStatus":4'),
    ("__consumer_offsets", "--offsets-decoder", '"offset":31'),
    ("__cluster_metadata", "--cluster-metadata-decoder", "REMOVE_TOPIC_RECORD"),
):
    decoded = lab.dump_log(sorted(broker.directory.glob(f"{topic}-*/*.log")), decoder)
    assert expected in decoded, f"{topic} lacks {expected}:\n{decoded}"
