use super::exactly_once_loop::{Processor, Progress, conclude, open};
use super::*;

pub const SCENARIO: Scenario = Scenario {
    name: "crash-after-commit",
    summary: "A commit's response is lost, and the successor resumes",
    tuning: Tuning::TransactionVersion,
    play,
};

fn play(plan: &Plan) -> Result<Story> {
    let (mut stage, orders) = open(plan, 2)?;
    let mut processor = Processor::start(&mut stage)?;
    failure(stage.with_fault("kill-after", |stage| {
        processor.work(stage, Progress::Committed)
    }))?;
    crash(
        &mut stage,
        processor.producer,
        "without knowing whether it committed",
    )?;
    Processor::start(&mut stage)?.work(&mut stage, Progress::Committed)?;

    conclude(
        stage,
        &orders,
        "the position was in the transaction with the output, so the coordinator's \
            decision covers both. The successor need not know the outcome: it waits for \
            the open transaction to end, and resumes at the group's offset.",
        "none is needed. After a commit that timed out, never send its records \
            again: retry the commit, or restart from the committed offsets.",
    )
}
