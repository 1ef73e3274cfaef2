//! Logistic regression with a ridge, by Newton steps on one weight at a time.

/// A feature's value in each example that has it.
pub type Column = Vec<(usize, f32)>;

pub struct Labels {
    pub is_positive: Vec<bool>,
    pub weights: Vec<f32>,
}

const SWEEPS: usize = 80;

/// The features' weights and the bias. No weight goes under `floor`.
pub fn fit(columns: &[Column], labels: &Labels, ridge: f32, floor: f32) -> (Vec<f32>, f32) {
    let constant: Column = (0..labels.weights.len()).map(|example| (example, 1.0)).collect();
    let (mut weights, mut scores) = (vec![0.0; columns.len() + 1], vec![0f32; constant.len()]);
    for _ in 0..SWEEPS {
        for (index, (column, weight)) in [&constant].into_iter().chain(columns).zip(&mut weights).enumerate() {
            let (ridge, floor) = if index == 0 { (1e-3, f32::MIN) } else { (ridge, floor) };
            let (mut slope, mut curvature) = (ridge * *weight, ridge);
            for &(example, value) in column {
                let chance = crate::model::chance(scores[example]);
                slope += labels.weights[example] * value * (chance - f32::from(labels.is_positive[example]));
                curvature += labels.weights[example] * value * value * chance * (1.0 - chance);
            }
            let step = (-slope / curvature).clamp(-1.0, 1.0).max(floor - *weight);
            column.iter().for_each(|&(example, value)| scores[example] += step * value);
            *weight += step;
        }
    }
    let bias = weights.remove(0);
    (weights, bias)
}
