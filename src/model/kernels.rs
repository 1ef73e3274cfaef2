//! Vector arithmetic, dispatched at run time to AVX-512, AVX2 or NEON.

use pulp::{Arch, Simd, WithSimd};

/// A packed matrix is stored as panels of this many columns, so that a product streams through it in order.
pub const PANEL: usize = 16;
/// Every width in the network is a multiple of this: two of the widest vectors.
pub const ALIGN: usize = 32;

/// Runs `work` with the processor's best instructions. It and all that it calls must be `#[inline(always)]`.
#[inline(always)]
pub fn vectorized<T>(work: impl FnOnce() -> T) -> T {
    Arch::new().dispatch(work)
}

/// Packs a matrix that is given as a function of row and column.
pub fn pack(rows: usize, columns: usize, value: impl Fn(usize, usize) -> f32) -> Vec<f32> {
    let mut packed = vec![0.0; rows * columns];
    for (panel, values) in packed.chunks_exact_mut(rows * PANEL).enumerate() {
        for (row, values) in values.as_chunks_mut::<PANEL>().0.iter_mut().enumerate() {
            values.iter_mut().enumerate().for_each(|(i, slot)| *slot = value(row, panel * PANEL + i));
        }
    }
    packed
}

pub fn unpack(rows: usize, columns: usize, packed: &[f32]) -> Vec<f32> {
    (0..rows * columns).map(|i| packed[(i % columns / PANEL * rows + i / columns) * PANEL + i % PANEL]).collect()
}

/// `out += left × right`, where `left` has `depth` columns and `right` is packed.
///
/// Each sum is taken in the same order however many rows there are, so a score does not depend on its batch.
pub fn multiply(out: &mut [f32], left: &[f32], depth: usize, right: &[f32]) {
    multiply_from(End::First, out, left, depth, right);
}

/// Which of a matrix's panels a product starts with.
#[derive(Clone, Copy, PartialEq)]
pub enum End {
    First,
    Last,
}

/// [`multiply`], for a matrix that is used again and again. Starting where the last product ended finds half of it
/// still in the cache.
pub fn multiply_from(end: End, out: &mut [f32], left: &[f32], depth: usize, right: &[f32]) {
    Arch::new().dispatch(Product { end, out, left, depth, right });
}

struct Product<'a> {
    end: End,
    out: &'a mut [f32],
    left: &'a [f32],
    depth: usize,
    right: &'a [f32],
}

impl WithSimd for Product<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(mut self, simd: S) {
        let (rows, columns) = (self.left.len() / self.depth, self.right.len() / self.depth);
        assert_eq!(self.out.len(), rows * columns);
        let end = self.end;
        let starts = move |width: usize| {
            (0..columns).step_by(width).map(move |c| if end == End::Last { columns - width - c } else { c })
        };
        // One or two rows cannot keep the processor busy on two vectors of sums, so they take more.
        if rows <= 2 && columns % (4 * S::F32_LANES) == 0 {
            for column in starts(4 * S::F32_LANES) {
                match rows {
                    1 => self.tile::<S, 1, 4>(simd, 0, column),
                    2 => self.tile::<S, 2, 4>(simd, 0, column),
                    _ => {}
                }
            }
            return;
        }
        const BLOCK: usize = 96;
        for first in (0..rows).step_by(BLOCK) {
            let last = rows.min(first + BLOCK);
            for column in starts(2 * S::F32_LANES) {
                let mut row = first;
                while row < last {
                    let height = (last - row).div_ceil((last - row).div_ceil(6));
                    match height {
                        6 => self.tile::<S, 6, 2>(simd, row, column),
                        5 => self.tile::<S, 5, 2>(simd, row, column),
                        4 => self.tile::<S, 4, 2>(simd, row, column),
                        3 => self.tile::<S, 3, 2>(simd, row, column),
                        2 => self.tile::<S, 2, 2>(simd, row, column),
                        _ => self.tile::<S, 1, 2>(simd, row, column),
                    }
                    row += height;
                }
            }
        }
    }
}

