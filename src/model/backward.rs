//! The gradients of [`super::forward`], worked out by hand.

use super::batch::{Answers, Batch, Sides};
use super::forward::{Direction, Pass};
use super::kernels::{End, Matrix, add, add_rows, add_scaled, exp, multiply_from, pack, tanh, vectorized};
use super::sieve::Sieve;
use super::vocabulary::CLASSES;
use super::weights::{OUTPUTS, Parameters, Part, Shape, Weights};

/// The usual size of the error in the probability of one option.
const OPTION_ERROR: f32 = 0.05;

/// One set of parameters, made ready to learn from any number of batches.
pub struct Learner<'a> {
    parameters: &'a Parameters,
    weights: Weights,
    /// The recurrent matrices, transposed and packed.
    reversed: [Vec<f32>; 2],
}

/// The loss's gradients with respect to what the forward pass computed.
struct Flow {
    embedded: Vec<f32>,
    projected: [Vec<f32>; 2],
    holes: Vec<f32>,
}

/// Where one batch's gradients go.
struct Sink<'a> {
    gradients: &'a mut Parameters,
    sieve: Sieve,
}

impl Flow {
    #[inline(always)]
    fn add_sides(&mut self, pass: &Pass, sides: Sides, column: usize, gradient: &[f32]) {
        let width = pass.weights.shape.head + pass.weights.shape.key;
        for ((direction, token), projected) in pass.directions.iter().zip(sides).zip(&mut self.projected) {
            if let Some(row) = direction.row(token) {
                add(&mut projected[row * width + column..], gradient);
            }
        }
    }
}

impl<'a> Learner<'a> {
    pub fn new(parameters: &'a Parameters) -> Self {
        let hidden = parameters.shape.hidden;
        let reverse = |values: &[f32]| pack(3 * hidden, hidden, |row, column| values[column * 3 * hidden + row]);
        let (weights, reversed) = rayon::join(
            || parameters.into(),
            || [0, 1].map(|direction| reverse(&parameters[Part::Recurrent(direction)])),
        );
        Self { parameters, weights, reversed }
    }

    /// Adds the gradients of the batch's summed loss to `gradients`, and returns that loss.
    pub fn learn(&self, batch: &Batch, answers: &Answers, sieve: Sieve, gradients: &mut Parameters) -> f32 {
        let Shape { embedding, head, key, .. } = self.parameters.shape;
        let mut pass = Pass::run(&self.weights, batch, true);
        pass.pick(batch);
        let classes = answers.classes.iter().enumerate().map(|(i, &class)| pass.classes(i)[usize::from(class)]);
        let options = answers.options.iter().enumerate().map(|(i, &option)| pass.options(i)[option]);
        let loss = -classes.chain(options).sum::<f32>();

        let mut flow = Flow {
            embedded: vec![0.0; pass.embedded.len()],
            projected: pass.directions.each_ref().map(|direction| vec![0.0; direction.words.len() * (head + key)]),
            holes: vec![0.0; pass.holes.len()],
        };
        let sink = &mut Sink { gradients, sieve };
        self.through_picks(&pass, batch, answers, &mut flow, sink);
        self.through_questions(&mut pass, batch, answers, &mut flow, sink);
        for (i, direction) in pass.directions.into_iter().enumerate() {
            self.through_time(i, direction, &pass.embedded, &mut flow, sink);
        }
        for (word, gradient) in batch.words.iter().zip(flow.embedded.chunks_exact(embedding)) {
            for (row, weight) in word.rows() {
                add_scaled(&mut sink.gradients[Part::Embedding][row * embedding..], weight, gradient);
            }
        }
        loss
    }

