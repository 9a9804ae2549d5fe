"""Real Kafka, its fetched directory and its files give the same verdicts, over TLS and SASL and with few rights.

KAFKA_VERSION picks the broker: 4.3.1 or 3.9.1. FETCHED_SAMPLE names a directory for a new sample of eos fetch's format.
"""

import base64
import json
import os
import shlex
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import lab
import live
import real_kafka

TLS = lab.ROOT / "testdata/tls"
HANGING = [("payments", "hanging"), ("trimmed", "hanging")]
tokens: list[str] = []


class TokenEndpoint(BaseHTTPRequestHandler):
    """Gives unsigned tokens, which Kafka's default validator takes. They last two seconds."""

    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        parts = [{"alg": "none"}, {"sub": "admin", "iat": time.time() - 1, "exp": time.time() + 2}]
        tokens.append("".join(base64.urlsafe_b64encode(json.dumps(part).encode()).decode().rstrip("=") + "." for part in parts))
        body = json.dumps({"access_token": tokens[-1], "expires_in": 2}).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


def source(name: str, port: int, *lines: str) -> list[str]:
    Path(name).write_text("\n".join([f"ssl.truststore.location={TLS}/ca.jks", *lines]))
    return ["-b", f"127.0.0.1:{port}", "--command-config", name]


def sasl(mechanism: str, user: str, password: str = "a,b=c-secret") -> list[str]:
    jaas = f'sasl.jaas.config=Module required username="{user}" password="{password}";'
    return source(f"{user}-{mechanism}-{len(password)}", sasl_port, "security.protocol=SASL_SSL", f"sasl.mechanism={mechanism}", jaas)


def expect_refusal(cause: str, *arguments: object) -> None:
    said = lab.run(lab.EOS, "triage", *arguments, codes=(2,)).stderr
    assert cause in said and "-secret" not in said, said


endpoint = HTTPServer(("127.0.0.1", 0), TokenEndpoint)
threading.Thread(target=endpoint.serve_forever, daemon=True).start()
live.copy_case(os.environ.get("KAFKA_VERSION", "4.3.1"), "hanging", Path("broker"))
Path("broker.pem").write_text((TLS / "broker-key.pem").read_text() + (TLS / "broker.pem").read_text())
port = real_kafka.free_ports()
sasl_port, ssl_port = port + 2, port + 3
listeners = f"PLAINTEXT://127.0.0.1:{port},SASL_SSL://127.0.0.1:{sasl_port},SSL://127.0.0.1:{ssl_port}"
modules = "org.apache.kafka.common.security"
settings = [
    *live.FROZEN,
    f"listeners={listeners},CONTROLLER://127.0.0.1:{port + 1}",
    f"advertised.listeners={listeners}",
    "listener.security.protocol.map=PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,SASL_SSL:SASL_SSL,SSL:SSL",
    "ssl.keystore.type=PEM",
    f"ssl.keystore.location={Path('broker.pem').absolute()}",
    "ssl.truststore.type=PEM",
    f"ssl.truststore.location={TLS}/ca.pem",
    "listener.name.ssl.ssl.client.auth=required",
    "sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512,OAUTHBEARER",
    f'listener.name.sasl_ssl.plain.sasl.jaas.config={modules}.plain.PlainLoginModule required user_admin="a,b=c-secret";',
    *(f"listener.name.sasl_ssl.scram-sha-{bits}.sasl.jaas.config={modules}.scram.ScramLoginModule required;" for bits in (256, 512)),
    f"listener.name.sasl_ssl.oauthbearer.sasl.jaas.config={modules}.oauthbearer.OAuthBearerLoginModule required;",
    "connections.max.reauth.ms=1500",
    "authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer",
    "super.users=User:ANONYMOUS;User:admin;User:CN=client",
]

