//! Gradient-boosted trees on the logistic loss, grown from histograms.

use rayon::prelude::*;

use super::progress;
use crate::model::{Forest, Node};

const BINS: usize = 64;
const DEPTH: usize = 7;
const RATE: f32 = 0.05;
/// What each leaf's curvature is padded with. It keeps leaves with few real fixes near zero.
const PRIOR: f32 = 10.0;
const LEAST_CURVATURE: f32 = 1.0;
const FEATURE_SHARE: f32 = 0.4;
/// Rows with a smaller gradient than this are sampled in proportion to it.
const SMALL_GRADIENT: f32 = 0.02;

pub struct Example<'a> {
    pub features: &'a [f32],
    pub is_positive: bool,
    pub weight: f32,
}

struct Column {
    /// The values at which bins begin, from the second bin on.
    cuts: Vec<f32>,
    bins: Vec<u8>,
}

#[derive(Clone, Copy)]
struct Row {
    index: u32,
    gradient: f32,
    curvature: f32,
}

/// `rising` lists the features whose growth may only raise the score.
pub fn boost(examples: &[Example], trees: usize, rising: &[usize], seed: u64) -> Forest {
    let columns: Vec<_> =
        (0..examples[0].features.len()).into_par_iter().map(|feature| column(examples, feature)).collect();
    let total = |wanted| examples.iter().filter(|e| e.is_positive == wanted).map(|e| f64::from(e.weight)).sum::<f64>();
    let base = (total(true) / total(false)).ln() as f32;
    let mut forest = Forest { nodes: vec![Node { feature: 0, right: 0, value: base }].into(), roots: vec![0].into() };
    let (mut scores, mut random) = (vec![base; examples.len()], fastrand::Rng::with_seed(seed));
    for _ in progress("growing trees", trees).wrap_iter(0..trees) {
        let sample = |(index, (example, score)): (usize, (&Example, &f32))| {
            let chance = crate::model::chance(*score);
            let gradient = example.weight * (chance - f32::from(example.is_positive));
            let kept = (gradient.abs() / SMALL_GRADIENT).min(1.0);
            let curvature = example.weight * chance * (1.0 - chance);
            (random.f32() < 0.7 * kept).then(|| Row {
                index: index as u32,
                gradient: gradient / kept,
                curvature: curvature / kept,
            })
        };
        let rows: Vec<_> = examples.iter().zip(&scores).enumerate().filter_map(sample).collect();
        let features: Vec<_> =
            (0..columns.len()).filter(|feature| rising.contains(feature) || random.f32() < FEATURE_SHARE).collect();
        let mut tree = Vec::new();
        Grower { columns: &columns, features: &features, rising }.grow(&rows, DEPTH, (-20.0, 20.0), &mut tree);
        let one = Forest { nodes: tree.into(), roots: vec![0].into() };
        scores.par_iter_mut().zip(examples).for_each(|(score, example)| *score += one.score(example.features));
        forest.roots.to_mut().push(forest.nodes.len() as u32);
        forest.nodes.to_mut().extend(one.nodes.iter());
    }
    forest
}

/// Half of the cuts follow the positive examples, where the ranker needs its finest steps.
fn column(examples: &[Example], feature: usize) -> Column {
    let quantiles = |wanted: bool| {
        let mut values: Vec<_> =
            examples.iter().filter(|e| e.is_positive == wanted).map(|e| e.features[feature]).collect();
        values.sort_unstable_by(f32::total_cmp);
        let step = values.len().div_ceil(BINS / 2 - 1).max(1);
        let spread: Vec<_> = values.iter().copied().rev().step_by(step).collect();
        values.dedup();
        if values.len() < BINS / 2 { values } else { spread }
    };
    let mut cuts = [quantiles(true), quantiles(false)].concat();
    cuts.sort_unstable_by(f32::total_cmp);
    cuts.dedup();
    let bins =
        examples.iter().map(|example| cuts.partition_point(|&cut| cut <= example.features[feature]) as u8).collect();
    Column { cuts, bins }
}

struct Grower<'a> {
    columns: &'a [Column],
    features: &'a [usize],
    rising: &'a [usize],
}

struct Split {
    gain: f32,
    feature: usize,
    /// The last bin on the left.
    bin: usize,
    /// Halfway between the two sides' values.
    middle: f32,
}

impl Grower<'_> {
    fn grow(&self, rows: &[Row], depth: usize, (low, high): (f32, f32), tree: &mut Vec<Node>) {
        let sum = rows.iter().fold((0.0, 0.0), |sum, row| (sum.0 + row.gradient, sum.1 + row.curvature));
        let best = |&feature: &usize| self.best_split(rows, feature, sum);
        let split = (depth > 0)
            .then(|| self.features.par_iter().filter_map(best).max_by(|a, b| a.gain.total_cmp(&b.gain)))
            .flatten();
        let Some(Split { feature, bin, middle, .. }) = split else {
            return tree.push(Node { feature: 0, right: 0, value: RATE * value(sum).clamp(low, high) });
        };
        let (column, at) = (&self.columns[feature], tree.len());
        let (left, right): (Vec<Row>, Vec<Row>) =
            rows.iter().partition(|row| usize::from(column.bins[row.index as usize]) <= bin);
        let middle = middle.clamp(low, high);
        let bounds = if self.rising.contains(&feature) { [(low, middle), (middle, high)] } else { [(low, high); 2] };
        tree.push(Node { feature: feature as u16, right: 0, value: column.cuts[bin] });
        self.grow(&left, depth - 1, bounds[0], tree);
        tree[at].right = (tree.len() - at) as u16;
        self.grow(&right, depth - 1, bounds[1], tree);
    }

    fn best_split(&self, rows: &[Row], feature: usize, sum: (f32, f32)) -> Option<Split> {
        let column = &self.columns[feature];
        let mut histogram = [(0.0, 0.0); BINS];
        for row in rows {
            let bin = &mut histogram[usize::from(column.bins[row.index as usize])];
            *bin = (bin.0 + row.gradient, bin.1 + row.curvature);
        }
        let merit = |side: (f32, f32)| -side.0 * value(side);
        let mut left = (0.0, 0.0);
        let splits = histogram[..column.cuts.len()].iter().enumerate().filter_map(|(bin, own)| {
            left = (left.0 + own.0, left.1 + own.1);
            let right = (sum.0 - left.0, sum.1 - left.1);
            let is_allowed = left.1.min(right.1) >= LEAST_CURVATURE
                && (value(left) < value(right) || !self.rising.contains(&feature));
            is_allowed.then(|| Split {
                gain: merit(left) + merit(right) - merit(sum),
                feature,
                bin,
                middle: (value(left) + value(right)) / 2.0,
            })
        });
        splits.filter(|split| split.gain > 0.0).max_by(|a, b| a.gain.total_cmp(&b.gain))
    }
}

fn value((gradient, curvature): (f32, f32)) -> f32 {
    -gradient / (curvature + PRIOR)
}