impl Product<'_> {
    /// Sums `ROWS` rows by `VECTORS` vectors in registers.
    #[inline(always)]
    #[expect(clippy::needless_range_loop, reason = "constant bounds are what makes these loops unroll")]
    fn tile<S: Simd, const ROWS: usize, const VECTORS: usize>(&mut self, simd: S, row: usize, column: usize) {
        let (depth, lanes, columns) = (self.depth, S::F32_LANES, self.right.len() / self.depth);
        let left = self.left[row * depth..][..ROWS * depth].as_ptr();
        let mut right = [self.right.as_ptr(); VECTORS];
        for (v, start) in right.iter_mut().enumerate() {
            let column = column + v * lanes;
            *start = self.right[column / PANEL * PANEL * depth..][..PANEL * depth][column % PANEL..].as_ptr();
        }
        let mut sums = [[simd.splat_f32s(0.0); VECTORS]; ROWS];
        for k in 0..depth {
            let mut weights = [simd.splat_f32s(0.0); VECTORS];
            for v in 0..VECTORS {
                // SAFETY: `k < depth`, and a vector starts at a multiple of its length, which divides `PANEL`. So it
                // lies in row `k` of the panel that was sliced above.
                weights[v] = unsafe { right[v].add(k * PANEL).cast::<S::f32s>().read_unaligned() };
            }
            for r in 0..ROWS {
                // SAFETY: `r < ROWS` and `k < depth`, within the slice above.
                let factor = simd.splat_f32s(unsafe { *left.add(r * depth + k) });
                for v in 0..VECTORS {
                    sums[r][v] = simd.mul_add_e_f32s(factor, weights[v], sums[r][v]);
                }
            }
        }
        for r in 0..ROWS {
            let (out, _) = S::as_mut_simd_f32s(&mut self.out[(row + r) * columns + column..][..VECTORS * lanes]);
            for v in 0..VECTORS {
                out[v] = simd.add_f32s(out[v], sums[r][v]);
            }
        }
    }
}

/// A row-major matrix, or the transpose of one.
#[derive(Clone, Copy)]
pub struct Matrix<'a> {
    values: &'a [f32],
    size: [usize; 2],
    strides: [isize; 2],
}

impl<'a> Matrix<'a> {
    pub fn new(values: &'a [f32], columns: usize) -> Self {
        Self { values, size: [values.len() / columns, columns], strides: [columns as isize, 1] }
    }

    /// The part of a wider matrix that starts with `values`.
    pub fn within(values: &'a [f32], size: [usize; 2], stride: usize) -> Self {
        Self { values: &values[..(size[0] - 1) * stride + size[1]], size, strides: [stride as isize, 1] }
    }

    pub fn transposed(self) -> Self {
        Self { values: self.values, size: [self.size[1], self.size[0]], strides: [self.strides[1], self.strides[0]] }
    }

    /// `out += self × right`, for matrices that are used too few times to be worth packing.
    pub fn multiply_into(self, right: Self, out: &mut [f32]) {
        self.multiply_within(right, out, right.size[1]);
    }

    pub fn times(self, right: Self) -> Vec<f32> {
        let mut out = vec![0.0; self.size[0] * right.size[1]];
        self.multiply_into(right, &mut out);
        out
    }

    /// The same, into part of a wider matrix.
    pub fn multiply_within(self, right: Self, out: &mut [f32], stride: usize) {
        let ([rows, depth], columns) = (self.size, right.size[1]);
        assert!(right.size[0] == depth && columns <= stride && rows * stride + columns <= out.len() + stride);
        // SAFETY: each `Matrix` lies inside its slice by construction, and the sizes were checked above.
        unsafe {
            #[rustfmt::skip]
            gemm::gemm(
                rows, columns, depth,
                out.as_mut_ptr(), 1, stride as isize, true,
                self.values.as_ptr(), self.strides[1], self.strides[0],
                right.values.as_ptr(), right.strides[1], right.strides[0],
                1.0, 1.0, false, false, false, gemm::Parallelism::None,
            );
        }
    }
}

