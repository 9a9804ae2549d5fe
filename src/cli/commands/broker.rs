use std::io::{self, Write};
use std::net::{IpAddr, Ipv4Addr, TcpListener};
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, Result};

use crate::broker::{self, Broker, Fault, Options, Server};
use crate::cli::{Exit, output};
use crate::render::escape;
use crate::report::words;

/// Run a mini broker that injects faults and writes Kafka's files
#[derive(clap::Args)]
pub struct Args {
    /// The log directory: new, empty, or written by an earlier `eos broker`
    #[arg(long)]
    dir: PathBuf,
    /// The port to listen on; 0 takes a free one
    #[arg(long, default_value_t = 9092)]
    port: u16,
    /// A broker setting under Kafka's name (repeatable)
    #[arg(long, value_name = "NAME=VALUE")]
    set: Vec<String>,
    /// A fault to inject (repeatable)
    #[arg(long)]
    fault: Vec<Fault>,
}

static INTERRUPTED: AtomicBool = AtomicBool::new(false);

impl Args {
    pub fn run(self) -> Result<Exit> {
        let mut options = Options::default();
        for setting in &self.set {
            let (name, value) =
                setting.split_once('=').with_context(|| format!("--set takes NAME=VALUE, not '{setting}'"))?;
            options.settings.set(name.trim(), value)?;
        }
        let listener = TcpListener::bind((IpAddr::from(Ipv4Addr::LOCALHOST), self.port))?;
        let address = listener.local_addr()?;
        options.advertised.1 = address.port();
        let mut broker = Broker::open(&self.dir, options, broker::now())?;
        self.fault.into_iter().for_each(|fault| broker.add_fault(fault));
        ctrlc::set_handler(|| INTERRUPTED.store(true, Ordering::Relaxed))?;
        output::plain(|out| writeln!(out, "Listening on {address}"))?;
        let (broker, _) = Server::start(listener, broker, None).run(|| INTERRUPTED.load(Ordering::Relaxed), tell)?;
        tell(format!("deduplicated {}", words::count(broker.deduplicated(), "retry")));
        broker.stop()?;
        Ok(Exit::Clean)
    }
}

fn tell(message: impl ToString) {
    _ = writeln!(io::stderr(), "eos broker: {}", escape::terminal(&message.to_string()));
}
