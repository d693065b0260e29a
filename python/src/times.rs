//! Timestamps, dates and durations.
//!
//! Python has neither nanoseconds nor the year 0. A value that needs them is read as a subclass
//! whose attribute `exact` has the whole of it, for the next write.

use std::time::Duration;

use keyplan_runtime::jiff::civil::DateTime;
use keyplan_runtime::jiff::tz::Offset;
use keyplan_runtime::{Date, Invalid, Timestamp};
use pyo3::exceptions::PyValueError;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyBytes};

use crate::Object;
use crate::errors::expected;

pub struct Times {
    datetime: Object,
    date: Object,
    exact_datetime: Object,
    exact_date: Object,
    utc: Object,
    epoch: Object,
}

impl Times {
    pub fn new(values: &Bound<'_, PyModule>) -> PyResult<Self> {
        let module = values.py().import("datetime")?;
        let (datetime, utc) = (module.getattr("datetime")?, module.getattr("UTC")?);
        Ok(Self {
            epoch: datetime.call1((1970, 1, 1, 0, 0, 0, 0, &utc))?.unbind(),
            datetime: datetime.unbind(),
            date: module.getattr("date")?.unbind(),
            exact_datetime: values.getattr("ExactDatetime")?.unbind(),
            exact_date: values.getattr("ExactDate")?.unbind(),
            utc: utc.unbind(),
        })
    }

    pub fn datetime<'py>(&self, py: Python<'py>, time: Timestamp) -> PyResult<Bound<'py, PyAny>> {
        let whole = Offset::UTC.to_datetime(time);
        let shown = whole.max(DateTime::constant(1, 1, 1, 0, 0, 0, 0));
        // These are the bytes of a pickled `datetime`, from which it is made twice as fast.
        let mut state = [0; 10];
        state[..2].copy_from_slice(&shown.year().to_be_bytes());
        let clock = [shown.month(), shown.day(), shown.hour(), shown.minute(), shown.second()];
        state[2..7].copy_from_slice(&clock.map(i8::cast_unsigned));
        state[7..].copy_from_slice(&(shown.subsec_nanosecond() / 1000).to_be_bytes()[1..]);
        let arguments = (PyBytes::new(py, &state), &self.utc);
        if shown == whole && whole.nanosecond() == 0 {
            return self.datetime.bind(py).call1(arguments);
        }
        let object = self.exact_datetime.bind(py).call1(arguments)?;
        object.setattr(intern!(py, "exact"), time.as_nanosecond())?;
        Ok(object)
    }

    pub fn timestamp(&self, object: &Bound<'_, PyAny>) -> Result<Timestamp, Invalid> {
        let py = object.py();
        let nanoseconds = || -> PyResult<i128> {
            if let Some(exact) = exact(object, &self.exact_datetime) {
                return exact.extract();
            }
            let since = object.sub(&self.epoch)?;
            let part = |name| since.getattr(name)?.extract::<i64>();
            let seconds = part(intern!(py, "days"))? * 86_400 + part(intern!(py, "seconds"))?;
            let micros = part(intern!(py, "microseconds"))?;
            Ok(i128::from(seconds) * 1_000_000_000 + i128::from(micros) * 1000)
        };
        let nanoseconds = nanoseconds().map_err(expected("a `datetime` with a time zone"))?;
        Timestamp::from_nanosecond(nanoseconds)
            .map_err(|_| Invalid::new(format!("a time no later than {}", Timestamp::MAX)))
    }

    pub fn python_date<'py>(&self, py: Python<'py>, date: Date) -> PyResult<Bound<'py, PyAny>> {
        let parts = (date.year(), date.month(), date.day());
        if date.year() > 0 {
            return self.date.bind(py).call1(parts);
        }
        let object = self.exact_date.bind(py).call1((1, 1, 1))?;
        object.setattr(intern!(py, "exact"), parts)?;
        Ok(object)
    }

    pub fn date(&self, object: &Bound<'_, PyAny>) -> Result<Date, Invalid> {
        let py = object.py();
        let parts = || -> PyResult<(i16, i8, i8)> {
            if let Some(exact) = exact(object, &self.exact_date) {
                return exact.extract();
            }
            // A `datetime` is a `date` too, and would lose its time.
            if !object.is_instance(self.date.bind(py))?
                || object.is_instance(self.datetime.bind(py))?
            {
                return Err(PyValueError::new_err(()));
            }
            Ok((
                object.getattr(intern!(py, "year"))?.extract()?,
                object.getattr(intern!(py, "month"))?.extract()?,
                object.getattr(intern!(py, "day"))?.extract()?,
            ))
        };
        let (year, month, day) = parts().map_err(expected("a `date`"))?;
        Date::new(year, month, day).map_err(|_| Invalid::new("a `date`"))
    }
}

/// What is computed from such a value has its class, and lacks the attribute.
fn exact<'py>(object: &Bound<'py, PyAny>, class: &Object) -> Option<Bound<'py, PyAny>> {
    object.get_type().is(class).then(|| object.getattr(intern!(object.py(), "exact")).ok())?
}

/// Reads a `timedelta`, or a number of seconds.
pub fn duration(object: &Bound<'_, PyAny>) -> Result<Duration, Invalid> {
    let seconds = object.extract::<f64>().ok().filter(|_| !object.is_instance_of::<PyBool>());
    let duration = match seconds {
        Some(f64::INFINITY) => Some(Duration::MAX),
        Some(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        None => object.extract().ok(),
    };
    duration.ok_or_else(|| Invalid::new("a `timedelta` or a number of seconds, from 0"))
}
