//! A cron expression as TiCDC reads it: seconds first, and Sunday as 0.

use std::ops::RangeInclusive;

use jiff::Zoned;
use jiff::civil::{Date, Time};

pub(crate) const NOT_A_SCHEDULE: &str = "must be six fields, for second, minute, hour, day of the month, month and \
    day of the week, such as '0 0 2 * * *'; or @hourly, @daily, @weekly, @monthly or @yearly";

pub(crate) const SHORTHANDS: [(&str, &str); 7] = [
    ("@hourly", "0 0 * * * *"),
    ("@daily", "0 0 0 * * *"),
    ("@midnight", "0 0 0 * * *"),
    ("@weekly", "0 0 0 * * 0"),
    ("@monthly", "0 0 0 1 * *"),
    ("@yearly", "0 0 0 1 1 *"),
    ("@annually", "0 0 0 1 1 *"),
];

pub(crate) const MONTHS: &[&str] =
    &["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
pub(crate) const WEEKDAYS: &[&str] = &["sun", "mon", "tue", "wed", "thu", "fri", "sat"];

/// The longest wait is that for 29 February, across a century that has none.
const LONGEST_WAIT_DAYS: usize = 8 * 366;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Schedule {
    seconds: Values,
    minutes: Values,
    hours: Values,
    days: Values,
    months: Values,
    weekdays: Values,
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct Values {
    /// In rising order.
    allowed: Vec<i8>,
    is_wildcard: bool,
}

impl Schedule {
    /// An error is the rest of a sentence that starts with the field's name.
    pub fn parse(text: &str) -> Result<Self, String> {
        let text = SHORTHANDS.iter().find(|(name, _)| *name == text).map_or(text, |(_, fields)| fields);
        let [seconds, minutes, hours, days, months, weekdays] = text.split_whitespace().collect::<Vec<_>>()[..] else {
            return Err(NOT_A_SCHEDULE.to_owned());
        };
        let schedule = Self {
            seconds: Values::parse(seconds, "second", 0..=59, &[])?,
            minutes: Values::parse(minutes, "minute", 0..=59, &[])?,
            hours: Values::parse(hours, "hour", 0..=23, &[])?,
            days: Values::parse(days, "day of the month", 1..=31, &[])?,
            months: Values::parse(months, "month", 1..=12, MONTHS)?,
            weekdays: Values::parse(weekdays, "day of the week", 0..=6, WEEKDAYS)?,
        };
        if schedule.dates_from(Date::constant(2000, 1, 1)).next().is_none() {
            return Err("names a day that none of its months has".to_owned());
        }
        Ok(schedule)
    }

    /// Strictly later, and in the same zone. A time that a change of the clocks skips comes that much later, and one
    /// that it repeats comes once.
    pub fn next_after(&self, now: &Zoned) -> Option<Zoned> {
        let times = self.dates_from(now.date()).flat_map(|date| self.times().map(move |time| date.to_datetime(time)));
        let ahead = times.filter(|time| *time > now.datetime());
        ahead.filter_map(|time| time.to_zoned(now.time_zone().clone()).ok()).find(|time| time > now)
    }

    fn dates_from(&self, first: Date) -> impl Iterator<Item = Date> {
        let dates = std::iter::successors(Some(first), |date| date.tomorrow().ok());
        dates.take(LONGEST_WAIT_DAYS).filter(|date| self.includes(*date))
    }

    /// As in every cron, either kind of day is enough when both are restricted.
    fn includes(&self, date: Date) -> bool {
        let is_day = self.days.allowed.contains(&date.day());
        let is_weekday = self.weekdays.allowed.contains(&date.weekday().to_sunday_zero_offset());
        let needs_both = self.days.is_wildcard || self.weekdays.is_wildcard;
        self.months.allowed.contains(&date.month())
            && if needs_both { is_day && is_weekday } else { is_day || is_weekday }
    }

    fn times(&self) -> impl Iterator<Item = Time> {
        let minutes = move |&hour: &i8| self.minutes.allowed.iter().map(move |&minute| (hour, minute));
        self.hours.allowed.iter().flat_map(minutes).flat_map(move |(hour, minute)| {
            self.seconds.allowed.iter().filter_map(move |&second| Time::new(hour, minute, second, 0).ok())
        })
    }
}

impl Values {
    /// `names` stand for the values from the start of `range` on.
    fn parse(text: &str, noun: &str, range: RangeInclusive<i8>, names: &[&str]) -> Result<Self, String> {
        let (min, max) = (*range.start(), *range.end());
        let value = |text: &str| {
            let named = (min..).zip(names).find(|(_, name)| name.eq_ignore_ascii_case(text)).map(|(value, _)| value);
            named.or_else(|| text.parse().ok()).filter(|value| range.contains(value))
        };
        let part = |text: &str| {
            let (span, step) = text.split_once('/').map_or((text, None), |(span, step)| (span, Some(step)));
            let (first, last) = match span.split_once('-') {
                _ if matches!(span, "*" | "?") => (min, max),
                Some((first, last)) => (value(first)?, value(last)?),
                None => (value(span)?, if step.is_some() { max } else { value(span)? }),
            };
            let step: usize = step.map_or(Some(1), |step| step.parse().ok())?;
            (first <= last && step > 0).then(|| (first..=last).step_by(step))
        };
        let parts: Vec<_> = text.split(',').map(part).collect::<Option<_>>().ok_or_else(|| {
            format!("has `{text}` for the {noun}; write *, a number from {min} to {max}, a range, a list or a step")
        })?;
        let mut allowed: Vec<_> = parts.into_iter().flatten().collect();
        allowed.sort_unstable();
        allowed.dedup();
        Ok(Self { allowed, is_wildcard: text.split(',').any(|part| matches!(part, "*" | "?" | "*/1" | "?/1")) })
    }
}
