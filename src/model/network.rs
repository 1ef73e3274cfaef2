//! The network, written plainly in candle. This is its definition: [`super::forward`] and [`super::backward`] compute
//! the same thing faster, and training holds them to it before its first step.

use anyhow::{Result, ensure};
use candle_core::{D, DType, Tensor, Var};
use candle_nn::rnn::{LSTMConfig, RNN, lstm};
use candle_nn::{VarBuilder, ops::log_softmax};

use super::backward::Learner;
use super::batch::{Answers, Batch, Sides};
use super::precedents::GATES;
use super::sieve::Sieve;
use super::tensors::{CPU, rows};
use super::vocabulary::{BUCKETS, CLASSES};
use super::weights::{Parameters, Part, Shape, Weights};

struct Network {
    shape: Shape,
    variables: Vec<(Part, Var)>,
}

impl Network {
    fn new(parameters: &Parameters) -> Result<Self> {
        let variable = |part: Part| Ok((part, Var::from_slice(&parameters[part], part.size(parameters.shape), CPU)?));
        Ok(Self { shape: parameters.shape, variables: Part::ALL.into_iter().map(variable).collect::<Result<_>>()? })
    }

    fn get(&self, part: Part) -> &Tensor {
        &self.variables.iter().find(|(known, _)| *known == part).expect("every part has a variable").1
    }

    /// A word is its class's vector plus those of its parts.
    fn embed(&self, batch: &Batch) -> Result<Tensor> {
        let mut mixture = vec![0f32; batch.words.len() * (CLASSES + BUCKETS)];
        for (word, weights) in batch.words.iter().zip(mixture.chunks_mut(CLASSES + BUCKETS)) {
            word.rows().for_each(|(row, weight)| weights[row] += weight);
        }
        Ok(Tensor::from_vec(mixture, (batch.words.len(), CLASSES + BUCKETS), CPU)?.matmul(self.get(Part::Embedding))?)
    }

    /// The projected state at each token in one direction, and a last row of zeros for "no token".
    fn read(&self, batch: &Batch, words: &Tensor, direction: usize) -> Result<Tensor> {
        let Shape { embedding, hidden, .. } = self.shape;
        // The input gate is one minus the forget gate, which saves a quarter of the work.
        let coupled = |part: Part| {
            let gate = |index: usize| self.get(part).narrow(1, index * hidden, hidden);
            Tensor::cat(&[gate(0)?.neg()?, gate(0)?, gate(2)?, gate(1)?], 1)
        };
        let tensors = [
            ("weight_ih_l0", coupled(Part::Input(direction))?.t()?),
            ("weight_hh_l0", coupled(Part::Recurrent(direction))?.t()?),
            ("bias_ih_l0", coupled(Part::GateBias(direction))?.squeeze(0)?),
            ("bias_hh_l0", Tensor::zeros(4 * hidden, DType::F32, CPU)?),
        ];
        let tensors = tensors.into_iter().map(|(name, tensor)| (name.to_owned(), tensor)).collect();
        let cell = lstm(embedding, hidden, LSTMConfig::default(), VarBuilder::from_tensors(tensors, DType::F32, CPU))?;
        let mut states = vec![Tensor::zeros((1, hidden), DType::F32, CPU)?; batch.tokens.len() + 1];
        for lane in &batch.lanes {
            let mut state = cell.zero_state(1)?;
            for step in 0..lane.tokens.len() {
                let token = if direction == 0 { lane.tokens.start + step } else { lane.tokens.end - 1 - step };
                state = cell.step(&words.narrow(0, batch.tokens[token] as usize, 1)?, &state)?;
                states[token] = state.h().clone();
            }
        }
        Ok(Tensor::cat(&states, 0)?.matmul(self.get(Part::Projection(direction)))?)
    }

