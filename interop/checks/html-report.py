"""The HTML report in Chromium: it loads nothing, its links, sorting and filtering work, and users' text stays text."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from confluent_kafka import Consumer, Producer, TopicPartition
from playwright.sync_api import Browser, Page, expect, sync_playwright

import lab

CASES = lab.ROOT / "testdata/kafka/4.3.1"
QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
PATIENCE_MS = 120_000
HOSTILE = "\"'><img src=x onerror=alert(1)>&amp;"


def chromium() -> str:
    if not shutil.which("chromium") and os.geteuid() == 0 and shutil.which("apt-get"):
        apt = ["apt-get", "-qq", "-o", "DPkg::Lock::Timeout=180", "-o", "Acquire::Retries=3"]
        variables = {"TMPDIR": "/tmp", "DEBIAN_FRONTEND": "noninteractive"}
        # Stale lists may still do, so only the installation has to succeed.
        lab.run(*apt, "update", codes=(0, 100), variables=variables)
        packages = ["chromium", "fonts-liberation"]
        lab.run(*apt, "install", "-y", "--no-install-recommends", *packages, variables=variables)
    path = shutil.which("chromium")
    assert path, "this check needs chromium on the PATH"
    return path


def report(name: str, *arguments: object) -> str:
    path = Path(f"{name}.html").resolve()
    path.write_text(lab.run(lab.EOS, *arguments, "--format", "html", codes=(0, 1)).stdout)
    return path.as_uri()


@contextmanager
def opened(browser: Browser, url: str, *, has_script: bool = True) -> Iterator[Page]:
    """Fails if the page asks for anything, or breaks its own content security policy."""
    page = browser.new_page(java_script_enabled=has_script, offline=True, viewport={"width": 1100, "height": 700})
    page.set_default_timeout(PATIENCE_MS)
    requests: list[str] = []
    complaints: list[str] = []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", lambda error: complaints.append(error.message))
    page.goto(url)
    yield page
    lab.expect("requests", requests, [url])
    lab.expect("complaints", complaints, [])
    page.close()


def check_links(page: Page) -> None:
    finding = page.locator("article", has_text="payments-0 is stuck")
    finding.get_by_role("link", name="payments-0 at 18").click()
    pin = page.locator("figure", has_text="payments-0").locator(":target")
    expect(pin).to_be_in_viewport()
    expect(pin).to_contain_text("hanging-transaction")
    pin.click()
    expect(finding.and_(page.locator(":target"))).to_be_in_viewport()


def check_lead(page: Page) -> None:
    expect(page.locator("h1")).to_contain_text("holding back 49 records since")
    expect(page.locator("#timeline .fault").first).to_contain_text("writes to payments-0 offset 18")


def check_looks(page: Page) -> None:
    body = page.locator("body")
    expect(body).to_have_css("background-color", "rgb(255, 255, 255)")
    page.emulate_media(color_scheme="dark")
    expect(body).not_to_have_css("background-color", "rgb(255, 255, 255)")
    page.emulate_media(media="print")
    expect(body).to_have_css("background-color", "rgb(255, 255, 255)")
    page.emulate_media(media="screen")
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 360, "the page is wider than a phone"


def check_tables(page: Page) -> None:
    table = page.locator("#table-topics")
    names, records = (table.locator(f"tbody tr:visible td:nth-child({column})") for column in (1, 2))
    counts = sorted(records.all_text_contents(), key=int)
    assert counts != sorted(counts), "numbers and text must sort differently here"
    for order in (counts, counts[::-1]):
        table.get_by_role("button", name="records").click()
        expect(records).to_have_text(order)
    table.get_by_role("button", name="topic").click()
    table.get_by_role("searchbox").fill("PAYMENTS")
    expect(names).to_have_text(["payments", "payments-keyless"])
    table.get_by_role("searchbox").fill("")
    expect(names).to_have_count(len(counts))


def hostile_log() -> Path:
    """A duplicate, an open transaction and a group, named to break out of an attribute, a cell or a script."""
    with lab.Broker() as broker:
        producer = Producer({"bootstrap.servers": broker.address, "transactional.id": f"id</script>{HOSTILE}"})
        producer.init_transactions(lab.PATIENCE_S)
        for is_last in (False, False, True):
            producer.begin_transaction()
            producer.produce("orders", key=f"key</td>{HOSTILE}", value="v", partition=0)
            lab.expect("records unsent", producer.flush(lab.PATIENCE_S), 0)
            if not is_last:
                producer.commit_transaction(lab.PATIENCE_S)
        del producer
        consumer = Consumer({"bootstrap.servers": broker.address, "group.id": f"group</svg>{HOSTILE}"})
        consumer.commit(offsets=[TopicPartition("orders", 0, 1)], asynchronous=False)
        consumer.close()
    # No broker accepts such a topic, but anyone can name a directory.
    shutil.rmtree(broker.directory / "__cluster_metadata-0")
    stray = shutil.copytree(broker.directory / "orders-0", broker.directory / f"topic{HOSTILE}-0")
    (stray / "partition.metadata").unlink()
    return broker.directory


def check_hostile(page: Page) -> None:
    for where, start in (
        ("#table-duplicates", "key</td>"),
        ("#partitions", "id</script>"),
        ("#partitions", "group</svg>"),
    ):
        expect(page.locator(where)).to_contain_text(start + HOSTILE)
    expect(page.get_by_role("heading", name=f"topic{HOSTILE}-0", exact=True)).to_be_visible()
    expect(page.locator("img, [onerror], [src]")).to_have_count(0)
    expect(page.locator("script")).to_have_count(1)


hanging = report("hanging", "triage", CASES / "hanging/data")
resend = report("resend", "dupes", CASES / "resend/data", "--key", "order_id")
hostile = report("hostile", "triage", hostile_log(), "--key", "@key")
expect.set_options(timeout=PATIENCE_MS)
executable = chromium()
# Chromium keeps a socket in TMPDIR, and a socket's path must be short.
with tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True) as short, sync_playwright() as playwright:
    environment: dict[str, str | float | bool] = {**os.environ, "TMPDIR": short}
    browser = playwright.chromium.launch(executable_path=executable, args=QUIET, env=environment, timeout=PATIENCE_MS)
    with opened(browser, hanging, has_script=False) as page:
        check_lead(page)
        check_links(page)
    with opened(browser, resend) as page:
        check_tables(page)
        check_looks(page)
    with opened(browser, hostile) as page:
        check_hostile(page)
        check_looks(page)
    browser.close()
