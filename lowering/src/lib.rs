//! IR preparation, DAG construction and legalization for any warpwave target.
