//! Training the ranker, and setting its thresholds on projects that it has not seen.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use super::boost::{Example, boost};
use super::examples::{Group, Origin};
use super::logistic::{Labels, fit};
use super::projects::read_table;
use crate::detect::{Evidence, FEATURES};
use crate::model::{Forest, Thresholds};

/// The share of the findings at the block threshold that are real defects, which only reading them can show.
const BLOCK_PRECISION: f32 = 0.9;

/// The confidence to comment from, where findings have been read.
const COMMENT_CONFIDENCE: f32 = 0.6;
/// The fewest true findings, and the fewest wrong ones, that confidence is fitted to.
const LEAST_VERDICTS: usize = 10;

/// What other examples weigh against a real fix. Heavy false alarms make the trees spend their splits at the top.
const PLANTED_WEIGHT: f32 = 0.3;
const ORDINARY_WEIGHT: f32 = 4.0;

pub struct Targets {
    /// The shares of ordinary commits to alarm and to block.
    pub alarmed: f64,
    pub blocked: f64,
}

pub fn train(training: &[Group<Evidence>], trees: usize, seed: u64) -> Result<Forest> {
    let mut examples = Vec::new();
    for group in training {
        // Another candidate on a bug's line is neither right nor a false alarm.
        let rows = group.rows.iter().filter(|(_, is_repair)| *is_repair || group.origin == Origin::Ordinary);
        let weight = match group.origin {
            Origin::Fix => 1.0,
            Origin::Planted => PLANTED_WEIGHT,
            Origin::Ordinary => ORDINARY_WEIGHT,
        };
        examples.extend(rows.map(|(evidence, is_positive)| Example {
            features: evidence.values(),
            is_positive: *is_positive,
            weight,
        }));
    }
    let positives = examples.iter().filter(|example| example.is_positive).count();
    ensure!(positives > 0 && positives < examples.len(), "the training projects need both slips and ordinary commits");
    eprintln!("{positives} repairs against {} other candidates", examples.len() - positives);
    let rising: Vec<_> = ["gain"].iter().filter_map(|name| FEATURES.iter().position(|known| known == name)).collect();
    Ok(boost(&examples, trees, &rising, seed))
}

/// The best score in each group of one origin, highest first.
fn best_scores(groups: &[Group<f32>], origin: Origin) -> Vec<f32> {
    let best = |group: &Group<f32>| group.rows.iter().map(|row| row.0).fold(f32::MIN, f32::max);
    let mut scores: Vec<_> = groups.iter().filter(|group| group.origin == origin).map(best).collect();
    scores.sort_by(|a, b| b.total_cmp(a));
    scores
}

pub fn calibrate(groups: &[Group<f32>], targets: &Targets) -> Result<Thresholds> {
    let scores = best_scores(groups, Origin::Ordinary);
    let threshold =
        |share: f64| scores.get((share * scores.len() as f64) as usize).map(|score| score.max(-20.0) + 1e-3);
    let (comment, block) = (threshold(targets.alarmed), threshold(targets.blocked));
    let (Some(comment), Some(block)) = (comment, block) else {
        bail!("the validation projects have too few ordinary commits")
    };
    let mut thresholds = Thresholds { comment, block: block.max(comment), slope: 1.0, intercept: 0.0 };

    let [fixes, planted, ordinary] =
        [Origin::Fix, Origin::Planted, Origin::Ordinary].map(|origin| best_scores(groups, origin));
    for (name, scores) in [("real slips", &fixes), ("planted slips", &planted), ("ordinary commits", &ordinary)] {
        let share =
            |least: f32| 100.0 * scores.partition_point(|&score| score >= least) as f64 / scores.len().max(1) as f64;
        eprintln!(
            "validation, {} {name}: {:.2}% marked, {:.2}% blocked",
            scores.len(),
            share(thresholds.comment),
            share(thresholds.block)
        );
    }
    // Ordinary commits hold real defects too, with scores like those of real slips. So precision falls, from its value
    // at the block threshold, as fast as slips become rarer against ordinary commits.
    let weight = ordinary.len() as f32 / fixes.len().max(1) as f32;
    let points = fixes.iter().map(|&score| (score, true)).chain(ordinary.iter().map(|&score| (score, false)));
    let (scores, is_positive): (Vec<_>, Vec<_>) = points.filter(|point| point.0 > comment - 2.0).unzip();
    let weights = is_positive.iter().map(|&is_slip| if is_slip { weight } else { 1.0 }).collect();
    let column = scores.iter().map(|score| score - comment).enumerate().collect();
    let fall = fit(&[column], &Labels { is_positive, weights }, 0.01, 0.05).0[0].min(2.0);
    let span = (thresholds.block - comment).max(1.0);
    thresholds.slope = (log_odds(BLOCK_PRECISION) - log_odds(BLOCK_PRECISION * (-fall * span).exp())) / span;
    thresholds.intercept = log_odds(BLOCK_PRECISION) - thresholds.slope * thresholds.block;
    Ok(thresholds)
}

fn log_odds(chance: f32) -> f32 {
    (chance / (1.0 - chance)).ln()
}

/// Fits confidence to a table of findings that have been read, and puts the thresholds at fixed confidences.
pub fn calibrate_by_verdicts(table: &Path) -> Result<Thresholds> {
    let (mut scores, mut is_positive) = (Vec::new(), Vec::new());
    for [score, verdict] in read_table(table, ["score", "verdict"])? {
        let number = score.parse::<f32>().ok().filter(|number| number.is_finite());
        scores.push(number.with_context(|| format!("{}: {score:?} is not a score", table.display()))?);
        is_positive.push(match &*verdict.to_lowercase() {
            "real" | "minor" => true,
            "wrong" => false,
            _ => bail!("{}: a verdict is real, minor or wrong, not {verdict:?}", table.display()),
        });
    }
    let positives = is_positive.iter().filter(|&&is_true| is_true).count();
    ensure!(
        positives.min(scores.len() - positives) >= LEAST_VERDICTS,
        "{} needs at least {LEAST_VERDICTS} true findings and {LEAST_VERDICTS} wrong ones",
        table.display()
    );
    let labels = Labels { is_positive, weights: vec![1.0; scores.len()] };
    let (slopes, intercept) = fit(&[scores.into_iter().enumerate().collect()], &labels, 0.01, 0.0);
    let slope = slopes[0];
    ensure!(slope > 0.0, "in {}, findings with higher scores are not more often true", table.display());
    let [comment, block] = [COMMENT_CONFIDENCE, BLOCK_PRECISION].map(|chance| (log_odds(chance) - intercept) / slope);
    Ok(Thresholds { comment, block, slope, intercept })
}
