//! The calls by which each client library builds a producer. A new library is a few lines here.

use super::Api;
use super::calls::{Arguments, is_scope_function};
use super::file::mentions_client;
use super::machine::Machine;
use super::maps::last_word;
use super::value::*;
use crate::lint::key::TRANSACTIONAL_ID;
use crate::lint::libraries::{self, JAVA, Library};
use crate::lint::project::Ecosystem;

/// A producer that a run has seen being built. Its object has its config as the run ends.
pub struct Construction {
    pub api: Api,
    pub library: &'static Library,
    /// The function in which the call stands.
    pub function: FunctionRef,
    pub line: usize,
    pub config: ObjectId,
    /// The options that a NestJS client was built from.
    options: Option<Value>,
    pub is_dormant: bool,
}

/// The key under which a KafkaJS `Kafka` keeps the options that its producers inherit.
const RETRY: &str = "retry";

/// The names without which a function cannot build a producer.
pub fn names(ecosystem: Ecosystem) -> &'static [&'static str] {
    match ecosystem {
        Ecosystem::Jvm => &[
            "KafkaProducer",
            "DefaultKafkaProducerFactory",
            "KafkaStreams",
            "KafkaStreamsConfiguration",
            "SenderOptions",
            "KafkaSink",
            "updateConfigs",
            "setTransactionIdPrefix",
        ],
        Ecosystem::Python => &[
            "Producer",
            "SerializingProducer",
            "AvroProducer",
            "AIOProducer",
            "KafkaProducer",
            "AIOKafkaProducer",
        ],
        Ecosystem::Go => &[
            "NewProducer",
            "NewSyncProducer",
            "NewAsyncProducer",
            "NewSyncProducerFromClient",
            "NewAsyncProducerFromClient",
            "NewClient",
            "NewGroupTransactSession",
            "Writer",
            "NewWriter",
        ],
        Ecosystem::Node => &[
            "producer",
            "Producer",
            "HighLevelProducer",
            "createWriteStream",
            "KAFKA",
        ],
        Ecosystem::Other => &[],
    }
}