    /// Goes back through `outputs = inputs × matrix + bias`, adding to the inputs' gradient in `back`.
    fn through_layer(
        &self,
        (matrix, bias): (Part, Option<Part>),
        inputs: &[f32],
        outputs: &[f32],
        back: &mut [f32],
        Sink { gradients, sieve }: &mut Sink,
    ) {
        let (rows, columns) = matrix.size(self.parameters.shape);
        let mut kept = Vec::new();
        let numbers = sieve.layer().sift(outputs, columns, &mut kept);
        let inputs = numbers.iter().map(|row| &inputs[row * rows..][..rows]).collect::<Vec<_>>().concat();
        let (flowing, mut of_inputs) = (Matrix::new(&kept, columns), vec![0.0; inputs.len()]);
        Matrix::new(&inputs, rows).transposed().multiply_into(flowing, &mut gradients[matrix]);
        flowing.multiply_into(Matrix::new(&self.parameters[matrix], columns).transposed(), &mut of_inputs);
        add_rows(back, &numbers, &of_inputs, rows);
        if let Some(bias) = bias {
            kept.chunks_exact(columns).for_each(|row| add(&mut gradients[bias], row));
        }
    }

    fn through_picks(&self, pass: &Pass, batch: &Batch, answers: &Answers, flow: &mut Flow, sink: &mut Sink) {
        let shape @ Shape { embedding, head, key, .. } = self.parameters.shape;
        let mut queries = vec![0.0; pass.queries.len()];
        let mut usage = vec![0.0; key];
        vectorized(
            #[inline(always)]
            || {
                for (i, (pick, back)) in batch.picks.iter().zip(queries.chunks_exact_mut(embedding + key)).enumerate() {
                    let (spelling, query) =
                        pass.queries[i * (embedding + key)..][..embedding + key].split_at(embedding);
                    for (j, option) in pick.options.iter().enumerate() {
                        let error = exp(pass.options(i)[j]) - f32::from(j == answers.options[i]);
                        // Most options are soon ruled out, and have nothing more to teach.
                        let Some(weight) = sink.sieve.weight(error.abs(), OPTION_ERROR) else { continue };
                        let error = weight * error;
                        let word = option.word as usize * embedding..(option.word as usize + 1) * embedding;
                        add_scaled(back, error * shape.spelling_scale(), &pass.embedded[word.clone()]);
                        add_scaled(&mut flow.embedded[word], error * shape.spelling_scale(), spelling);
                        pass.usage(option, query, &mut usage);
                        add_scaled(&mut sink.gradients[Part::Judge], error, &usage);
                        for (value, judge) in usage.iter_mut().zip(&self.parameters[Part::Judge]) {
                            *value = if *value > 0.0 { error * judge } else { 0.0 };
                        }
                        add(&mut back[embedding..], &usage);
                        flow.add_sides(pass, option.sides, head, &usage);
                        for &row in &option.traits {
                            add(&mut sink.gradients[Part::Traits][usize::from(row) * key..], &usage);
                        }
                    }
                }
            },
        );
        let mut holes = vec![0.0; batch.picks.len() * head];
        self.through_layer((Part::Query, Some(Part::QueryBias)), &pass.picked_holes(batch), &queries, &mut holes, sink);
        for (pick, hole) in batch.picks.iter().zip(holes.chunks_exact(head)) {
            add(&mut flow.holes[pick.question * head..], hole);
        }
    }

    fn through_questions(&self, pass: &mut Pass, batch: &Batch, answers: &Answers, flow: &mut Flow, sink: &mut Sink) {
        let head = self.parameters.shape.head;
        let (mut outputs, mut holes) = (std::mem::take(&mut pass.outputs), std::mem::take(&mut flow.holes));
        vectorized(
            #[inline(always)]
            || {
                for (i, output) in outputs.as_chunks_mut::<OUTPUTS>().0.iter_mut().enumerate() {
                    let (classes, gates) = output.split_at_mut(CLASSES);
                    classes.iter_mut().for_each(|value| *value = exp(value.max(-30.0)));
                    classes[usize::from(answers.classes[i])] -= 1.0;
                    gates.fill(0.0);
                    for &(class, gate) in &batch.questions[i].hints {
                        gates[usize::from(gate)] += classes[usize::from(class)];
                    }
                }
            },
        );
        self.through_layer((Part::Output, Some(Part::OutputBias)), &pass.holes, &outputs, &mut holes, sink);
        for ((question, back), hole) in
            batch.questions.iter().zip(holes.chunks_exact_mut(head)).zip(pass.holes.chunks_exact(head))
        {
            if back.iter().all(|&value| value == 0.0) {
                continue;
            }
            back.iter_mut().zip(hole).for_each(|(back, &value)| *back = if value > 0.0 { *back } else { 0.0 });
            add(&mut sink.gradients[Part::HeadBias], back);
            flow.add_sides(pass, question.sides, 0, back);
        }
    }

