//! `bothways train`, for the hook's BiLSTM.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::Train;
use crate::files::write_whole;
use crate::learn::checkpoint::State;
use crate::learn::corpus::Document;
use crate::learn::descent::Descent;
use crate::learn::progress;
use crate::learn::train::{measure, train};
use crate::model::{Model, Parameters, Shape, Vocabulary, Weights};

#[derive(Serialize, Deserialize)]
struct Design {
    shape: Shape,
    vocabulary: Vec<String>,
}

impl Train {
    pub(super) fn on_corpus(&self) -> Result<()> {
        let shape = Shape::with_hidden(self.hidden.unwrap_or(256)).validate()?;
        let start = self.from.as_deref().map(Model::load).transpose()?;
        let blank = |design: &Design| Ok(Parameters::zeros(design.shape.validate()?));
        let resumed = self.resume.then(|| State::load(&self.checkpoint(), blank)).transpose()?;
        let (corpus, held_out, documents) = self.read_corpus(&self.validate)?;

        // A new BiLSTM works with an older ranker, and better once `rank` has trained its own.
        let ranker = start
            .as_ref()
            .map_or_else(|| Model::built_in().map(|model| model.ranker), |model| Ok(model.ranker.clone()))?;
        let (vocabulary, state) = match (resumed, start) {
            (Some((design, state)), _) => (Vocabulary::new(design.vocabulary)?, state),
            (None, Some(model)) => (model.vocabulary, State::new(Parameters::from(&model.weights))),
            (None, None) => (corpus.vocabulary()?, State::new(Parameters::random(shape, self.seed))),
        };
        let design = Design { shape: state.parameters.shape, vocabulary: vocabulary.words().to_vec() };
        let save = |state: &State<Parameters>| {
            state.save(&self.checkpoint(), &design)?;
            let model = Model {
                vocabulary: vocabulary.clone(),
                weights: Weights::from(&state.parameters),
                ranker: ranker.clone(),
                judge: None,
            };
            write_whole(&self.out, &model.to_bytes()?)?;
            let bits = measure(&model.weights, &vocabulary, &held_out);
            Ok(Some(bits.map(|bits| format!(", held out {bits:.3} bits a token")).unwrap_or_default()))
        };
        let recipe = self.recipe(documents.iter().map(Document::tokens).sum(), 12_288);
        train(Descent::new(state, recipe, progress("training", recipe.tokens as usize)), &vocabulary, &documents, &save)
    }
}
