//! Serves the metrics of the last round.

use std::net::SocketAddr;
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Context, Result, anyhow};
use tiny_http::{Header, Response};

use crate::render::prometheus;
use crate::report::Report;

/// Its thread answers scrapes until the process ends, also while a round waits for a broker.
pub struct MetricsServer {
    pub address: SocketAddr,
    page: Arc<Mutex<Vec<u8>>>,
}

impl MetricsServer {
    pub fn start(address: &str) -> Result<Self> {
        let http = tiny_http::Server::http(address)
            .map_err(|error| anyhow!("cannot listen on {address}: {error}"))?;
        let server = Self {
            address: http
                .server_addr()
                .to_ip()
                .context("the address is not an IP address")?,
            page: Arc::default(),
        };
        server.publish(&Report::default())?;
        let page = Arc::clone(&server.page);
        let content_type = Header::from_bytes("Content-Type", prometheus::CONTENT_TYPE)
            .expect("the content type is ASCII");
        std::thread::spawn(move || {
            for request in http.incoming_requests() {
                let response = if request.url().split('?').next() == Some("/metrics") {
                    let page = page.lock().unwrap_or_else(PoisonError::into_inner).clone();
                    Response::from_data(page).with_header(content_type.clone())
                } else {
                    Response::from_string("eos serves /metrics\n").with_status_code(404)
                };
                // A scraper that has gone away will ask again.
                _ = request.respond(response);
            }
        });
        Ok(server)
    }

    pub fn publish(&self, report: &Report) -> Result<()> {
        let mut page = Vec::new();
        prometheus::write(report, &mut page)?;
        *self.page.lock().unwrap_or_else(PoisonError::into_inner) = page;
        Ok(())
    }
}
