//! The fast path through [`super::network`], for checking and for training alike.

use super::batch::{Batch, PickOption, Sides};
use super::kernels::{End, add, dot, log_softmax, multiply, multiply_from, sigmoid, tanh, vectorized};
use super::vocabulary::{CLASSES, Class, NOTHING};
use super::weights::{OUTPUTS, Part, Shape, Weights};

/// One direction's states. All windows advance together, longest first, and each step's rows lie side by side.
pub(super) struct Direction {
    /// The first row of each step, and the end of the last.
    pub steps: Vec<usize>,
    /// The word that each row read.
    pub words: Vec<u32>,
    /// Each token's row, if it was read.
    rows: Vec<u32>,
    /// Forget gates, output gates and candidates. Only training keeps them for every row.
    pub gates: Vec<f32>,
    pub cells: Vec<f32>,
    pub states: Vec<f32>,
    projected: Vec<f32>,
}

impl Direction {
    fn read(weights: &Weights, batch: &Batch, embedded: &[f32], direction: usize, keep_gates: bool) -> Self {
        let Shape { embedding, hidden, .. } = weights.shape;
        let mut lanes: Vec<_> = batch.lanes.iter().collect();
        lanes.sort_by_key(|lane| std::cmp::Reverse(lane.steps[direction]));
        let (mut steps, mut words, mut rows) = (vec![0], Vec::new(), vec![u32::MAX; batch.tokens.len()]);
        for step in 0..lanes.first().map_or(0, |lane| lane.steps[direction]) {
            for lane in lanes.iter().take_while(|lane| step < lane.steps[direction]) {
                let token = if direction == 0 { lane.tokens.start + step } else { lane.tokens.end - 1 - step };
                rows[token] = words.len() as u32;
                words.push(batch.tokens[token]);
            }
            steps.push(words.len());
        }

        // A word's share of the gates is the same wherever it stands.
        let distinct = words.iter().max().map_or(0, |&last| last as usize + 1);
        let mut inputs = weights[Part::GateBias(direction)].repeat(distinct);
        multiply(&mut inputs, &embedded[..distinct * embedding], embedding, &weights[Part::Input(direction)]);

        let mut gates = Vec::with_capacity(3 * hidden * if keep_gates { words.len() } else { lanes.len() });
        let (mut cells, mut states) = (vec![0.0; words.len() * hidden], vec![0.0; words.len() * hidden]);
        for step in 0..steps.len() - 1 {
            let (now, count) = (steps[step] * hidden, (steps[step + 1] - steps[step]) * hidden);
            if !keep_gates {
                gates.clear();
            }
            let first = gates.len();
            for &word in &words[steps[step]..steps[step + 1]] {
                gates.extend_from_slice(&inputs[word as usize * 3 * hidden..][..3 * hidden]);
            }
            if step > 0 {
                let last = steps[step - 1] * hidden;
                let (end, matrix) = ([End::First, End::Last][step % 2], &weights[Part::Recurrent(direction)]);
                multiply_from(end, &mut gates[first..], &states[last..last + count], hidden, matrix);
                cells.copy_within(last..last + count, now);
            }
            advance(hidden, &mut gates[first..], &mut cells[now..now + count], &mut states[now..now + count]);
        }
        let mut projected = vec![0.0; words.len() * Part::Projection(direction).size(weights.shape).1];
        multiply(&mut projected, &states, hidden, &weights[Part::Projection(direction)]);
        Self { steps, words, rows, gates, cells, states, projected }
    }

    #[inline(always)]
    pub fn row(&self, token: Option<u32>) -> Option<usize> {
        token.map(|token| self.rows[token as usize] as usize)
    }
}

/// One LSTM step: squashes the gates in place and updates the cells and states.
fn advance(hidden: usize, gates: &mut [f32], cells: &mut [f32], states: &mut [f32]) {
    vectorized(
        #[inline(always)]
        || {
            let rows = gates.chunks_exact_mut(3 * hidden).zip(cells.chunks_exact_mut(hidden));
            for ((gates, cells), states) in rows.zip(states.chunks_exact_mut(hidden)) {
                gates[..2 * hidden].iter_mut().for_each(|gate| *gate = sigmoid(*gate));
                gates[2 * hidden..].iter_mut().for_each(|gate| *gate = tanh(*gate));
                let [forget, output, candidate] = [0, 1, 2].map(|i| &gates[i * hidden..][..hidden]);
                for i in 0..hidden {
                    cells[i] = forget[i] * cells[i] + (1.0 - forget[i]) * candidate[i];
                    states[i] = output[i] * tanh(cells[i]);
                }
            }
        },
    );
}

/// A batch, read both ways, with its questions and picks answered as log-probabilities.
pub struct Pass<'a> {
    pub(super) weights: &'a Weights,
    pub(super) embedded: Vec<f32>,
    pub(super) directions: [Direction; 2],
    pub(super) holes: Vec<f32>,
    pub(super) outputs: Vec<f32>,
    pub(super) queries: Vec<f32>,
    picks: Vec<Vec<f32>>,
}

impl<'a> Pass<'a> {
    /// Answers the batch's questions. Picks may be added afterwards, and are answered by [`Self::pick`].
    pub fn new(weights: &'a Weights, batch: &Batch) -> Self {
        Self::run(weights, batch, false)
    }