#[inline(always)]
pub fn add(sum: &mut [f32], term: &[f32]) {
    sum.iter_mut().zip(term).for_each(|(sum, term)| *sum += term);
}

/// Adds each row of `terms` to the row of `sums` that `rows` names.
pub fn add_rows(sums: &mut [f32], rows: &[usize], terms: &[f32], width: usize) {
    vectorized(
        #[inline(always)]
        || {
            for (row, term) in rows.iter().zip(terms.chunks_exact(width)) {
                add(&mut sums[row * width..], term);
            }
        },
    );
}

#[inline(always)]
pub fn add_scaled(sum: &mut [f32], scale: f32, term: &[f32]) {
    sum.iter_mut().zip(term).for_each(|(sum, term)| *sum += scale * term);
}

#[inline(always)]
pub fn dot(a: &[f32], b: &[f32]) -> f32 {
    let mut sums = [0.0; PANEL];
    let (chunks, rest) = a.as_chunks::<PANEL>();
    for (a, b) in chunks.iter().zip(b.as_chunks::<PANEL>().0) {
        sums.iter_mut().zip(a).zip(b).for_each(|((sum, a), b)| *sum += a * b);
    }
    sums.iter().sum::<f32>() + rest.iter().zip(&b[a.len() - rest.len()..]).map(|(a, b)| a * b).sum::<f32>()
}

/// Lambert's continued fraction, cut after seven terms. It is within 0.0001 of `tanh` and, unlike it, vectorises.
#[inline(always)]
pub fn tanh(x: f32) -> f32 {
    let x = x.clamp(-4.97, 4.97);
    let square = x * x;
    x * (135_135.0 + square * (17_325.0 + square * (378.0 + square)))
        / (135_135.0 + square * (62_370.0 + square * (3_150.0 + square * 28.0)))
}

#[inline(always)]
pub fn sigmoid(x: f32) -> f32 {
    0.5 + 0.5 * tanh(0.5 * x)
}

/// `e^x` for `x ≤ 0`, as a power of two times a Taylor series.
#[inline(always)]
pub fn exp(x: f32) -> f32 {
    // Adding this leaves the nearest integer in the low bits of the sum.
    const ROUND: f32 = 12_582_912.0;
    let x = x.max(-60.0);
    let shifted = x * std::f32::consts::LOG2_E + ROUND;
    let r = x - (shifted - ROUND) * std::f32::consts::LN_2;
    let series = 1.0 + r * (1.0 + r * (0.5 + r * (1.0 / 6.0 + r * (1.0 / 24.0 + r * (1.0 / 120.0)))));
    series * f32::from_bits(shifted.to_bits().wrapping_add(127) << 23)
}

/// Turns scores into the logarithms of probabilities.
#[inline(always)]
pub fn log_softmax(scores: &mut [f32]) {
    let (chunks, rest) = scores.as_chunks::<PANEL>();
    let mut lanes = [f32::MIN; PANEL];
    for chunk in chunks {
        lanes.iter_mut().zip(chunk).for_each(|(top, &score)| *top = if score > *top { score } else { *top });
    }
    let top = lanes.iter().chain(rest).copied().fold(f32::MIN, f32::max);
    lanes.fill(0.0);
    for chunk in chunks {
        lanes.iter_mut().zip(chunk).for_each(|(sum, score)| *sum += exp(score - top));
    }
    let total = top + (lanes.iter().sum::<f32>() + rest.iter().map(|score| exp(score - top)).sum::<f32>()).ln();
    scores.iter_mut().for_each(|score| *score -= total);
}
