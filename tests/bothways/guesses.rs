//! The BiLSTM's own findings: their confidence, their reasons and their calibration.

use bothways::c::Source;
use bothways::detect::{current_forest, gather, score};
use bothways::model::{Model, Text, chance};

use crate::common::{ROOT, Repo};

/// The last line repeats a name that should have changed.
const COPIED: &str = "void report(struct disk *disk)
{
    submit(\"read_errors\", disk->read_errors.raw);
    submit(\"seek_errors\", disk->seek_errors.raw);
    submit(\"write_errors\", disk->write_errors.norm);
    submit(\"write_errors\", disk->read_errors.raw);
}
";

/// A slip that only its meaning gives away.
const FLIPPED: &str = "int count(struct node *node)
{
    int n = 0;

    while (node == NULL) {
        n++;
        node = step(n);
    }
    return n;
}
";

fn guesses(path: &str, text: &str, options: &str) -> Vec<(f64, String)> {
    let repo = Repo::plain();
    repo.write(path, text);
    let found = repo.findings(&format!("--all --select bilstm {options}"));
    found.iter().map(|own| (own["confidence"].as_f64().unwrap(), own["message"].as_str().unwrap().into())).collect()
}

#[test]
fn a_weak_guess_is_shown_on_request_with_a_reason_that_points_at_code() {
    let all = guesses("a.c", FLIPPED, "--min-confidence 0.1");
    assert_eq!(all[0].1, "`==` looks like a slip for `!=`: as it is, the loop goes on while `node == NULL`");
    assert_eq!(guesses("a.c", FLIPPED, ""), []);
}

#[test]
fn a_guess_in_a_test_is_less_sure() {
    let [product, test] = ["src/a.c", "tests/a.c"].map(|path| guesses(path, FLIPPED, "--min-confidence 0.01")[0].0);
    assert!(test < product / 2.0, "{test} {product}");
}

/// What the second reading adds to the score of putting `new` on a line.
fn added(text: &str, line: usize, new: &str) -> f32 {
    let (model, source) = (Model::built_in().unwrap(), Source::new(text.as_bytes()));
    let forest = current_forest(&model.ranker).unwrap();
    let all = gather(&model, &Text::new(&source, &model.vocabulary), &[source.tokens_on(line..line + 1)], |all| all);
    let own = all.iter().find(|own| own.proposal.new == new && source.line(own.place().start) == line).unwrap();
    score(&model, &forest, &source, "a.c".into(), own) - forest.score(own.evidence.values())
}

#[test]
fn the_second_reading_favours_a_patch_that_explains_its_neighbours() {
    assert!(added(COPIED, 6, "write_errors") > 0.1);
}

#[test]
fn confidence_is_fitted_to_verdicts() {
    let repo = Repo::plain();
    // One in four is true at a score of 0, and three in four at 2.
    let rows = "0,real\n0,wrong\n0,wrong\n0,wrong\n2,real\n2,Minor\n2,real\n2,wrong\n";
    let fitted = |table: &str| {
        repo.write("table", format!("score,verdict\n{table}"));
        repo.run("rank --verdicts table --out m")
    };
    fitted(&rows.repeat(5)).exits(0);
    let thresholds = Model::load(&repo.path.join("m")).unwrap().ranker.thresholds;
    for (score, share) in [(0.0, 0.25), (2.0, 0.75), (thresholds.comment, 0.6), (thresholds.block, 0.9)] {
        assert!((chance(thresholds.slope * score + thresholds.intercept) - share).abs() < 0.01, "{thresholds:?}");
    }
    fitted(rows).refuses("at least 10");
    fitted("NaN,real\n").refuses("not a score");
    fitted("1,maybe\n").refuses("real, minor or wrong");
    fitted(&rows.replace('2', "-2").repeat(5)).refuses("not more often true");
}

#[test]
fn the_built_in_model_is_fitted_to_the_kept_verdicts() {
    let repo = Repo::plain();
    repo.run(&format!("rank --verdicts {ROOT}/bench/cases/guesses.tsv --out m")).exits(0);
    let [fitted, own] =
        [Model::load(&repo.path.join("m")), Model::built_in()].map(|own| own.unwrap().ranker.thresholds);
    assert!((fitted.comment - own.comment).abs() < 1e-3 && (fitted.block - own.block).abs() < 1e-3);
}