    /// The sum of the negative log-likelihoods of all answers.
    fn loss(&self, batch: &Batch, answers: &Answers) -> Result<Tensor> {
        let Shape { embedding, head, key, .. } = self.shape;
        let words = self.embed(batch)?;
        let states = [self.read(batch, &words, 0)?, self.read(batch, &words, 1)?];
        let both_ways = |sides: Vec<Sides>| -> Result<Tensor> {
            let side = |d: usize| rows(&states[d], sides.iter().map(|s| s[d].unwrap_or(batch.tokens.len() as u32)));
            Ok((side(0)? + side(1)?)?)
        };

        let holes = both_ways(batch.questions.iter().map(|question| question.sides).collect())?;
        let holes = holes.narrow(1, 0, head)?.broadcast_add(self.get(Part::HeadBias))?.relu()?;
        let outputs = holes.matmul(self.get(Part::Output))?.broadcast_add(self.get(Part::OutputBias))?;
        let mut likelihoods = Vec::new();
        for (i, question) in batch.questions.iter().enumerate() {
            let mut wiring = vec![0f32; GATES * CLASSES];
            for &(class, gate) in &question.hints {
                wiring[usize::from(gate) * CLASSES + usize::from(class)] += 1.0;
            }
            let output = outputs.narrow(0, i, 1)?;
            let hinted = output.narrow(1, CLASSES, GATES)?.matmul(&Tensor::from_vec(wiring, (GATES, CLASSES), CPU)?)?;
            let scores = (output.narrow(1, 0, CLASSES)? + hinted)?.squeeze(0)?;
            likelihoods.push(log_softmax(&scores, 0)?.get(usize::from(answers.classes[i]))?);
        }

        let queries = holes.matmul(self.get(Part::Query))?.broadcast_add(self.get(Part::QueryBias))?;
        for (pick, &answer) in batch.picks.iter().zip(&answers.options) {
            let (query, options) = (queries.narrow(0, pick.question, 1)?, &pick.options);
            let spelling =
                rows(&words, options.iter().map(|o| o.word))?.broadcast_mul(&query.narrow(1, 0, embedding)?)?;
            let traits = rows(self.get(Part::Traits), options.iter().flat_map(|o| o.traits.map(u32::from)))?;
            let uses = both_ways(options.iter().map(|option| option.sides).collect())?.narrow(1, head, key)?;
            let usage = (traits.reshape((options.len(), (), key))?.sum(1)? + uses)?;
            let usage = usage.broadcast_add(&query.narrow(1, embedding, key)?)?.relu()?;
            let usage = usage.broadcast_mul(self.get(Part::Judge))?;
            let scores = (spelling.sum(D::Minus1)?.affine(f64::from(self.shape.spelling_scale()), 0.0)?
                + usage.sum(D::Minus1)?)?;
            likelihoods.push(log_softmax(&scores, 0)?.get(answer)?);
        }
        Ok(Tensor::stack(&likelihoods, 0)?.sum_all()?.neg()?)
    }
}

/// Fails unless the fast path gives this definition's loss and gradients, to within 1%, on this processor.
pub fn verify(weights: &Weights, batch: &Batch, answers: &Answers) -> Result<()> {
    const TOLERANCE: f32 = 0.01;
    let parameters = Parameters::from(weights);
    let network = Network::new(&parameters)?;
    let loss = network.loss(batch, answers)?;
    let (gradients, expected) = (loss.backward()?, loss.to_scalar::<f32>()?);

    let mut fast = Parameters::zeros(weights.shape);
    let found = Learner::new(&parameters).learn(batch, answers, Sieve::exact(), &mut fast);
    ensure!((found - expected).abs() <= TOLERANCE * expected, "the fast path's loss is {found}, not {expected}");
    for (part, variable) in &network.variables {
        let plain = gradients.get(variable).map_or_else(|| variable.zeros_like(), |found| Ok(found.clone()))?;
        let norm = |tensor: &Tensor| tensor.sqr()?.sum_all()?.sqrt()?.to_scalar::<f32>();
        let error = norm(&(Tensor::from_slice(&fast[*part], plain.shape(), CPU)? - &plain)?)?;
        ensure!(
            error <= TOLERANCE * norm(&plain)? + 1e-5,
            "the fast path's gradient for {} is off by {error}",
            part.name()
        );
    }
    Ok(())
}
