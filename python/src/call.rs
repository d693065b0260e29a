//! One call of an operation, which the calling Python thread or task polls itself.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Wake, Waker};
use std::time::{Duration, Instant};

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use keyplan_runtime::Db;
use pyo3::prelude::*;
use pyo3::types::PyTuple;
use tokio::sync::{Notify, oneshot};

use crate::connection::{Connection, Link};
use crate::errors::{failure, guarded, passing};
use crate::library::object;
use crate::operations::one_shot::OneShot;
use crate::runtime::Owned;
use crate::wakeup::Wakeup;
use crate::{Object, locked};

/// How soon a wait notices Ctrl-C, or that its `stop` is set.
const SLICE: Duration = Duration::from_millis(50);

/// When a callback must have ended. That can change while it runs.
pub type Deadline = Arc<dyn Fn() -> Instant + Send + Sync>;

type Work = BoxFuture<'static, PyResult<Object>>;

#[pyclass(module = "keyplan_runtime._native")]
pub struct Call {
    #[pyo3(get)]
    pub name: &'static str,
    #[pyo3(get)]
    entry: Option<&'static str>,
    /// How many keys or operations it has, if it takes many.
    #[pyo3(get)]
    size: Option<usize>,
    /// What its wakeup reports.
    #[pyo3(get)]
    id: u64,
    shared: Arc<Shared>,
    waker: Option<Waker>,
    /// It is never locked, and only makes the call `Sync`.
    state: Mutex<State>,
}

enum State {
    OneShot(Box<OneShot>),
    Ready(Box<dyn FnOnce(Caller) -> Work + Send>),
    Running(Owned<Work>),
    Ended,
}

/// What a call and its work both have.
#[derive(Default)]
struct Shared {
    /// A [`Callback`] to run, or a [`Call`] to start.
    request: Mutex<Option<Object>>,
    is_hit: Mutex<Option<bool>>,
    /// Wakes a blocking call.
    can_go_on: Notify,
}

impl Wake for Shared {
    fn wake(self: Arc<Self>) {
        self.can_go_on.notify_one();
    }
}

impl Call {
    /// `work` runs only while Python polls the call, and may therefore use Python's objects.
    pub fn new<F: Future<Output = PyResult<Object>> + Send + 'static>(
        name: &'static str,
        entry: Option<&'static str>,
        work: impl FnOnce(Caller) -> F + Send + 'static,
    ) -> Self {
        Self::in_state(name, entry, State::Ready(Box::new(|caller| work(caller).boxed())))
    }

    /// Goes on with what `link` has started, so it runs after the `db` is closed too.
    pub fn on_link<F: Future<Output = PyResult<Object>> + Send + 'static>(
        link: &Arc<Link>,
        name: &'static str,
        work: impl FnOnce(Caller) -> F,
    ) -> Self {
        let mut call = Self::in_state(name, None, State::Ended);
        let caller = Caller { link: Arc::clone(link), shared: Arc::clone(&call.shared) };
        *call.state() = State::Running(Owned::new(link.runtime, work(caller).boxed()));
        call
    }

    pub fn one_shot(name: &'static str, entry: &'static str, operation: OneShot) -> Self {
        Self::in_state(name, Some(entry), State::OneShot(operation.into()))
    }

    fn in_state(name: &'static str, entry: Option<&'static str>, state: State) -> Self {
        static CALLS: AtomicU64 = AtomicU64::new(0);
        let (id, shared) = (CALLS.fetch_add(1, Relaxed), Arc::default());
        Self { name, entry, size: None, id, shared, waker: None, state: state.into() }
    }

    pub fn of_size(self, size: usize) -> Self {
        Self { size: Some(size), ..self }
    }

    /// Gives up its operation for a batch, if that takes one round trip.
    pub fn take_one_shot(&mut self) -> Option<Box<OneShot>> {
        if let State::OneShot(operation) = self.take_state() { Some(operation) } else { None }
    }

    fn state(&mut self) -> &mut State {
        self.state.get_mut().unwrap_or_else(std::sync::PoisonError::into_inner)
    }

    fn take_state(&mut self) -> State {
        std::mem::replace(self.state(), State::Ended)
    }

    /// Returns the result or a request, if there is one. A failure ends the call.
    fn advance(&mut self, connection: &Connection, waker: &Waker) -> PyResult<Option<Object>> {
        let caller = |link| Caller { link, shared: Arc::clone(&self.shared) };
        let state = self.state.get_mut().unwrap_or_else(std::sync::PoisonError::into_inner);
        let mut work = match std::mem::replace(state, State::Ended) {
            State::Running(work) => work,
            State::OneShot(operation) => {
                let link = connection.link()?;
                Owned::new(link.runtime, operation.run(caller(link)).boxed())
            }
            State::Ready(start) => {
                let link = connection.link()?;
                Owned::new(link.runtime, start(caller(link)))
            }
            State::Ended => return Err(failure("InvalidInput", "this call has ended")),
        };
        let polled = guarded(|| {
            let runtime = work.runtime;
            let (work, _runtime) = (work.get_mut()?, runtime.enter());
            Ok(work.poll_unpin(&mut Context::from_waker(waker)))
        });
        if let Poll::Ready(result) = polled? {
            return result.map(Some);
        }
        *state = State::Running(work);
        Ok(locked(&self.shared.request).take())
    }
}

