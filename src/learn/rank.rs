//! Training the ranker, and setting its thresholds on projects that it has not seen.

use anyhow::{Result, ensure};
use rayon::prelude::*;

use super::boost::{Example, boost};
use super::examples::{Group, Origin};
use crate::detect::{FEATURES, score};
use crate::model::{Forest, Ranker, Thresholds};

/// History holds about one slip in a hundred commits. Confidence is the chance of one at that rate.
const SLIPS_PER_COMMIT: f64 = 0.01;

pub struct Targets {
    pub trees: usize,
    /// What a planted slip weighs against a real one.
    pub planted_weight: f32,
    /// The shares of ordinary commits to alarm and to block.
    pub alarmed: f64,
    pub blocked: f64,
    pub seed: u64,
}

pub fn train(training: &[Group], validation: &[Group], targets: &Targets) -> Result<Ranker> {
    let mut examples = Vec::new();
    for group in training {
        // Another candidate on a bug's line is neither right nor a false alarm.
        let rows = group.rows.iter().filter(|(_, is_repair)| *is_repair || group.origin == Origin::Ordinary);
        let weight = if group.origin == Origin::Planted { targets.planted_weight } else { 1.0 };
        examples.extend(rows.map(|(evidence, is_positive)| Example {
            features: evidence.values(),
            is_positive: *is_positive,
            weight,
        }));
    }
    let positives = examples.iter().filter(|example| example.is_positive).count();
    ensure!(positives > 0 && positives < examples.len(), "the training projects need both slips and ordinary commits");
    eprintln!("{positives} repairs against {} other candidates", examples.len() - positives);
    let rising: Vec<_> =
        ["gain", "certainty"].iter().filter_map(|name| FEATURES.iter().position(|known| known == name)).collect();
    let forest = boost(&examples, targets.trees, &rising, targets.seed);
    let thresholds = calibrate(&forest, validation, targets)?;
    Ok(Ranker { features: FEATURES.iter().map(|&name| name.into()).collect(), forest, thresholds })
}

/// The best score in each group of one origin, highest first.
fn best_scores(forest: &Forest, thresholds: &Thresholds, groups: &[Group], origin: Origin) -> Vec<f32> {
    let best = |group: &Group| {
        group.rows.iter().map(|(evidence, _)| score(forest, thresholds, evidence)).fold(f32::MIN, f32::max)
    };
    let mut scores: Vec<_> = groups.par_iter().filter(|group| group.origin == origin).map(best).collect();
    scores.sort_by(|a, b| b.total_cmp(a));
    scores
}

fn calibrate(forest: &Forest, groups: &[Group], targets: &Targets) -> Result<Thresholds> {
    // Contradictions reach their level at any threshold, so they spend their part of each share first.
    let threshold = |floors: Thresholds, share: f64| {
        let scores = best_scores(forest, &floors, groups, Origin::Ordinary);
        let first_quiet = scores.iter().skip((share * scores.len() as f64) as usize).find(|&&score| score < f32::MAX);
        first_quiet.map(|score| score.max(-20.0) + 1e-3)
    };
    let block = threshold(Thresholds { comment: f32::MIN, block: f32::MAX, ..Thresholds::default() }, targets.blocked);
    let comment =
        threshold(Thresholds { comment: f32::MAX, block: f32::MAX, ..Thresholds::default() }, targets.alarmed);
    let (Some(comment), Some(block)) = (comment, block) else {
        anyhow::bail!("the validation projects have too few ordinary commits")
    };
    let mut thresholds = Thresholds { comment, block: block.max(comment), slope: 1.0, intercept: 0.0 };

    let [fixes, planted, ordinary] =
        [Origin::Fix, Origin::Planted, Origin::Ordinary].map(|origin| best_scores(forest, &thresholds, groups, origin));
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
    if !fixes.is_empty() {
        let weight = SLIPS_PER_COMMIT * ordinary.len() as f64 / fixes.len() as f64;
        let points =
            fixes.iter().map(|&score| (score, 1.0, weight)).chain(ordinary.iter().map(|&score| (score, 0.0, 1.0)));
        (thresholds.slope, thresholds.intercept) =
            fit_logistic(&points.filter(|point| point.0 > comment - 2.0).collect::<Vec<_>>());
    }
    Ok(thresholds)
}

/// Newton's method on points of a score, a label and a weight. A little shrinkage keeps it finite on few points.
fn fit_logistic(points: &[(f32, f64, f64)]) -> (f32, f32) {
    const SHRINKAGE: f64 = 0.01;
    let (mut slope, mut intercept) = (0.0, 0.0);
    for _ in 0..50 {
        let ([mut gs, mut gi], [mut hss, mut hsi, mut hii]) =
            ([SHRINKAGE * slope, SHRINKAGE * intercept], [SHRINKAGE, 0.0, SHRINKAGE]);
        for &(score, label, weight) in points {
            let x = f64::from(score);
            let chance = 1.0 / (1.0 + (-slope * x - intercept).exp());
            let (error, curvature) = (weight * (chance - label), weight * chance * (1.0 - chance));
            (gs, gi) = (gs + error * x, gi + error);
            (hss, hsi, hii) = (hss + curvature * x * x, hsi + curvature * x, hii + curvature);
        }
        let determinant = hss * hii - hsi * hsi;
        (slope, intercept) =
            (slope - (hii * gs - hsi * gi) / determinant, intercept - (hss * gi - hsi * gs) / determinant);
    }
    (slope as f32, intercept as f32)
}
