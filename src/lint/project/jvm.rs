//! Which Java client a Maven or Gradle build brings in. Transitive dependencies are known from tables, not resolved.

use super::Project;
use crate::lint::version::{ANY, Release, Version};

/// Build variables that fix a version though no dependency names them.
pub const VERSION_VARIABLES: &[&str] = &[
    "kafka.version",
    "spring-boot.version",
    "spring.boot.version",
    "springBootVersion",
    "quarkus.platform.version",
    "quarkusPlatformVersion",
    "spring-cloud.version",
    "springCloudVersion",
];
const BOOT: &[&str] = &[
    "spring-boot-starter-parent",
    "spring-boot-dependencies",
    "org.springframework.boot",
    "spring-boot-gradle-plugin",
    "spring-boot-maven-plugin",
    "spring-boot.version",
    "spring.boot.version",
    "springBootVersion",
    "spring-boot-starter",
    "spring-boot-starter-web",
];
const QUARKUS: &[&str] = &[
    "quarkus-bom",
    "quarkus.platform.version",
    "quarkusPlatformVersion",
];
const CLIENTS: &[&str] = &[
    "kafka-clients",
    "kafka-streams",
    "kafka_2.13",
    "kafka_2.12",
    "kafka_2.11",
    "kafka_2.10",
    "kafka.version",
];

pub fn is_client(artifact: &str) -> bool {
    const HELPERS: &[&str] = &[
        "test",
        "junit",
        "serializer",
        "serde",
        "schema",
        "avro",
        "model",
        "config",
        "admin",
    ];
    const FAMILIES: &[&str] = &[
        "kafka-clients",
        "kafka-streams",
        "kafka_",
        "spring-",
        "reactor-",
        "quarkus-",
        "smallrye-",
        "micronaut-",
        "vertx-",
        "flink-",
        "akka-",
        "pekko-",
        "camel-",
        "spark-",
        "beam-",
    ];
    artifact.contains("kafka")
        && FAMILIES.iter().any(|family| artifact.starts_with(family))
        && !HELPERS.iter().any(|word| artifact.contains(word))
}

pub fn client_release(project: &Project) -> Option<Release> {
    if let Some((version, dependency)) = project.versioned(CLIENTS) {
        return Some(Release::stated(version, &dependency.file));
    }
    let through = |framework: &str, names, client_of: fn(Version) -> Option<Version>| {
        let (version, dependency) = project.versioned(names)?;
        Some(Release::stated(
            client_of(version)?,
            format!("{framework} {version} in {}", dependency.file),
        ))
    };
    through("Spring Boot", BOOT, of_boot)
        .or_else(|| through("Quarkus", QUARKUS, of_quarkus))
        .or_else(|| through("Spring Kafka", &["spring-kafka"], of_spring_kafka))
}

/// The client that Spring Boot manages, as exactly as verdicts depend on it.
fn of_boot(boot: Version) -> Option<Version> {
    Some(match boot {
        Version(1, ..) => Version(0, 10, ANY),
        Version(2, 0, _) => Version(1, ANY, ANY),
        Version(2, ..=5, _) => Version(2, ANY, ANY),
        Version(2, 6, ..=4) => Version(3, 0, 0),
        Version(2, 6, _) => Version(3, 0, 1),
        Version(2 | 3, ..) => Version(3, ANY, ANY),
        Version(4, 0, _) => Version(4, 1, ANY),
        Version(4, ..) => Version(4, ANY, ANY),
        _ => return None,
    })
}

/// Only the releases that are well clear of a change in the client.
fn of_quarkus(quarkus: Version) -> Option<Version> {
    match quarkus {
        Version(1, ..) => Some(Version(2, ANY, ANY)),
        Version(2, 13.., _) | Version(3, ..=20, _) => Some(Version(3, ANY, ANY)),
        Version(3, 27.., _) => Some(Version(4, ANY, ANY)),
        _ => None,
    }
}

/// 2.8 is left out, since it came with clients from both sides of the fix to the default.
fn of_spring_kafka(spring: Version) -> Option<Version> {
    match spring {
        Version(2, 2..=7, _) => Some(Version(2, ANY, ANY)),
        Version(2, 9.., _) | Version(3, ..) => Some(Version(3, ANY, ANY)),
        _ => None,
    }
}

/// The default changed in binder 5.0.2. Spring Cloud 2025.1.1 is the last release known to have an older one.
pub fn has_safe_binder(project: &Project) -> Option<bool> {
    if let Some((binder, _)) = project.versioned(&[
        "spring-cloud-stream-binder-kafka",
        "spring-cloud-starter-stream-kafka",
    ]) {
        return Some(binder >= Version(5, 0, 2));
    }
    let (train, _) = project.versioned(&[
        "spring-cloud-dependencies",
        "spring-cloud.version",
        "springCloudVersion",
    ])?;
    (train <= Version(2025, 1, 1)).then_some(false)
}
