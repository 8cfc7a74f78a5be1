//! Detects that a live source has stopped sending.

use crate::lock;
use gst::ClockTime;
use gst::prelude::*;
use std::sync::{Arc, Mutex};

#[derive(Default)]
struct TimerState {
    /// A running time.
    deadline: Option<ClockTime>,
    /// The pending wait, and the running time at which it ends.
    wait: Option<(gst::SingleShotClockId, ClockTime)>,
}

/// A deadline on the pipeline's clock. Postponing it does not reschedule the wait, so that is cheap for each buffer.
#[derive(Clone)]
pub struct Timer {
    state: Arc<Mutex<TimerState>>,
    /// Runs in a thread of the element's pool, and must confirm the timeout with [`Timer::take_if_expired`].
    on_timeout: fn(&gst::Element),
}

impl Timer {
    pub fn new(on_timeout: fn(&gst::Element)) -> Self {
        Self { state: Arc::default(), on_timeout }
    }

    pub fn set_deadline(&self, element: &gst::Element, deadline: ClockTime) {
        let mut state = lock(&self.state);
        state.deadline = Some(deadline);
        let is_scheduled = state.wait.as_ref().is_some_and(|(_, end)| *end <= deadline);
        drop(state);
        if !is_scheduled {
            self.schedule(element);
        }
    }

    /// Starts to wait for the deadline, if one is set. The base time changes on each transition to PLAYING.
    pub fn schedule(&self, element: &gst::Element) {
        self.unschedule();
        let Some((clock, base_time)) = element.clock().zip(element.base_time()) else { return };
        let mut state = lock(&self.state);
        let Some(deadline) = state.deadline else { return };
        let clock_id = clock.new_single_shot_id(base_time.saturating_add(deadline));
        state.wait = Some((clock_id.clone(), deadline));
        drop(state);

        let timer = Arc::downgrade(&self.state);
        let on_timeout = self.on_timeout;
        let element = element.downgrade();
        let _ = clock_id.wait_async(move |_, _, clock_id| {
            if let Some((state, element)) = timer.upgrade().zip(element.upgrade()) {
                Self { state, on_timeout }.handle_wait_end(&element, clock_id);
            }
        });
    }

    pub fn unschedule(&self) {
        let wait = lock(&self.state).wait.take();
        if let Some((clock_id, _)) = wait {
            clock_id.unschedule();
        }
    }

    pub fn cancel(&self) {
        lock(&self.state).deadline = None;
        self.unschedule();
    }

    /// Clears the deadline and returns true if the element is playing and the deadline has passed.
    pub fn take_if_expired(&self, element: &gst::Element) -> bool {
        let now = element.current_running_time().filter(|_| element.current_state() == gst::State::Playing);
        lock(&self.state).deadline.take_if(|deadline| Some(*deadline) <= now).is_some()
    }

    /// Runs in the clock's thread, which must not block.
    fn handle_wait_end(&self, element: &gst::Element, clock_id: &gst::ClockId) {
        let now = element.current_running_time();
        let mut state = lock(&self.state);
        if state.wait.take_if(|(current_id, _)| **current_id == *clock_id).is_none() {
            return;
        }
        let is_expired = state.deadline.is_some() && state.deadline <= now;
        drop(state);
        if is_expired {
            element.call_async(self.on_timeout);
        } else {
            self.schedule(element);
        }
    }
}
