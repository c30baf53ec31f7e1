// SPDX-License-Identifier: GPL-2.0
//! A Rust function in a module, for its mangled name.
mod geometry {
    #[inline(never)]
    pub fn area(side: usize) -> usize {
        side * side
    }
}

fn main() {
    println!("{}", geometry::area(std::env::args().count()));
}
