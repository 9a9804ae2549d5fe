//! The Java client's version, from Maven and Gradle files.

use std::path::{Path, PathBuf};

use super::version::{ANY, Release, Version};

const BUILD_FILES: [&str; 3] = ["pom.xml", "build.gradle", "build.gradle.kts"];
const VARIABLE_FILES: [&str; 2] = ["gradle.properties", "gradle/libs.versions.toml"];

/// The folders from `folder` up to the root of its repository.
fn upward(folder: &Path) -> impl Iterator<Item = &Path> {
    let mut is_past_root = false;
    folder.ancestors().take_while(move |folder| {
        !std::mem::replace(&mut is_past_root, folder.join(".git").exists())
    })
}

/// The nearest folder with a build file.
pub fn module(folder: &Path) -> Option<PathBuf> {
    upward(folder)
        .find(|folder| BUILD_FILES.iter().any(|name| folder.join(name).is_file()))
        .map(Path::to_path_buf)
}

/// The client that a module's build, or that of a module above it, brings in.
pub fn release(module: &Path) -> Option<Release> {
    let names = || BUILD_FILES.into_iter().chain(VARIABLE_FILES);
    let read = |folder: &Path, name| {
        Some((
            name,
            without_comments(&std::fs::read_to_string(folder.join(name)).ok()?),
        ))
    };
    let build = Build(
        upward(module)
            .flat_map(|folder| names().filter_map(move |name| read(folder, name)))
            .collect(),
    );
    let direct = ["kafka-clients", "kafka-streams"]
        .iter()
        .find_map(|artifact| build.version_of(artifact));
    let overridden = || {
        build.0.iter().find_map(|(name, text)| {
            Some((build.resolve(assigned(text, "kafka.version")?)?, *name))
        })
    };
    if let Some((version, file)) = direct.or_else(overridden) {
        return Some(Release::stated(version, file));
    }
    let boot = [
        "spring-boot-starter-parent",
        "spring-boot-dependencies",
        "org.springframework.boot",
        "spring-boot-gradle-plugin",
    ];
    if let Some((version, file)) = boot.iter().find_map(|artifact| build.version_of(artifact)) {
        return Some(Release::stated(
            of_boot(version)?,
            format!("Spring Boot {version} in {file}"),
        ));
    }
    let variable = |name| {
        build
            .0
            .iter()
            .find_map(|(file, text)| Some((build.resolve(assigned(text, name)?)?, *file)))
    };
    let (version, file) = build.version_of("quarkus-bom").or_else(|| {
        ["quarkus.platform.version", "quarkusPlatformVersion"]
            .into_iter()
            .find_map(variable)
    })?;
    Some(Release::stated(
        of_quarkus(version)?,
        format!("Quarkus {version} in {file}"),
    ))
}

/// The client that Spring Boot manages, as exactly as verdicts depend on it.
fn of_boot(boot: Version) -> Option<Version> {
    Some(match boot {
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
        Version(2, 13.., _) | Version(3, ..=20, _) => Some(Version(3, ANY, ANY)),
        Version(3, 27.., _) => Some(Version(4, ANY, ANY)),
        _ => None,
    }
}

/// The name and text of each build file, nearest first.
struct Build(Vec<(&'static str, String)>);

impl Build {
    fn version_of(&self, artifact: &str) -> Option<(Version, &'static str)> {
        self.0.iter().find_map(|(name, text)| {
            let is_whole = |at: &usize| text[..*at].ends_with(['>', ':', '"', '\'']);
            let mut mentions = text
                .match_indices(artifact)
                .map(|(at, _)| at)
                .filter(is_whole)
                .map(|at| &text[at + artifact.len()..]);
            Some((
                mentions.find_map(|rest| self.resolve(declared(rest)?))?,
                *name,
            ))
        })
    }

    /// A version, or the name of a variable that holds one.
    fn resolve<'a>(&'a self, mut text: &'a str) -> Option<Version> {
        let mut names = Vec::new();
        while !text.starts_with(|c: char| c.is_ascii_digit()) && !names.contains(&text) {
            names.push(text);
            text = self.0.iter().find_map(|(_, file)| assigned(file, text))?;
        }
        text.parse().ok()
    }
}

/// The version in the rest of a dependency's declaration.
fn declared(rest: &str) -> Option<&str> {
    if let Some(element) = rest.strip_prefix("</artifactId>") {
        let own = element
            .split("<artifactId>")
            .next()?
            .split("</dependency>")
            .next()?;
        return token(own.split_once("<version>")?.1);
    }
    let line = rest.lines().next()?;
    let named = || {
        line.strip_prefix(['"', '\''])?
            .split_once("version")
            .map(|(_, rest)| rest.trim_start_matches(".ref"))
    };
    token(line.strip_prefix(':').or_else(named)?)
}

/// The value of `<name>value</name>`, `name = "value"` or `ext['name'] = 'value'`.
fn assigned<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    text.match_indices(name).find_map(|(at, _)| {
        let (before, rest) = (&text[..at], &text[at + name.len()..]);
        let in_maven = rest.strip_prefix('>').filter(|_| before.ends_with('<'));
        let is_whole = !before
            .trim_end_matches("ext.")
            .ends_with(|c: char| c.is_alphanumeric() || "._-".contains(c));
        let in_gradle = || {
            rest.trim_start_matches(['"', '\'', ']', ' '])
                .strip_prefix(['=', ','])
                .filter(|rest| is_whole && !rest.trim_start().starts_with('{'))
        };
        token(in_maven.or_else(in_gradle)?)
    })
}

fn token(text: &str) -> Option<&str> {
    let text = text.trim_start_matches([' ', ':', '=', '(', '"', '\'', '$', '{']);
    text.split(|c: char| !c.is_alphanumeric() && !"._-".contains(c))
        .next()
        .filter(|token| !token.is_empty())
}

fn without_comments(text: &str) -> String {
    let outside = text.split("<!--").enumerate().map(|(index, part)| {
        if index == 0 {
            part
        } else {
            part.split_once("-->").map_or("", |(_, rest)| rest)
        }
    });
    let is_code =
        |line: &&str| !line.trim_start().starts_with("//") && !line.trim_start().starts_with('#');
    outside
        .collect::<String>()
        .lines()
        .filter(is_code)
        .collect::<Vec<_>>()
        .join("\n")
}
