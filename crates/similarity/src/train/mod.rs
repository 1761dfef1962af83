//! Each module turns users' tables into one of the similarity models.

pub mod entities;
pub mod preservation;