    pub(super) fn run(weights: &'a Weights, batch: &Batch, training: bool) -> Self {
        let mut embedded = Vec::new();
        embed(weights, batch, &mut embedded);
        let read = |direction| Direction::read(weights, batch, &embedded, direction, training);
        // Larger batches come many at a time, and a thread that waited here would start another and hold both.
        let directions = if training || batch.lanes.len() > 4 {
            [read(0), read(1)]
        } else {
            rayon::join(|| read(0), || read(1)).into()
        };
        let (holes, outputs) = (Vec::new(), weights[Part::OutputBias].repeat(batch.questions.len()));
        let mut pass = Self { weights, embedded, directions, holes, outputs, queries: Vec::new(), picks: Vec::new() };
        pass.answer(batch);
        pass
    }

    fn answer(&mut self, batch: &Batch) {
        let head = self.weights.shape.head;
        let mut holes = self.weights[Part::HeadBias].repeat(batch.questions.len());
        vectorized(
            #[inline(always)]
            || {
                for (question, hole) in batch.questions.iter().zip(holes.chunks_exact_mut(head)) {
                    self.add_sides(hole, question.sides, 0);
                    hole.iter_mut().for_each(|value| *value = value.max(0.0));
                }
                multiply(&mut self.outputs, &holes, head, &self.weights[Part::Output]);
                for (question, output) in batch.questions.iter().zip(self.outputs.as_chunks_mut::<OUTPUTS>().0) {
                    for &(class, gate) in &question.hints {
                        output[usize::from(class)] += output[CLASSES + usize::from(gate)];
                    }
                    log_softmax(&mut output[..CLASSES]);
                }
            },
        );
        self.holes = holes;
    }

    /// Adds both directions' projected states, from `column` on.
    #[inline(always)]
    fn add_sides(&self, sum: &mut [f32], sides: Sides, column: usize) {
        let width = self.weights.shape.head + self.weights.shape.key;
        for (direction, token) in self.directions.iter().zip(sides) {
            if let Some(row) = direction.row(token) {
                add(sum, &direction.projected[row * width + column..]);
            }
        }
    }

    /// The states of the holes that have picks, one row a pick.
    pub(super) fn picked_holes(&self, batch: &Batch) -> Vec<f32> {
        let head = self.weights.shape.head;
        batch.picks.iter().map(|pick| &self.holes[pick.question * head..][..head]).collect::<Vec<_>>().concat()
    }

    pub fn pick(&mut self, batch: &Batch) {
        let shape @ Shape { embedding, head, key, .. } = self.weights.shape;
        embed(self.weights, batch, &mut self.embedded);
        let mut queries = self.weights[Part::QueryBias].repeat(batch.picks.len());
        multiply(&mut queries, &self.picked_holes(batch), head, &self.weights[Part::Query]);
        let mut usage = vec![0.0; key];
        let mut picks = Vec::with_capacity(batch.picks.len());
        vectorized(
            #[inline(always)]
            || {
                for (pick, query) in batch.picks.iter().zip(queries.chunks_exact(embedding + key)) {
                    let mut scores = Vec::with_capacity(pick.options.len());
                    for option in &pick.options {
                        self.usage(option, &query[embedding..], &mut usage);
                        let spelling = dot(&query[..embedding], &self.embedded[option.word as usize * embedding..]);
                        scores.push(spelling * shape.spelling_scale() + dot(&usage, &self.weights[Part::Judge]));
                    }
                    log_softmax(&mut scores);
                    picks.push(scores);
                }
            },
        );
        (self.queries, self.picks) = (queries, picks);
    }

    /// How an option's traits and other uses suit a hole.
    #[inline(always)]
    pub(super) fn usage(&self, option: &PickOption, query: &[f32], usage: &mut [f32]) {
        let (key, traits) = (self.weights.shape.key, &self.weights[Part::Traits]);
        for (i, chunk) in usage.as_chunks_mut::<32>().0.iter_mut().enumerate() {
            let mut sum = [0.0; 32];
            add(&mut sum, &query[i * 32..][..32]);
            for &row in &option.traits {
                add(&mut sum, &traits[usize::from(row) * key + i * 32..][..32]);
            }
            *chunk = sum;
        }
        self.add_sides(usage, option.sides, self.weights.shape.head);
        usage.iter_mut().for_each(|value| *value = value.max(0.0));
    }

    pub fn classes(&self, question: usize) -> &[f32] {
        &self.outputs[question * OUTPUTS..][..CLASSES]
    }

    /// A class's log-probability, without the bias that training has against "nothing".
    pub fn filling(&self, question: usize, class: Class) -> f32 {
        self.classes(question)[usize::from(class)] - if class == NOTHING { super::GAP_RATE.ln() } else { 0.0 }
    }

    pub fn options(&self, pick: usize) -> &[f32] {
        &self.picks[pick]
    }
}

/// Extends `embedded` to all of the batch's words.
fn embed(weights: &Weights, batch: &Batch, embedded: &mut Vec<f32>) {
    let width = weights.shape.embedding;
    let done = embedded.len() / width;
    embedded.resize(batch.words.len() * width, 0.0);
    for (word, vector) in batch.words.iter().zip(embedded.chunks_exact_mut(width)).skip(done) {
        for (row, weight) in word.rows() {
            for (sum, value) in vector.iter_mut().zip(&weights.embedding[row * width..]) {
                *sum += weight * f32::from_bits(u32::from(value.to_bits()) << 16);
            }
        }
    }
}