with real_kafka.started(Path("broker"), *settings, port=port) as address:
    lab.run(
        *lab.JAVA, "Grant", "operator:SCRAM-SHA-512:a,b=c-secret", "minimal:SCRAM-SHA-256:a,b=c-secret",
        *(f"operator:read:topic:{topic}" for topic in ["payments", "trimmed"]), "minimal:read:topic:payments",
        "operator:describe:group:*", "operator:describe:transactional_id:*", "operator:describe:topic:slow",
    )  # fmt: skip
    lab.expect("verdicts", sorted(live.open_verdicts("-b", address)), sorted([*HANGING, ("slow", "open")]))
    plain = live.verdicts("-b", address)
    lab.run(lab.EOS, "fetch", "-b", address, "--out", "fetched")
    live.expect_same("the fetched directory", live.verdicts("fetched"), plain)
    live.expect_same("the broker's files", live.verdicts("broker/data"), plain)

    keystore = [f"ssl.keystore.location={TLS}/client.p12", "ssl.keystore.password=store-secret"]
    live.expect_same("mutual TLS", live.verdicts(*source("mutual", ssl_port, "security.protocol=SSL", *keystore)), plain)
    live.expect_same("PLAIN", live.verdicts(*sasl("PLAIN", "admin")), plain)
    oauth = source(
        "oauth", sasl_port, "security.protocol=SASL_SSL", "sasl.mechanism=OAUTHBEARER",
        f"sasl.oauthbearer.token.endpoint.url=http://127.0.0.1:{endpoint.server_port}/token",
        "sasl.oauthbearer.client.id=eos", "sasl.oauthbearer.client.secret=client-secret",
    )  # fmt: skip
    # At this rate the run outlasts several sessions and tokens.
    size = sum(log.stat().st_size for log in Path("fetched").glob("*/*.log"))
    lab.run(lab.EOS, "fetch", *oauth, "--max-rate", max(size // 5, 1000), "--out", "slowly")
    live.expect_same("OAUTHBEARER", live.verdicts("slowly"), plain)
    assert len(tokens) > 1, "no token expired"

    operator = sasl("SCRAM-SHA-512", "operator")
    lab.expect("verdicts by the admin API", live.open_verdicts(*operator), HANGING)
    report = lab.eos_json("triage", *operator)
    position = ["group", "topic", "partition", "committed_offset", "records_behind"]
    lab.expect(
        "groups by the admin API",
        [[row[name] for name in position] for row in report["groups"]],
        [[row[name] for name in position] for row in plain["groups"]],
    )
    for right in ["Read on Topic slow", "Read on Topic __transaction_state", "Read on Topic __consumer_offsets"]:
        assert right in live.not_covered(report), live.not_covered(report)
    few = os.environ.get("FETCHED_SAMPLE", "few")
    lab.run(lab.EOS, "fetch", *operator, "--out", few)
    live.expect_same("a directory with the admin API's answers", live.verdicts(few), live.verdicts(*operator))

    minimal = sasl("SCRAM-SHA-256", "minimal")
    lab.expect("duplicates with Read alone", live.verdicts(*minimal)["duplicates"], plain["duplicates"])
    lab.expect("verdicts with Read alone", live.open_verdicts(*minimal), [("payments", "unconfirmed")])
    for right in ["Describe on TransactionalId *", "Describe on Group *"]:
        assert right in live.not_covered(lab.eos_json("triage", *minimal))

    expect_refusal("Read on Topic trimmed", *minimal, "--topic", "trimmed")
    expect_refusal("refused the user name or the password", *sasl("SCRAM-SHA-512", "operator", "wrong-secret"))
    expect_refusal("refused the user name or the password", *sasl("PLAIN", "admin", "wrong-secret"))
    expect_refusal("does not seem to speak TLS", *source("tls", port, "security.protocol=SSL"))
    expect_refusal("speaks TLS", "-b", f"127.0.0.1:{sasl_port}")
    expect_refusal("wants SASL", *source("tls", sasl_port, "security.protocol=SSL"))
    expect_refusal("client certificate", *source("tls", ssl_port, "security.protocol=SSL"))
    expect_refusal("takes no SASL", "-b", address, *source("sasl", port, "security.protocol=SASL_PLAINTEXT", "sasl.mechanism=PLAIN", "sasl.username=a", "sasl.password=b")[2:])
    expect_refusal("controller", "-b", f"127.0.0.1:{port + 1}")
    expect_refusal("no live topic", "-b", address, "--topic", "absent")
    assert not Path("broker/data/absent-0").exists(), "eos created a topic"

    for row in lab.eos_json("txns", "-b", address, "--topic", "payments", "--topic", "trimmed")["open_transactions"]:
        _tool, *arguments = shlex.split(row["abort_command"])
        lab.kafka("transactions", *arguments)
    lab.expect("after the abort commands", live.open_verdicts("-b", address), [("slow", "open")])
