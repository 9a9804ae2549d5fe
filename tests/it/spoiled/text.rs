//! What tickets, mails and terminals do to the output of `kafka-dump-log.sh`.

use fastrand::Rng;

use super::spoil::Spoiled;
use super::{Answers, each_seed};
use crate::eos;
use crate::support::{data, testdata};

#[test]
fn spoiled_text_gives_no_false_verdict_and_no_false_ok() {
    let dumped = |case, partition| {
        let directory = data(case).join(partition);
        eos!["dump", directory, "--format", "kafka", "--print-data-log"].stdout
    };
    let resent = std::fs::read_to_string(testdata("text/dump-log.txt")).unwrap();
    let texts = [
        ("order_id", resent),
        ("@value", dumped("transactions", "ledger-0")),
        ("@offset", dumped("transactions", "ledger-0")),
        ("@value", dumped("hanging", "payments-0")),
    ];
    let file = tempfile::Builder::new().suffix(".txt").tempfile().unwrap();
    let ask = |key, text: &str| {
        std::fs::write(&file, text).unwrap();
        Answers::of_path(key, file.path())
    };
    let wholes = texts.each_ref().map(|(key, text)| ask(key, text));
    assert!(wholes.iter().any(|whole| whole.all_clear.is_some()));
    each_seed(|seed, rng| {
        let number = seed as usize % texts.len();
        let (key, text) = &texts[number];
        let mut lines: Vec<_> = text.lines().map(String::from).collect();
        if rng.u8(..5) == 0 {
            // A number that was changed is other evidence, so only a crash is a fault.
            eprintln!("round {seed}: {}", change_number(&mut lines, rng));
            ask(key, &lines.join("\n"));
            return;
        }
        let spoiled = spoil(&mut lines, rng);
        eprintln!("round {seed}, on text {number}: {}", spoiled.what);
        ask(key, &(lines.join("\n") + "\n")).assert_true_to(&wholes[number], &spoiled);
    });
}

fn spoil(lines: &mut Vec<String>, rng: &mut Rng) -> Spoiled {
    let is_batch = |line: &String| line.starts_with("baseOffset");
    let first_batch = lines.iter().position(is_batch).unwrap();
    let last_batch = lines.iter().rposition(is_batch).unwrap();
    let first = rng.usize(first_batch..lines.len());
    let some = first..(first + rng.usize(1..6)).min(lines.len());
    let columns = lines[first].char_indices().map(|(index, _)| index);
    let column = rng.choice(Vec::from_iter(columns)).unwrap_or(0);
    let what = format!("lines {some:?}, column {column}");
    let mut spoiled = Spoiled::default();
    let how = match rng.u8(..9) {
        0 => {
            let shows_offset = |line: &String| is_batch(line) || line.starts_with('|');
            spoiled.leaves_no_trace = !lines[some.end..].iter().any(shows_offset);
            lines.drain(some);
            "drop"
        }
        1 => {
            lines[first].truncate(column);
            lines.truncate(first + 1);
            spoiled.leaves_no_trace = true;
            "end the text"
        }
        2 | 3 => {
            lines[first].truncate(column);
            spoiled.leaves_no_trace = first == last_batch;
            "cut the line"
        }
        4 => {
            lines[first].insert(column, '\n');
            spoiled.leaves_no_trace = first == last_batch;
            "wrap"
        }
        5 => {
            let copy = lines[some.clone()].to_vec();
            lines.splice(some.end..some.end, copy);
            "paste twice"
        }
        6 => {
            lines.drain(first_batch..first);
            "drop the head"
        }
        7 => {
            lines.insert(first, rng.choice(["", "...", "--More--"]).unwrap().into());
            spoiled.keeps_all = true;
            "interrupt"
        }
        _ => {
            for line in &mut lines[some] {
                *line = line.replace(' ', "\u{a0}");
            }
            spoiled.keeps_all = true;
            "no-break spaces"
        }
    };
    Spoiled {
        what: format!("{how}: {what}"),
        ..spoiled
    }
}

fn change_number(lines: &mut [String], rng: &mut Rng) -> String {
    let line = &mut lines[rng.usize(..lines.len())];
    let mut words: Vec<_> = line.split(' ').map(String::from).collect();
    let numbers = words.iter_mut().filter(|word| word.parse::<i64>().is_ok());
    if let Some(number) = rng.choice(Vec::from_iter(numbers)) {
        let extremes = [-2, -1, 0, i32::MAX.into(), i64::MAX - 1, i64::MAX, i64::MIN];
        *number = rng.choice(extremes).unwrap().to_string();
    }
    *line = words.join(" ");
    line.clone()
}
