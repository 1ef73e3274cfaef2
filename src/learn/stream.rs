//! The BiLSTM's lessons as files, which `gpu/bilstm.py` learns from and deletes as they come.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use rayon::prelude::*;
use safetensors::Dtype;
use safetensors::tensor::TensorView;

use super::descent::Recipe;
use super::train::Sample;
use crate::model::tensors::Trainable;
use crate::model::vocabulary::{CLASSES, MAX_PIECES};
use crate::model::{Answers, Batch, Learner, Lesson, Parameters};

/// How many files may wait to be read.
const WAITING: usize = 48;

/// Writes a small lesson with the loss that `parameters` have on it, for the script to match.
pub fn write_check(folder: &Path, lesson: &Lesson, parameters: &Parameters) -> Result<()> {
    let loss = Learner::new(parameters).learn(&lesson.batch, &lesson.answers, &mut parameters.zeroed());
    write(&folder.join("check"), lesson, loss)
}

/// Writes a file for each step of one round.
pub fn write_round(folder: &Path, mut samples: Vec<Sample>, recipe: &Recipe, round: usize) -> Result<()> {
    recipe.random(("windows", round)).shuffle(&mut samples);
    let steps = samples.iter().map(|sample| sample.1.len()).sum::<usize>().div_ceil(recipe.batch);
    samples.par_chunks(samples.len().div_ceil(steps)).enumerate().with_max_len(1).try_for_each(|(step, samples)| {
        let (mut lesson, mut random) = (Lesson::default(), recipe.random(("gaps", round, step)));
        samples.iter().for_each(|(text, window)| lesson.add(text, window.clone(), &mut random));
        while folder.read_dir()?.count() > WAITING {
            std::thread::sleep(Duration::from_millis(20));
        }
        write(&folder.join(format!("{round}-{step}.step")), &lesson, 0.0)
    })
}

fn write(path: &Path, Lesson { batch, answers }: &Lesson, loss: f32) -> Result<()> {
    let (Batch { words, tokens, lanes, questions, picks, .. }, Answers { classes, options: right }) = (batch, answers);
    let sides = |sides: [Option<u32>; 2]| sides.map(|token| token.map_or(tokens.len() as i32, |token| token as i32));
    let options = || picks.iter().flat_map(|pick| &pick.options);
    let word = |word: &crate::model::vocabulary::Word| {
        let pieces =
            (0..MAX_PIECES).map(|i| word.pieces().get(i).map_or(-1, |&piece| CLASSES as i32 + i32::from(piece)));
        [i32::from(word.class)].into_iter().chain(pieces).collect::<Vec<_>>()
    };
    let hints = questions.iter().zip(0..).flat_map(|(question, index)| {
        question.hints.iter().flat_map(move |&(class, gate)| [index, i32::from(class) << 8 | i32::from(gate)])
    });
    let tables: [(&str, usize, Vec<i32>); 7] = [
        ("words", 1 + MAX_PIECES, words.iter().flat_map(word).collect()),
        ("tokens", 1, tokens.iter().map(|&word| word as i32).collect()),
        ("lanes", 2, lanes.iter().flat_map(|lane| [lane.tokens.start as i32, lane.tokens.len() as i32]).collect()),
        (
            "questions",
            3,
            questions
                .iter()
                .zip(classes)
                .flat_map(|(question, &class)| sides(question.sides).into_iter().chain([class.into()]))
                .collect(),
        ),
        ("hints", 2, hints.collect()),
        (
            "picks",
            3,
            picks
                .iter()
                .zip(right)
                .flat_map(|(pick, &right)| [pick.question, pick.options.len(), right].map(|n| n as i32))
                .collect(),
        ),
        (
            "options",
            3,
            options().flat_map(|option| sides(option.sides).into_iter().chain([option.word as i32])).collect(),
        ),
    ];
    let traits: Vec<_> = options().map(|option| option.traits).collect();
    let views = tables.iter().map(|(name, width, values)| {
        Ok((*name, TensorView::new(Dtype::I32, vec![values.len() / width, *width], bytemuck::cast_slice(values))?))
    });
    let mut views = views.collect::<Result<Vec<_>>>()?;
    views.push((
        "traits",
        TensorView::new(
            Dtype::I16,
            vec![traits.len(), crate::model::TRAIT_COUNT],
            bytemuck::cast_slice(traits.as_flattened()),
        )?,
    ));
    crate::files::write_whole(
        path,
        &safetensors::serialize(views, Some([("loss".to_owned(), loss.to_string())].into()))?,
    )
}
