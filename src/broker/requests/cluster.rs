//! What a client asks first: versions, brokers, leaders, coordinators and settings.

use std::collections::BTreeSet;

use anyhow::bail;
use kafka_protocol::messages::api_versions_response::{
    ApiVersion, FinalizedFeatureKey, SupportedFeatureKey,
};
use kafka_protocol::messages::describe_cluster_response::DescribeClusterBroker;
use kafka_protocol::messages::describe_configs_response::{
    DescribeConfigsResourceResult, DescribeConfigsResult,
};
use kafka_protocol::messages::find_coordinator_response::Coordinator;
use kafka_protocol::messages::metadata_response::{
    MetadataResponseBroker, MetadataResponsePartition, MetadataResponseTopic,
};

use super::*;
use crate::broker::settings::{FIXED_TOPIC_SETTINGS, TOPIC_SETTINGS};
use crate::broker::store::{Id, is_internal};
use crate::format::{CONSUMER_OFFSETS, TRANSACTION_STATE};

/// The broker as clients are to know it.
struct Node {
    node_id: BrokerId,
    host: StrBytes,
    port: i32,
}

impl Broker {
    /// When its only broker closes a connection, librdkafka 2.16 takes the cluster for down, and can
    /// then wait for ever in `send_offsets_to_transaction`. A second node that leads nothing prevents that.
    fn lists_spare_node(&self) -> bool {
        let mut actions = self.faults.iter().map(|armed| armed.fault.action);
        self.options.is_gate
            && actions.any(|action| matches!(action, Action::LoseAnswer | Action::Drop))
    }

    fn node(&self) -> Node {
        Node {
            node_id: self.options.node_id.into(),
            host: text(&self.options.advertised_host),
            port: self.options.advertised_port.into(),
        }
    }
}

/// Requests that a client sends only when it cannot do without them.
const UNSERVED: [ApiKey; 10] = [
    ApiKey::SaslHandshake,
    ApiKey::DescribeAcls,
    ApiKey::CreateAcls,
    ApiKey::DeleteAcls,
    ApiKey::AlterConfigs,
    ApiKey::IncrementalAlterConfigs,
    ApiKey::DescribeLogDirs,
    ApiKey::ElectLeaders,
    ApiKey::ShareGroupHeartbeat,
    ApiKey::StreamsGroupHeartbeat,
];

pub(super) fn api_versions() -> ApiVersionsResponse {
    ApiVersionsResponse::default().with_api_keys(each(APIS, |api| {
        // Kafka 4 does the same: librdkafka turns compression off unless Produce is listed from
        // version 0.
        let min_version = if api.key == ProduceRequest::KEY {
            0
        } else {
            *api.versions.start()
        };
        ApiVersion::default()
            .with_api_key(api.key)
            .with_min_version(min_version)
            .with_max_version(*api.versions.end())
    }))
}

impl Serve for ApiVersionsRequest {
    const SERVED: RangeInclusive<i16> = 0..=4;

    fn serve(self, broker: &mut Broker, call: &Call) -> Reply<ApiVersionsResponse> {
        let mut response = api_versions().with_error_code(call.injected_code());
        if broker.options.is_gate {
            response.api_keys.extend(UNSERVED.map(|key| {
                let versions = key.valid_versions();
                ApiVersion::default()
                    .with_api_key(key as i16)
                    .with_min_version(versions.min)
                    .with_max_version(versions.max)
            }));
        }
        let name: StrBytes = text("transaction.version");
        let level = broker.options.settings.transaction_version;
        if level > 0 {
            let supported = SupportedFeatureKey::default()
                .with_name(name.clone())
                .with_min_version(1)
                .with_max_version(2);
            let finalized = FinalizedFeatureKey::default()
                .with_name(name)
                .with_min_version_level(level);
            response.supported_features.push(supported);
            response
                .finalized_features
                .push(finalized.with_max_version_level(level));
            response.finalized_features_epoch = 1;
        }
        Reply::Respond(response)
    }
}

impl Serve for MetadataRequest {
    const SERVED: RangeInclusive<i16> = 0..=13;

    fn serve(self, broker: &mut Broker, call: &Call) -> Reply<MetadataResponse> {
        let wanted: BTreeSet<_> = match self
            .topics
            .filter(|topics| call.version > 0 || !topics.is_empty())
        {
            Some(topics) => topics
                .into_iter()
                .map(|topic| (topic.name.filter(|name| !name.is_empty()), topic.topic_id))
                .collect(),
            None => broker
                .store
                .topics
                .keys()
                .map(|name| (Some(text(name)), Default::default()))
                .collect(),
        };
        let may_create =
            self.allow_auto_topic_creation && broker.options.settings.auto_create_topics;
        let topics = each(wanted, |(name, id)| {
            let described = call.attempt(|| match &name {
                Some(name) => describe_topic(broker, name, may_create),
                None => describe_topic(
                    broker,
                    &broker.store.topic_name(Id(id.into_bytes()))?,
                    false,
                ),
            });
            let name = Some(name.unwrap_or_default());
            described.unwrap_or_else(|code| {
                MetadataResponseTopic::default()
                    .with_error_code(code)
                    .with_name(name)
                    .with_topic_id(id)
            })
        });
        let Node {
            node_id,
            host,
            port,
        } = broker.node();
        let node = MetadataResponseBroker::default()
            .with_host(host)
            .with_port(port);
        let mut nodes = vec![node.clone().with_node_id(node_id)];
        if broker.lists_spare_node() {
            nodes.push(node.with_node_id(BrokerId(node_id.0 + 1)));
        }
        let response = MetadataResponse::default()
            .with_brokers(nodes)
            .with_cluster_id(Some(text(broker.store.cluster_id())))
            .with_controller_id(node_id);
        Reply::Respond(response.with_topics(topics))
    }
}