impl Machine<'_> {
    /// Calls a function of a client library, if it is one that eos knows.
    pub fn construct_client(&mut self, path: &str, arguments: &Arguments) -> Option<Value> {
        let name = last_word(path);
        let owner = path.strip_suffix(name)?.trim_end_matches('.');
        let client = match self.ecosystem() {
            Ecosystem::Jvm => self.on_jvm(owner, name, &arguments.positional),
            Ecosystem::Python => self.in_python(owner, name, arguments),
            Ecosystem::Go => self.in_go(owner, name, &arguments.positional),
            Ecosystem::Node => self.on_node(owner, name, &arguments.positional),
            Ecosystem::Other => None,
        };
        let is_wrapper = name.ends_with("Producer")
            && names(self.ecosystem()).contains(&name)
            && mentions_client(owner);
        if client.is_none() && is_wrapper && self.entered.contains(&self.frame.function) {
            self.surroundings
                .note_gap(&self.place(), &format!("eos has no rules for {path}"));
        }
        client
    }

    fn on_jvm(&mut self, owner: &str, name: &str, arguments: &[Value]) -> Option<Value> {
        let is_kafkas = owner.is_empty()
            || owner.starts_with("org.apache.")
            || owner.starts_with("org.springframework.");
        let (api, config) = match (last_word(owner), name, arguments) {
            (_, "KafkaProducer", [config, ..]) if is_kafkas => (Api::Producer, config),
            (_, "DefaultKafkaProducerFactory", [config, ..]) => (Api::SpringFactory, config),
            (_, "KafkaStreams", [_, config, ..])
            | (_, "KafkaStreamsConfiguration", [config, ..]) => (Api::Streams, config),
            // Reactor Kafka, and Vert.x.
            ("SenderOptions", "create", [config]) => (Api::Producer, config),
            ("KafkaProducer", "create", [_, config, ..])
            | ("KafkaProducer", "createShared", [_, _, config, ..]) => (Api::Producer, config),
            ("SenderOptions", "create", []) => (Api::Producer, &Value::Null),
            ("KafkaSink", "builder", []) => (Api::FlinkSink, &Value::Null),
            _ => return None,
        };
        Some(self.build(api, &JAVA, [config]))
    }

    fn in_python(&mut self, owner: &str, name: &str, arguments: &Arguments) -> Option<Value> {
        let package = owner.split('.').next().unwrap_or_default();
        let keywords = self.new_object(arguments.named.clone());
        let has_wildcard = |module: &str| {
            self.program
                .module(self.file())
                .wildcards
                .iter()
                .any(|import| &*import.module == module)
        };
        let is_from =
            |module: &str| package == module || (package.is_empty() && has_wildcard(module));
        let library = match name {
            "KafkaProducer" if is_from("kafka") || is_from("kafka3") => &libraries::KAFKA_PYTHON,
            "AIOKafkaProducer" => &libraries::AIOKAFKA,
            "Producer" | "SerializingProducer" | "AvroProducer" | "AIOProducer"
                if is_from("confluent_kafka") =>
            {
                &libraries::LIBRDKAFKA
            }
            _ => return None,
        };
        let named = ["conf", "config", "producer_conf"]
            .into_iter()
            .find_map(|name| arguments.named.get(name));
        let config = arguments
            .positional
            .first()
            .or(named)
            .unwrap_or(&Value::Null);
        Some(self.build(Api::Producer, library, [config, &keywords]))
    }

    fn in_go(&mut self, owner: &str, name: &str, arguments: &[Value]) -> Option<Value> {
        let is = |package: &str| owner.contains(package);
        Some(match (name, arguments) {
            ("NewConfig", []) if is("sarama") => self.new_object(Object::new(Kind::Struct(None))),
            ("NewClient", [_, config]) if is("sarama") => self.merged([config]),
            (
                "NewSyncProducer"
                | "NewAsyncProducer"
                | "NewSyncProducerFromClient"
                | "NewAsyncProducerFromClient",
                [.., config],
            ) if is("sarama") => self.build(Api::Producer, &libraries::SARAMA, [config]),
            ("NewProducer", [config]) if is("confluent") => {
                self.build(Api::Producer, &libraries::LIBRDKAFKA, [config])
            }
            ("Writer", [config]) if is("kafka-go") && !is("confluent") => {
                self.build(Api::Producer, &libraries::KAFKA_GO, [config])
            }
            // Unlike a `Writer` that is written out, this one takes zero for "all".
            ("NewWriter", [config]) if is("kafka-go") => {
                let acks = self.key_of(config, "RequiredAcks");
                let writer = self.build(Api::Producer, &libraries::KAFKA_GO, [config]);
                if self.truth(&acks) == Some(false) || self.spelled(&acks).as_deref() == Some("0") {
                    self.set_member(&writer, &"RequiredAcks".into(), Value::Text("all".into()));
                }
                writer
            }
            _ if last_word(&owner.replace('/', ".")) == "kgo" => {
                self.in_franz_go(name, arguments)?
            }
            _ => return None,
        })
    }

    /// Every function of the package but a few makes an option, which eos keeps as a map of one key.
    fn in_franz_go(&mut self, name: &str, arguments: &[Value]) -> Option<Value> {
        Some(match name {
            "AllISRAcks" => Value::Text("all".into()),
            "LeaderAck" => Value::Number(1),
            "NoAck" => Value::Number(0),
            "NewClient" | "NewGroupTransactSession" => {
                let options = self.list(arguments);
                let keys = self.contents(&options)?.slots;
                let says = |word: &str| keys.iter().any(|slot| slot.key.contains(word));
                let file = self.program.file(self.file()).text();
                let only_reads = says("Consume")
                    && !says("Produce")
                    && !says("Transactional")
                    && !file.contains(".Produce");
                if only_reads || (file.contains("kadm.") && !file.contains("Produce")) {
                    return None;
                }
                self.build(Api::Producer, &libraries::FRANZ_GO, [&options])
            }
            _ => self.pairs(&[
                Value::Text(name.into()),
                arguments.first().cloned().unwrap_or(Value::Bool(true)),
            ]),
        })
    }

    fn on_node(&mut self, owner: &str, name: &str, arguments: &[Value]) -> Option<Value> {
        let is_librdkafka = owner.starts_with("node-rdkafka")
            || owner.starts_with("@confluentinc/kafka-javascript");
        Some(match (name, arguments) {
            ("Kafka", [options]) if owner.starts_with("kafkajs") || is_librdkafka => {
                // Only `retry` passes from the client to its producers. The rest is about connecting.
                let inherited = self
                    .contents(options)
                    .and_then(|options| options.get(RETRY).cloned());
                let client = self.new_object(Object::new(Kind::Client));
                self.set_member(&client, &RETRY.into(), inherited.unwrap_or(Value::Null));
                client
            }
            ("Producer" | "HighLevelProducer" | "createWriteStream", _) if is_librdkafka => self
                .build(
                    Api::Producer,
                    &libraries::LIBRDKAFKA,
                    arguments.iter().take(2),
                ),
            ("Producer" | "HighLevelProducer", _) if owner.starts_with("kafka-node") => {
                self.build(Api::Producer, &libraries::KAFKA_NODE, arguments.get(1))
            }
            // The `Kafka` comes from a package of the workspace that eos did not find.
            ("producer", _) if owner.to_lowercase().contains("kafka") => {
                self.kafkajs_producer(&Value::Null, arguments.first())
            }
            _ => return None,
        })
    }

    fn kafkajs_producer(&mut self, client: &Value, options: Option<&Value>) -> Value {
        let inherited = if self.is_client(client) {
            client
        } else {
            &Value::Null
        };
        // Confluent's client takes KafkaJS's options one level down.
        let nested = options.and_then(|options| self.contents(options)?.get("kafkaJS").cloned());
        self.build(
            Api::Producer,
            &libraries::KAFKAJS,
            [inherited].into_iter().chain(options).chain(&nested),
        )
    }

    /// Builds the KafkaJS producer that NestJS makes of `{ transport: Transport.KAFKA, options }`.
    pub fn nest_client(&mut self, value: &Value) {
        let Value::Object(id) = value else { return };
        let transport = self.heap.get(*id).get("transport");
        if !transport.is_some_and(|transport| transport.is_external("Transport.KAFKA")) {
            return;
        }
        let options = self.member(value, "options");
        let producer = self.member(&options, "producer");
        self.kafkajs_producer(&Value::Null, Some(&producer));
        if let Some(construction) = self.constructions.last_mut() {
            construction.options = Some(value.clone());
        }
    }

    /// A NestJS server takes the same options as a client, and consumes.
    pub fn note_server(&mut self, name: &str, arguments: &Arguments) {
        if name == "createMicroservice" || name == "connectMicroservice" {
            let is_its = |construction: &Construction| {
                construction
                    .options
                    .as_ref()
                    .is_some_and(|options| arguments.positional.contains(options))
            };
            self.constructions
                .retain(|construction| !is_its(construction));
        }
    }

    pub fn is_client(&self, value: &Value) -> bool {
        matches!(value, Value::Object(id) if self.heap.get(*id).kind == Kind::Client)
    }

    /// Calls a method that builds a producer, or changes one that is built.
    pub fn client_method(
        &mut self,
        receiver: &Value,
        name: &str,
        arguments: &Arguments,
    ) -> Option<Value> {
        let key = |key: &str| Value::Text(key.into());
        match (name, &arguments.positional[..]) {
            ("producer", options)
                if self.ecosystem() == Ecosystem::Node && self.class_of(receiver).is_none() =>
            {
                return Some(self.kafkajs_producer(receiver, options.first()));
            }
            // The factory is one that Spring Boot has made and handed over.
            ("updateConfigs" | "setTransactionIdPrefix", [_]) if receiver.lost().is_some() => {
                let text = self.program.file(self.file()).text();
                if !text.contains("ProducerFactory")
                    || text.contains("ConsumerFactoryCustomizer")
                        && !text.contains("ProducerFactoryCustomizer")
                {
                    return None;
                }
                let changes = self.build(Api::FactoryCustomizer, &JAVA, None);
                return self.client_method(&changes, name, arguments);
            }
            _ if !self.is_client(receiver) => return None,
            ("setTransactionIdPrefix", [prefix]) => {
                self.put(receiver, &key(TRANSACTIONAL_ID), prefix.clone())
            }
            ("updateConfigs" | "setKafkaProducerConfig", [config]) => {
                self.merge_into(receiver, config)
            }
            ("producerProperty" | "setProperty", [name, value]) => {
                self.put(receiver, name, value.clone())
            }
            ("setDeliveryGuarantee" | "setDeliverGuarantee", [guarantee]) => {
                self.put(receiver, &key("sink.delivery-guarantee"), guarantee.clone())
            }
            ("setTransactionalIdPrefix", [prefix]) => self.put(
                receiver,
                &key("sink.transactional-id-prefix"),
                prefix.clone(),
            ),
            ("getConfigurationProperties", []) => return Some(self.merged([receiver])),
            _ if is_scope_function(name) => return None,
            // Any other method leaves the config alone, and a builder's gives the builder back.
            _ => self.run_lambdas(arguments, self.lost(Cause::Other)),
        }
        Some(receiver.clone())
    }

    fn build<'v>(
        &mut self,
        api: Api,
        library: &'static Library,
        configs: impl IntoIterator<Item = &'v Value>,
    ) -> Value {
        let mut client = Object::new(Kind::Client);
        for config in configs {
            self.merge(&mut client, config);
        }
        let config = self.heap.add(client);
        self.constructions.push(Construction {
            api,
            library,
            function: self.frame.function,
            line: self.frame.line,
            config,
            options: None,
            is_dormant: self.is_dormant,
        });
        Value::Object(config)
    }
}
