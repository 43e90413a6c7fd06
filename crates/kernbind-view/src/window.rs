//! The window itself, and its events.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use kernbind::{Job, Stats};
use winit::application::ApplicationHandler;
use winit::dpi::LogicalSize;
use winit::event::{StartCause, WindowEvent};
use winit::event_loop::{ActiveEventLoop, ControlFlow, EventLoop};
use winit::window::{Window, WindowId};

use crate::engine::{self, Report};
use crate::error::{Error, Result};
use crate::screen::{Drawing, Swapchain};
use crate::ui::{self, Interface};

const SIZE: LogicalSize<u32> = LogicalSize::new(1280, 760);
const LEAST_SIZE: LogicalSize<u32> = LogicalSize::new(640, 360);

struct Open {
    /// Dropped before the window.
    swapchain: Swapchain,
    input: egui_winit::State,
    window: Window,
}

struct App {
    open: Option<Open>,
    interface: Interface,
    /// The engine's latest report, until it is taken. An older one is dropped with its pictures.
    latest: Arc<Mutex<Option<Report>>>,
    outcome: Result<()>,
    shown_by: Option<kernbind_runtime::Device>,
}

pub fn run(job: &Job, arguments: &[String]) -> Result<Stats> {
    let start = Instant::now();
    let events = EventLoop::new().map_err(|error| {
        let cause = error.to_string().rsplit(": ").next().unwrap_or_default().to_owned();
        Error::Display(format!("there is no display to open a window on ({cause}); `kernbind run … --preview FILE.png` draws the result without one"))
    })?;
    let (latest, waker) = (Arc::new(Mutex::new(None)), events.create_proxy());
    let slot = Arc::clone(&latest);
    let engine = engine::start(job.clone(), arguments.to_vec(), move |report| {
        *slot.lock().unwrap_or_else(PoisonError::into_inner) = Some(report);
        waker.send_event(()).is_ok()
    });
    let mut app = App {
        open: None,
        interface: Interface::new(engine, job),
        latest,
        outcome: Ok(()),
        shown_by: None,
    };
    events.run_app(&mut app)?;
    app.interface.flush();
    app.outcome?;
    let report = &app.interface.report;
    Ok(kernbind::internal::stats_of(
        report.device.as_ref(),
        app.shown_by.as_ref(),
        report.frames,
        start.elapsed(),
    ))
}

impl App {
    fn open(&mut self, events: &ActiveEventLoop) -> Result<()> {
        let window = events.create_window(
            Window::default_attributes()
                .with_title("kernbind")
                .with_inner_size(SIZE)
                .with_min_inner_size(LEAST_SIZE),
        )?;
        // SAFETY: the two are kept together, and dropped in order.
        let swapchain = unsafe { Swapchain::new(&window) }?;
        let input = egui_winit::State::new(
            ui::context(),
            egui::ViewportId::ROOT,
            &window,
            Some(window.scale_factor() as f32),
            None,
            None,
        );
        self.shown_by = Some(swapchain.device().clone());
        self.open = Some(Open {
            swapchain,
            input,
            window,
        });
        Ok(())
    }

    fn draw(&mut self, events: &ActiveEventLoop) -> Result<()> {
        let Some(Open {
            swapchain,
            input,
            window,
        }) = &mut self.open
        else {
            return Ok(());
        };
        let context = input.egui_ctx().clone();
        let mut happened = input.take_egui_input(window);
        // A slider sees only the pointer's last state in a frame, so what follows a button waits for the next.
        let is_button = |event: &egui::Event| matches!(event, egui::Event::PointerButton { .. });
        if let Some(button) = happened.events.iter().position(is_button) {
            input.egui_input_mut().events = happened.events.split_off(button + 1);
            window.request_redraw();
        }
        let output = context.run_ui(happened, |ui| self.interface.show(ui));
        input.handle_platform_output(window, output.platform_output);
        let drawing = Drawing {
            ground: ui::GROUND,
            pictures: self.interface.pictures(),
            widgets: context.tessellate(output.shapes, output.pixels_per_point),
            textures: output.textures_delta,
            pixels_per_point: output.pixels_per_point,
        };
        let delay = match swapchain.show(drawing, window.inner_size().into())? {
            true => Duration::ZERO,
            false => output.viewport_output[&egui::ViewportId::ROOT].repaint_delay,
        };
        events.set_control_flow(
            Instant::now()
                .checked_add(delay)
                .map_or(ControlFlow::Wait, ControlFlow::WaitUntil),
        );
        if self.interface.is_closed {
            events.exit();
        }
        Ok(())
    }

    fn redraw(&self) {
        self.open
            .iter()
            .for_each(|open| open.window.request_redraw());
    }

    fn end_on(&mut self, outcome: Result<()>, events: &ActiveEventLoop) {
        if outcome.is_err() && !events.exiting() {
            self.outcome = outcome;
            events.exit();
        }
    }
}

impl ApplicationHandler for App {
    fn resumed(&mut self, events: &ActiveEventLoop) {
        let outcome = self.open(events);
        self.end_on(outcome, events);
    }

    fn new_events(&mut self, _: &ActiveEventLoop, cause: StartCause) {
        if let StartCause::ResumeTimeReached { .. } = cause {
            self.redraw();
        }
    }

    fn user_event(&mut self, events: &ActiveEventLoop, (): ()) {
        let Some(report) = self
            .latest
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .take()
        else {
            return;
        };
        self.end_on(report.failure.clone().map_or(Ok(()), Err), events);
        self.interface.report = report;
        self.redraw();
    }

    fn window_event(&mut self, events: &ActiveEventLoop, _: WindowId, event: WindowEvent) {
        match (event, &mut self.open) {
            (WindowEvent::CloseRequested | WindowEvent::Destroyed, _) => events.exit(),
            (WindowEvent::RedrawRequested, _) if !events.exiting() => {
                let outcome = self.draw(events);
                self.end_on(outcome, events);
            }
            (event, Some(open)) => {
                let response = open.input.on_window_event(&open.window, &event);
                response.repaint.then(|| open.window.request_redraw());
            }
            _ => {}
        }
    }

    fn exiting(&mut self, _: &ActiveEventLoop) {
        self.open = None;
    }
}
