//! How far the recurrence's matrix product is from what one core can do.

use std::hint::black_box;
use std::time::Instant;

use bothways::model::kernels::{End, multiply_from};

fn gigaflops(rows: usize, depth: usize, columns: usize) -> f64 {
    let (left, right, mut out) = (vec![0.5; rows * depth], vec![0.5; depth * columns], vec![0.0; rows * columns]);
    let steps = 5_000_000_000 / (rows * depth * columns);
    let start = Instant::now();
    for step in 0..steps {
        multiply_from([End::First, End::Last][step % 2], black_box(&mut out), &left, depth, &right);
    }
    (2 * steps * rows * depth * columns) as f64 / start.elapsed().as_secs_f64() / 1e9
}

fn main() {
    let best = gigaflops(24, 256, 32);
    println!("a matrix that stays in the nearest caches: {best:.0} GFLOP/s");
    for windows in [1, 2, 6] {
        let rate = gigaflops(windows, 256, 768);
        println!("the recurrence, {windows} at a time: {rate:.0} GFLOP/s, {:.0}% of that", 100.0 * rate / best);
    }
}
