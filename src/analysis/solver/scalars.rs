//! Representative numbers and instants: each constant, and a few from each interval between
//! constants.

use chrono::{FixedOffset, SecondsFormat, TimeDelta};

use crate::definition::timestamp::{self, Instant};

/// Returns the values below and above `boundary`, at a distance of 1 or of its last decimal place.
pub(crate) fn get_neighbours(boundary: f64) -> [f64; 2] {
    let decimals = boundary.to_string().split_once('.').map_or(0, |(_, fraction)| fraction.len());
    let step = 10f64.powi(-(decimals.min(300) as i32));
    let round = |number: f64| format!("{number:.decimals$}").parse().unwrap_or(number);
    [
        round(boundary - step).min(boundary.next_down()),
        round(boundary + step).max(boundary.next_up()),
    ]
}

/// Each pair of neighbouring constants, with `None` for the two open ends.
pub(super) fn iter_gaps<T>(sorted: &[T]) -> impl Iterator<Item = (Option<&T>, Option<&T>)> {
    (0..=sorted.len())
        .map(|gap| (gap.checked_sub(1).map(|before| &sorted[before]), sorted.get(gap)))
}

pub(super) fn sort_numbers(mut numbers: Vec<f64>) -> Vec<f64> {
    numbers.retain(|number| number.is_finite());
    numbers.sort_by(f64::total_cmp);
    numbers.dedup();
    numbers
}

/// `width` values from each gap let that many compared paths stand in any order inside it.
pub(super) fn list_numbers(constants: &[f64], width: usize) -> Vec<f64> {
    let constants = sort_numbers(constants.to_vec());
    let mut numbers = constants.clone();
    for (low, high) in iter_gaps(&constants) {
        let from = low.copied().unwrap_or(f64::NEG_INFINITY);
        let to = high.copied().unwrap_or(f64::INFINITY);
        let inside = |number: &f64| from < *number && *number < to;
        let first_integer = low
            .map(|low| low.floor() + 1.0)
            .or(high.map(|high| high.ceil() - width as f64))
            .unwrap_or(1.0);
        let integers =
            (0..width).map(|offset| first_integer + offset as f64).chain([to.ceil() - 1.0]);
        let near = low
            .map(|low| get_neighbours(*low)[1])
            .into_iter()
            .chain(high.map(|high| get_neighbours(*high)[0]));
        let mut found = sort_numbers(integers.chain(near).filter(inside).collect());
        let halves =
            std::iter::successors(Some(to), |last| Some(from / 2.0 + last / 2.0)).take(width + 1);
        let tightest =
            std::iter::successors(Some(from), |last| Some(last.next_up())).take(width + 1);
        for spare in halves.chain(tightest).filter(inside) {
            if found.len() < width && !found.contains(&spare) {
                found.push(spare);
            }
        }
        numbers.extend(found);
    }
    sort_numbers(numbers)
}

pub(super) fn list_instants(constants: &[Instant], width: usize) -> Vec<Instant> {
    let mut constants = constants.to_vec();
    constants.sort();
    constants.dedup();
    let mut instants = constants.clone();
    for (low, high) in iter_gaps(&constants) {
        let inside = |instant: &Instant| {
            low.is_none_or(|low| low < instant) && high.is_none_or(|high| instant < high)
        };
        for step in [TimeDelta::seconds(1), TimeDelta::milliseconds(1), TimeDelta::nanoseconds(1)] {
            let steps = (1..=width as i32).flat_map(|count| {
                [low.map(|low| *low + step * count), high.map(|high| *high - step * count)]
            });
            let mut found: Vec<Instant> = steps.flatten().filter(inside).collect();
            found.sort();
            found.dedup();
            let is_enough = found.len() >= width;
            instants.extend(found);
            if is_enough {
                break;
            }
        }
    }
    instants
}

/// Ways to write one instant, the plainest first. The far offsets reach past the years 0 and 9999.
pub(super) fn iter_spellings(instant: Instant) -> impl Iterator<Item = String> {
    let offsets =
        (0..=60).chain([-1439, 1439]).filter_map(|minutes| FixedOffset::east_opt(minutes * 60));
    let shifted = offsets.map(move |offset| {
        instant.with_timezone(&offset).to_rfc3339_opts(SecondsFormat::AutoSi, false)
    });
    [timestamp::written(instant)]
        .into_iter()
        .chain(shifted)
        .filter(move |text| timestamp::parse(text) == Some(instant))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gaps_get_whole_numbers_where_there_are_any() {
        assert_eq!(
            list_numbers(&[0.8, 10.0, 11.0], 1),
            [0.0, 0.7, 0.8, 0.9, 1.0, 9.0, 10.0, 10.5, 11.0, 12.0]
        );
    }

    #[test]
    fn adjacent_doubles_have_nothing_between_them() {
        let next = 1f64.next_up();
        assert!(
            !list_numbers(&[1.0, next], 3).iter().any(|number| 1.0 < *number && *number < next)
        );
        assert!(list_numbers(&[1e300], 2).iter().filter(|number| **number > 1e300).count() >= 2);
    }
}
