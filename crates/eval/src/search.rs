//! Coordinate search: optimizes one parameter at a time, and narrows each range around its best value.

use std::collections::HashMap;
use std::fmt::Display;

/// The number of times that each parameter is searched.
pub const ROUND_COUNT: usize = 3;
/// The number of points at which a range is evaluated in one round.
const POINT_COUNT: u32 = 7;

/// The candidates of one parameter.
#[derive(Clone, Debug)]
pub enum SearchValues {
    /// Each of these.
    List(Vec<String>),
    /// Evenly spaced numbers.
    Range {
        /// The minimum.
        low: f64,
        /// The maximum.
        high: f64,
        /// Candidates are multiples of this, and have at most three decimals.
        step: f64,
    },
}

impl SearchValues {
    fn list_candidates(&self) -> Vec<String> {
        match *self {
            Self::List(ref values) => values.clone(),
            Self::Range { low, high, step } => {
                let format_point = |index| {
                    let point = low + (high - low) * f64::from(index) / f64::from(POINT_COUNT - 1);
                    let multiple = (point / step).round() * step;
                    ((multiple * 1000.0).round() / 1000.0).to_string()
                };
                (0..POINT_COUNT).map(format_point).collect()
            }
        }
    }

    /// Reduces a range to slightly more than the neighbors of `best`.
    fn narrow_range(&mut self, best: f64) {
        if let Self::Range { low, high, .. } = self {
            let radius = (*high - *low) / f64::from(POINT_COUNT - 2);
            let center = best.clamp(*low, *high);
            *low = low.max(center - radius);
            *high = high.min(center + radius);
        }
    }
}

/// A parameter with its candidates. A range has `low <= high`.
#[derive(Clone, Debug)]
pub struct SearchParameter {
    /// The parameter's name.
    pub name: String,
    /// Its candidates.
    pub values: SearchValues,
}

/// A configuration's score, or the reason why the configuration is invalid.
pub type Trial = Result<f64, String>;

/// The function that is maximized.
pub trait Objective {
    /// A value for each parameter. Configurations with the same text are evaluated once.
    type Config: Clone + Display;
    /// A failure that ends the search.
    type Error: From<SearchError>;

    /// Returns `config` with one parameter changed, or `None` if the parameter cannot have that value.
    fn set_parameter(&self, config: &Self::Config, name: &str, value: &str) -> Option<Self::Config>;

    /// Returns the value of a numeric parameter, if `config` sets it.
    fn get_parameter(&self, config: &Self::Config, name: &str) -> Option<f64>;

    /// Evaluates all new candidates of one parameter, so that they can share one pass over the data.
    fn evaluate(&self, configs: &[Self::Config]) -> Result<Vec<Trial>, Self::Error>;
}

/// A search without a result.
#[derive(Debug, thiserror::Error)]
pub enum SearchError {
    /// The initial configuration has no score.
    #[error("the initial settings cannot be scored: {0}")]
    InvalidStart(String),
    /// No candidate of a parameter has a score.
    #[error("every trial of {parameter} failed: {reason}")]
    AllTrialsFailed {
        /// The parameter's name.
        parameter: String,
        /// The reason of the first failure.
        reason: String,
    },
}

/// Returns the best configuration that changing one parameter at a time reaches from `start`.
pub fn run_coordinate_search<O: Objective>(
    objective: &O,
    start: O::Config,
    mut parameters: Vec<SearchParameter>,
) -> Result<O::Config, O::Error> {
    let start_trial = objective.evaluate(std::slice::from_ref(&start))?.remove(0);
    let mut best_score = start_trial.map_err(SearchError::InvalidStart)?;
    let mut best = start;
    let mut trials = HashMap::<String, Trial>::new();
    for round in 0..ROUND_COUNT {
        for SearchParameter { name, values } in &mut parameters {
            let mut candidates = values.list_candidates();
            candidates.dedup();
            let configs: Vec<_> =
                candidates.iter().filter_map(|value| objective.set_parameter(&best, name, value)).collect();
            let new_configs: Vec<_> =
                configs.iter().filter(|config| !trials.contains_key(&config.to_string())).cloned().collect();
            trials.extend(new_configs.iter().map(ToString::to_string).zip(objective.evaluate(&new_configs)?));

            let outcomes: Vec<_> = configs.iter().map(|config| &trials[&config.to_string()]).collect();
            if round == 0 && outcomes.iter().all(|trial| trial.is_err()) {
                let reason = outcomes.iter().find_map(|&trial| trial.clone().err());
                let reason = reason.unwrap_or_else(|| "no candidate is a valid value".into());
                return Err(SearchError::AllTrialsFailed { parameter: name.clone(), reason }.into());
            }
            for (config, trial) in configs.into_iter().zip(outcomes) {
                if let Ok(score) = *trial
                    && score > best_score
                {
                    best = config;
                    best_score = score;
                }
            }
            if let Some(best_value) = objective.get_parameter(&best, name) {
                values.narrow_range(best_value);
            }
        }
    }
    Ok(best)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Has its maximum at 0.37, and is undefined above 2.
    struct Parabola;

    impl Objective for Parabola {
        type Config = f64;
        type Error = SearchError;

        fn set_parameter(&self, _: &f64, _: &str, value: &str) -> Option<f64> {
            value.parse().ok()
        }

        fn get_parameter(&self, config: &f64, _: &str) -> Option<f64> {
            Some(*config)
        }

        fn evaluate(&self, configs: &[f64]) -> Result<Vec<Trial>, SearchError> {
            let evaluate_config = |&x: &f64| if x > 2.0 { Err("x exceeds 2".into()) } else { Ok(-(x - 0.37).powi(2)) };
            Ok(configs.iter().map(evaluate_config).collect())
        }
    }

    fn search_range(low: f64, high: f64) -> Result<f64, SearchError> {
        let parameter = SearchParameter { name: "x".into(), values: SearchValues::Range { low, high, step: 0.001 } };
        run_coordinate_search(&Parabola, 1.0, vec![parameter])
    }

    #[test]
    fn search_converges_despite_invalid_candidates() {
        assert!((search_range(0.0, 3.0).unwrap() - 0.37).abs() < 0.04);
    }

    #[test]
    fn search_fails_if_every_trial_fails() {
        assert_eq!(search_range(3.0, 4.0).unwrap_err().to_string(), "every trial of x failed: x exceeds 2");
    }
}
