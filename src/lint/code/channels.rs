//! The channels that SmallRye Reactive Messaging finds in annotations.

use std::path::Path;
use std::sync::Arc;

use super::Surroundings;
use super::machine::Machine;
use super::program::{FileIdx, Program};
use super::tree::{Annotation, TOP_LEVEL};
use super::value::{FunctionRef, Value};

pub struct Channel {
    pub name: String,
    pub usage: Usage,
    pub file: Arc<Path>,
    pub line: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Usage {
    Receives,
    Sends,
    /// Through `KafkaTransactions`.
    SendsInTransactions,
}

/// Something that carries annotations: a method, a field or a parameter.
struct Annotated<'p> {
    annotations: &'p [Annotation],
    type_name: &'p str,
    line: usize,
}

pub fn channels<'p>(
    program: &'p Program,
    surroundings: &'p Surroundings<'p>,
    file: FileIdx,
) -> Vec<Channel> {
    let Some(module) = program.file(file).module() else {
        return Vec::new();
    };
    let methods = module.functions.iter().map(|function| Annotated {
        annotations: &function.annotations,
        type_name: "",
        line: function.line,
    });
    let parameters = module
        .functions
        .iter()
        .flat_map(|function| &function.parameters);
    let fields = module.classes.iter().flat_map(|class| &class.fields);
    let injected = parameters.chain(fields).map(|target| Annotated {
        annotations: &target.annotations,
        type_name: &target.type_name,
        line: target.line,
    });
    let mut channels = Vec::new();
    for annotated in methods.chain(injected) {
        for annotation in annotated.annotations {
            let usage = match &*annotation.name {
                "Outgoing" => Usage::Sends,
                "Channel" if annotated.type_name == "KafkaTransactions" => {
                    Usage::SendsInTransactions
                }
                "Channel" if annotated.type_name.ends_with("Emitter") => Usage::Sends,
                "Channel" | "Incoming" => Usage::Receives,
                _ => continue,
            };
            let name = name(program, surroundings, file, annotation);
            channels.extend(name.map(|name| Channel {
                name,
                usage,
                file: program.file(file).path.clone(),
                line: annotated.line,
            }));
        }
    }
    channels
}

/// The name may be a constant of the file's first class, or of another.
fn name<'p>(
    program: &'p Program,
    surroundings: &'p Surroundings<'p>,
    file: FileIdx,
    annotation: &'p Annotation,
) -> Option<String> {
    let argument = annotation.argument(&["value"])?;
    let mut machine = Machine::new(
        program,
        surroundings,
        FunctionRef {
            file,
            index: TOP_LEVEL,
        },
    );
    machine.frame.scope = machine.load(file);
    let value = match machine.eval(argument) {
        Value::External { path, .. } => {
            let class = machine.lookup(&program.module(file).classes.first()?.name);
            machine.member(&class, &path)
        }
        value => value,
    };
    Some(value.text()?.to_string())
}
