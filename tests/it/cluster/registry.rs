//! `--schema-registry`.

use super::*;
use crate::eos;

pub struct HttpRequest {
    pub url: String,
    pub authorization: String,
    pub body: String,
}

/// Returns the server's URL.
pub fn serve_http(answer: impl Fn(HttpRequest) -> (u16, Value) + Send + 'static) -> String {
    let server = tiny_http::Server::http("127.0.0.1:0").unwrap();
    let url = format!("http://{}", server.server_addr());
    std::thread::spawn(move || {
        for mut request in server.incoming_requests() {
            let header = request
                .headers()
                .iter()
                .find(|header| header.field.equiv("Authorization"));
            let (status, body) = answer(HttpRequest {
                url: request.url().into(),
                authorization: header
                    .map(|header| header.value.to_string())
                    .unwrap_or_default(),
                body: std::io::read_to_string(request.as_reader()).unwrap(),
            });
            _ = request.respond(
                tiny_http::Response::from_string(body.to_string()).with_status_code(status),
            );
        }
    });
    url
}

fn registry(can_list: bool) -> String {
    let record = json!({"type": "record", "name": "Order", "fields": [{"name": "order_id", "type": "string"}]});
    let schema =
        json!({"id": 7, "subject": "orders/value", "version": 1, "schema": record.to_string()});
    serve_http(move |request| match request.url.as_str() {
        // `printf key:registry-secret | base64`
        _ if request.authorization != "Basic a2V5OnJlZ2lzdHJ5LXNlY3JldA==" => (401, Value::Null),
        "/schemas?deleted=true&offset=0&limit=1000" if can_list => (200, json!([schema])),
        "/schemas?deleted=true&offset=1&limit=1000" => (200, json!([])),
        "/subjects?deleted=true" if !can_list => (200, json!(["orders/value"])),
        "/subjects/orders%2Fvalue/versions?deleted=true" => (200, json!([1])),
        "/subjects/orders%2Fvalue/versions/1?deleted=true" => (200, schema.clone()),
        _ => (404, Value::Null),
    })
}

#[test]
fn schemas_come_from_a_registry_and_are_saved_by_fetch() {
    let mut lab = empty_lab();
    // Confluent's framing with id 7, and a string of five bytes.
    lab.send(
        PLAIN,
        -1,
        &["\0\0\0\0\x07\x0aORD-1", "\0\0\0\0\x07\x0aORD-2"],
    )
    .unwrap();
    lab.send(PLAIN, -1, &["\0\0\0\0\x07\x0aORD-1"]).unwrap();
    let files = lab.directory.path().to_owned();
    let front = Front::start(lab);
    for can_list in [true, false] {
        let url = registry(can_list);
        let run = front.dupes_with(
            "basic.auth.user.info=key:registry-secret",
            &["--schema-registry", &url],
        );
        assert_eq!(repeated_keys(&run), ["ORD-1"]);
        let wrong = url.replace("//", "//key:wrong-secret@");
        assert_refused(
            &front.dupes_with("", &["--schema-registry", &wrong]),
            "refused the credentials",
        );
    }

    let url = registry(true).replace("//", "//key:registry-secret@");
    let run = eos!(
        "dupes",
        files,
        "--key",
        "order_id",
        "--schema-registry",
        url,
        "--format",
        "json"
    );
    assert_eq!(repeated_keys(&run), ["ORD-1"]);
    assert!(!run.stdout.contains("-secret"));
    let out = tempfile::tempdir().unwrap();
    front.run(&[
        "fetch",
        "--schema-registry",
        &url,
        "--out",
        out.path().to_str().unwrap(),
    ]);
    assert_eq!(
        repeated_keys(&eos!(
            "dupes",
            out.path(),
            "--key",
            "order_id",
            "--format",
            "json"
        )),
        ["ORD-1"]
    );
}
