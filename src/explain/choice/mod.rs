//! Renders one evaluation of a Choice state.

mod advice;
mod comparison;
mod data_test;
pub mod json;
mod jsonata;
mod mismatch;
pub(super) mod near_miss;
pub mod page;
pub(super) mod report;
mod summary;
pub(super) mod verdict;
