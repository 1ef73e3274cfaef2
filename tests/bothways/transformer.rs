//! The transformer's hand-written gradients, and its search against its training.

use bothways::c::{Source, Splice};
use bothways::learn::fixes::Fix;
use bothways::learn::repairs::loss;
use bothways::model::Sieve;
use bothways::model::kernels::{add_scaled, dot};
use bothways::model::tensors::{Tensors, Trainable};
use bothways::model::transformer::{Design, Network, Transformer};
use bothways::repair::Writer;
use bothways::repair::encoding::Dictionary;
use bothways::repair::excerpt::Excerpt;

use crate::common::{RING, SLIP_LINE};

fn excerpt(line: usize, size: usize) -> Excerpt {
    let source = Source::new(RING.as_bytes());
    Excerpt::around(&source, &[source.tokens_at_or_before(line).unwrap()], source.tokens(), size).with_names(&source)
}

fn fix(excerpt: &Excerpt, splices: Vec<Splice>) -> Fix {
    Fix { project: String::new(), excerpt: excerpt.clone(), splices }
}

/// Two of different lengths, one with two splices.
fn fixes() -> [Fix; 2] {
    let splice = |at, words: &str| Splice { at, words: words.split(' ').map(String::from).collect() };
    let (long, short) = (excerpt(SLIP_LINE as usize, 120), excerpt(30, 40));
    let (at, copied) = (long.marks[0].start, long.words[100].clone());
    [
        fix(&long, vec![splice(at..at + 1, &copied), splice(at + 6..at + 6, "; return - 1")]),
        fix(&short, vec![splice(short.marks[0].end..short.marks[0].end, "break ;")]),
    ]
}

fn differentiate(design: &Design, tensors: &Tensors, fixes: &[Fix], sieve: Sieve) -> (f32, Tensors) {
    let (weights, mut gradients) = (tensors.bind(true).unwrap(), tensors.zeroed());
    let network = Network::new(design, &weights, sieve);
    let loss = loss(&network, Dictionary::new(&design.lexicon), None, fixes).unwrap();
    (weights.differentiate(&loss, &mut gradients).unwrap(), gradients)
}

#[test]
fn it_has_the_gradients_that_small_steps_show() {
    let (Transformer { design, tensors }, fixes) = (Transformer::built_in().unwrap(), fixes());
    let (_, gradients) = differentiate(&design, &tensors, &fixes, Sieve::exact());
    for (index, gradient) in gradients.values.iter().enumerate() {
        // A step along the gradient that should change the loss by a twentieth.
        let [below, above] = [-0.05, 0.05].map(|change| {
            let mut moved = tensors.clone();
            add_scaled(&mut moved.values[index], change / dot(gradient, gradient), gradient);
            differentiate(&design, &moved, &fixes, Sieve::exact()).0
        });
        assert!((above - below - 0.1).abs() < 0.005, "{}: {}", tensors.specs[index].name, above - below);
    }
}

#[test]
fn sampled_gradients_are_right_on_average() {
    let (Transformer { design, tensors }, fixes) = (Transformer::built_in().unwrap(), fixes());
    let exact = differentiate(&design, &tensors, &fixes, Sieve::exact()).1.values.concat();
    let error = |draws: u64| {
        let mut error = exact.clone();
        for sieve in (0..draws).map(|seed| Sieve::new(fastrand::Rng::with_seed(seed))) {
            let sampled = differentiate(&design, &tensors, &fixes, sieve).1.values.concat();
            add_scaled(&mut error, -1.0 / draws as f32, &sampled);
        }
        dot(&error, &error) / dot(&exact, &exact)
    };
    let (of_one, of_many) = (error(1), error(40));
    assert!((0.001..0.5).contains(&of_one) && of_many < of_one / 12.0, "{of_one} {of_many}");
}

#[test]
fn the_search_gives_each_patch_the_probability_that_training_does() {
    let (Transformer { design, tensors }, excerpt) = (Transformer::built_in().unwrap(), excerpt(30, 200));
    let patches = Writer::new(Transformer::built_in().unwrap(), None).unwrap().write(&excerpt, 12, 12).unwrap();
    let end = excerpt.marks[0].end;
    let is_addition = |splices: &[Splice]| matches!(splices, [Splice { at, .. }] if *at == (end..end));
    assert!(patches.iter().filter(|patch| is_addition(&patch.0)).count() >= 12 && patches.len() <= 24);
    assert!(patches.is_sorted_by(|a, b| a.1 >= b.1 && a.0 != b.0));
    for (splices, chance) in patches {
        let (loss, _) = differentiate(&design, &tensors, &[fix(&excerpt, splices)], Sieve::exact());
        assert!((loss + chance.ln()).abs() < 0.01, "{loss} {chance}");
    }
}
