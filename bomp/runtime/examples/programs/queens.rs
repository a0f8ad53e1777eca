//! A tree search.

use super::library::join;

/// The ways to place queens on a board of this size so that none attacks another.
pub fn count(size: u32) -> u32 {
    let board = (1 << size) - 1;
    search(board, [0; 3], board)
}

/// The ways that put the next queen on one of the `free` squares of its row.
fn search(board: u32, [columns, left, right]: [u32; 3], free: u32) -> u32 {
    let (square, rest) = (free & free.wrapping_neg(), free & free.wrapping_sub(1));
    let next = [columns | square, (left | square) << 1, (right | square) >> 1];
    if free == 0 || next[0] == board {
        return u32::from(free != 0);
    }
    let (with, without) = join(
        || search(board, next, !(next[0] | next[1] | next[2]) & board),
        || search(board, [columns, left, right], rest),
    );
    with + without
}
