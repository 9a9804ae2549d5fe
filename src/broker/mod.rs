//! A one-node broker that injects faults and writes Kafka's files.