    fn through_time(&self, index: usize, direction: Direction, embedded: &[f32], flow: &mut Flow, sink: &mut Sink) {
        let Shape { embedding, hidden, .. } = self.parameters.shape;
        let Direction { steps, words, mut gates, cells, states, .. } = direction;
        let Some(&lanes) = steps.get(1) else { return };
        let mut back = vec![0.0; states.len()];
        self.through_layer((Part::Projection(index), None), &states, &flow.projected[index], &mut back, sink);

        let distinct = words.iter().max().map_or(0, |&last| last as usize + 1);
        let mut inputs = vec![0.0; distinct * 3 * hidden];
        let (mut carried, zeros) = (vec![0.0; lanes * hidden], vec![0.0; lanes * hidden]);
        let (mut earlier_states, mut kept, sieve) = (Vec::new(), Vec::new(), sink.sieve.layer());
        for step in (0..steps.len() - 1).rev() {
            let now = steps[step] * hidden..steps[step + 1] * hidden;
            let last = step.checked_sub(1).map(|last| steps[last] * hidden..steps[last] * hidden + now.len());
            let gates = &mut gates[3 * now.start..3 * now.end];
            let earlier_cells = last.clone().map_or(&zeros[..], |last| &cells[last]);
            retreat(hidden, gates, [earlier_cells, &cells[now.clone()]], &back[now.clone()], &mut carried);
            let first = kept.len();
            let lanes = sieve.sift(gates, 3 * hidden, &mut kept);
            let read: Vec<_> = lanes.iter().map(|lane| words[steps[step] + lane] as usize).collect();
            add_rows(&mut inputs, &read, &kept[first..], 3 * hidden);
            let earlier = last.clone().map_or(&zeros[..], |last| &states[last]);
            lanes.iter().for_each(|lane| earlier_states.extend_from_slice(&earlier[lane * hidden..][..hidden]));
            if let Some(last) = last {
                let (end, mut of_states) = ([End::First, End::Last][step % 2], vec![0.0; lanes.len() * hidden]);
                multiply_from(end, &mut of_states, &kept[first..], 3 * hidden, &self.reversed[index]);
                add_rows(&mut back[last], &lanes, &of_states, hidden);
            }
        }
        let earlier_states = Matrix::new(&earlier_states, hidden).transposed();
        earlier_states.multiply_into(Matrix::new(&kept, 3 * hidden), &mut sink.gradients[Part::Recurrent(index)]);
        let read = ..distinct * embedding;
        let layer = (Part::Input(index), Some(Part::GateBias(index)));
        self.through_layer(layer, &embedded[read], &inputs, &mut flow.embedded[read], sink);
    }
}

/// One LSTM step backwards: replaces the gates by their gradients, and carries the cells' gradient to the step before.
fn retreat(hidden: usize, gates: &mut [f32], [earlier, cells]: [&[f32]; 2], states: &[f32], carried: &mut [f32]) {
    vectorized(
        #[inline(always)]
        || {
            for (row, gates) in gates.chunks_exact_mut(3 * hidden).enumerate() {
                let (forget, rest) = gates.split_at_mut(hidden);
                let (output, candidate) = rest.split_at_mut(hidden);
                let [earlier, cells, states] = [earlier, cells, states].map(|values| &values[row * hidden..][..hidden]);
                let (carried, candidate) = (&mut carried[row * hidden..][..hidden], &mut candidate[..hidden]);
                for k in 0..hidden {
                    let (f, o, g, squashed) = (forget[k], output[k], candidate[k], tanh(cells[k]));
                    let cell = carried[k] + states[k] * o * (1.0 - squashed * squashed);
                    forget[k] = cell * (earlier[k] - g) * f * (1.0 - f);
                    candidate[k] = cell * (1.0 - f) * (1.0 - g * g);
                    output[k] = states[k] * squashed * o * (1.0 - o);
                    carried[k] = cell * f;
                }
            }
        },
    );
}