#[pymethods]
impl Call {
    /// Blocks until it has its result, or a [`Callback`].
    fn wait(&mut self, py: Python<'_>, connection: &Connection) -> PyResult<Object> {
        let waker = Waker::from(Arc::clone(&self.shared));
        loop {
            if let Some(step) = self.advance(connection, &waker)? {
                return Ok(step);
            }
            if let State::Running(work) = self.state() {
                let (runtime, event) = (work.runtime, &self.shared.can_go_on);
                py.detach(|| runtime.drive(event, SLICE));
            }
            py.check_signals()?;
        }
    }

    /// Returns its result, a [`Callback`], or another call to start in the background. Or else it
    /// returns `wakeup`, which later reports its `id`.
    fn poll(&mut self, connection: &Connection, wakeup: &Bound<'_, Wakeup>) -> PyResult<Object> {
        let waker = self.waker.take().unwrap_or_else(|| wakeup.get().waker(self.id));
        let step = self.advance(connection, &waker)?;
        self.waker = Some(waker);
        Ok(step.unwrap_or_else(|| wakeup.clone().into_any().unbind()))
    }

    /// Cancels it, unless it has ended.
    fn close(&mut self) {
        self.take_state();
    }

    #[getter]
    fn is_hit(&self) -> Option<bool> {
        *locked(&self.shared.is_hit)
    }
}

/// What an operation has of the Python code that waits for it.
pub struct Caller {
    pub link: Arc<Link>,
    shared: Arc<Shared>,
}

impl Caller {
    #[inline]
    pub fn db(&self) -> &Db {
        &self.link.db
    }

    /// For its span.
    pub fn note_hit(&self, is_hit: bool) {
        *locked(&self.shared.is_hit) = Some(is_hit);
    }

    /// Has the caller run one of its own functions. The call is not polled meanwhile.
    pub async fn call(&self, function: &Object, arguments: Vec<Object>) -> PyResult<Object> {
        self.call_until(None, function, arguments).await
    }

    /// Like [`call`](Self::call). Under asyncio, the function is cancelled at the deadline.
    pub async fn call_until(
        &self,
        deadline: Option<Deadline>,
        function: &Object,
        arguments: Vec<Object>,
    ) -> PyResult<Object> {
        let (sender, answer) = oneshot::channel();
        let callback = Python::attach(|py| {
            object(Callback {
                function: function.clone_ref(py),
                arguments: PyTuple::new(py, arguments)?.unbind(),
                deadline,
                answer: Some(sender).into(),
            })
        })?;
        *locked(&self.shared.request) = Some(callback);
        Answer(answer).await
    }

    /// Has an asyncio caller run `call` in a task of its own.
    pub async fn start(&self, call: Call) -> PyResult<()> {
        let call = object(call)?;
        *locked(&self.shared.request) = Some(call);
        futures_util::future::poll_fn(|_| match *locked(&self.shared.request) {
            Some(_) => Poll::Pending,
            None => Poll::Ready(Ok(())),
        })
        .await
    }

    /// Ends when the `db` is closed, or when `stop` is set. That is `None`, or any kind of `Event`.
    pub async fn stopped(&self, stop: &Object) {
        let is_set = |py: Python<'_>| stop.bind(py).call_method0("is_set")?.is_truthy();
        let watch = async {
            if Python::attach(|py| stop.is_none(py)) {
                std::future::pending::<()>().await;
            }
            while !Python::attach(|py| is_set(py).map_err(passing).unwrap_or(true)) {
                tokio::time::sleep(SLICE).await;
            }
        };
        tokio::select! { biased; _ = self.link.closed.wait() => {}, () = watch => {} }
    }
}

/// Python polls the call again as soon as it has answered, so nothing needs to be woken.
struct Answer(oneshot::Receiver<PyResult<Object>>);

impl Future for Answer {
    type Output = PyResult<Object>;

    fn poll(mut self: std::pin::Pin<&mut Self>, _: &mut Context<'_>) -> Poll<Self::Output> {
        self.0.try_recv().map_or(Poll::Pending, Poll::Ready)
    }
}

/// A function of the user's, which the caller must run before it polls the call again.
#[pyclass(frozen, module = "keyplan_runtime._native")]
pub struct Callback {
    #[pyo3(get)]
    function: Object,
    #[pyo3(get)]
    arguments: Py<PyTuple>,
    deadline: Option<Deadline>,
    answer: Mutex<Option<oneshot::Sender<PyResult<Object>>>>,
}

impl Callback {
    fn answer(&self, answer: PyResult<Object>) {
        let sender = locked(&self.answer).take();
        sender.map(|sender| sender.send(answer));
    }
}

#[pymethods]
impl Callback {
    /// The seconds until its deadline, if it has one.
    fn time_left(&self) -> Option<f64> {
        Some(self.deadline.as_ref()?().saturating_duration_since(Instant::now()).as_secs_f64())
    }

    fn succeed(&self, value: Object) {
        self.answer(Ok(value));
    }

    fn fail(&self, error: Bound<'_, PyAny>) {
        self.answer(Err(PyErr::from_value(error)));
    }
}