fn describe_topic(
    broker: &mut Broker,
    name: &str,
    may_create: bool,
) -> Result<MetadataResponseTopic> {
    if may_create && !broker.store.topics.contains_key(name) {
        broker.store.create_default_topic(name, broker.now)?;
    }
    let topic = broker
        .store
        .topics
        .get(name)
        .ok_or(ResponseError::UnknownTopicOrPartition)?;
    let node_id = BrokerId::from(broker.options.node_id);
    let partitions = each(broker.store.logs(name).iter().zip(0..), |(log, index)| {
        MetadataResponsePartition::default()
            .with_partition_index(index)
            .with_leader_id(node_id)
            .with_leader_epoch(log.leader_epoch())
            .with_replica_nodes(vec![node_id])
            .with_isr_nodes(vec![node_id])
    });
    Ok(MetadataResponseTopic::default()
        .with_name(Some(text(name)))
        .with_topic_id(uuid(topic.id))
        .with_is_internal(is_internal(name))
        .with_partitions(partitions))
}

impl Serve for FindCoordinatorRequest {
    const SERVED: RangeInclusive<i16> = 0..=5;

    fn serve(self, broker: &mut Broker, call: &Call) -> Reply<FindCoordinatorResponse> {
        let Node {
            node_id,
            host,
            port,
        } = broker.node();
        let code = call.code(|| {
            const GROUP: i8 = 0;
            const TRANSACTION: i8 = 1;
            let topic = match self.key_type {
                GROUP => CONSUMER_OFFSETS,
                TRANSACTION => TRANSACTION_STATE,
                _ => bail!(ResponseError::InvalidRequest),
            };
            broker
                .store
                .coordinator_partition(topic, "", broker.now)
                .map(drop)
        });
        let response = FindCoordinatorResponse::default().with_error_message(None);
        Reply::Respond(match call.version {
            ..4 => response
                .with_node_id(node_id)
                .with_host(host)
                .with_port(port)
                .with_error_code(code),
            _ => response.with_coordinators(each(self.coordinator_keys, |key| {
                let coordinator = Coordinator::default()
                    .with_key(key)
                    .with_error_code(code)
                    .with_error_message(None);
                coordinator
                    .with_node_id(node_id)
                    .with_host(host.clone())
                    .with_port(port)
            })),
        })
    }
}

impl Serve for DescribeClusterRequest {
    const SERVED: RangeInclusive<i16> = 0..=0;

    fn serve(self, broker: &mut Broker, call: &Call) -> Reply<DescribeClusterResponse> {
        let Node {
            node_id,
            host,
            port,
        } = broker.node();
        let response = DescribeClusterResponse::default()
            .with_brokers(vec![
                DescribeClusterBroker::default()
                    .with_broker_id(node_id)
                    .with_host(host)
                    .with_port(port),
            ])
            .with_cluster_id(text(broker.store.cluster_id()))
            .with_controller_id(node_id);
        Reply::Respond(response.with_error_code(call.injected_code()))
    }
}

impl Serve for DescribeConfigsRequest {
    const SERVED: RangeInclusive<i16> = 1..=4;

    fn serve(self, broker: &mut Broker, call: &Call) -> Reply<DescribeConfigsResponse> {
        Reply::Respond(DescribeConfigsResponse::default().with_results(each(
            self.resources,
            |resource| {
                let mut result = DescribeConfigsResult::default().with_error_message(None);
                result.error_code = call.code(|| {
                    result.configs =
                        configs(broker, resource.resource_type, &resource.resource_name)?;
                    Ok(())
                });
                if let Some(names) = resource
                    .configuration_keys
                    .filter(|names| !names.is_empty())
                {
                    result.configs.retain(|config| names.contains(&config.name));
                }
                result
                    .with_resource_type(resource.resource_type)
                    .with_resource_name(resource.resource_name)
            },
        )))
    }
}

fn configs(
    broker: &Broker,
    resource_type: i8,
    name: &str,
) -> Result<Vec<DescribeConfigsResourceResult>> {
    const TOPIC: i8 = 2;
    const BROKER: i8 = 4;
    const SET_ON_TOPIC: i8 = 1;
    const DEFAULT: i8 = 5;
    let config = |name: &str, value: &str, source| {
        let config = DescribeConfigsResourceResult::default().with_documentation(None);
        config
            .with_name(text(name))
            .with_value(Some(text(value)))
            .with_config_source(source)
    };
    let settings = broker.options.settings.entries();
    match resource_type {
        BROKER => Ok(each(&settings, |(name, value)| {
            config(name, value, DEFAULT)
        })),
        TOPIC => {
            let own = &broker
                .store
                .topics
                .get(name)
                .ok_or(ResponseError::UnknownTopicOrPartition)?
                .configs;
            let inherited = settings.iter().filter_map(|(setting, value)| {
                let (name, _) = TOPIC_SETTINGS
                    .iter()
                    .find(|(name, from)| from == setting && !own.contains_key(*name))?;
                Some(config(name, value, DEFAULT))
            });
            let fixed = FIXED_TOPIC_SETTINGS
                .iter()
                .filter(|(name, _)| !own.contains_key(*name));
            Ok(own
                .iter()
                .map(|(name, value)| config(name, value, SET_ON_TOPIC))
                .chain(inherited)
                .chain(fixed.map(|(name, value)| config(name, value, DEFAULT)))
                .collect())
        }
        _ => bail!(ResponseError::InvalidRequest),
    }
}
