//! A progress bar for a task that turns out to be long. Only a terminal shows it.

use std::io::IsTerminal;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use warpwave::run::Progress;

/// How long a task runs before its bar appears, and how often the bar's clock moves.
const DELAY: Duration = Duration::from_secs(1);

/// Runs `task`, which counts `units`, and takes the bar away afterwards.
pub(super) fn show<T>(units: &'static str, task: impl FnOnce(Option<Progress>) -> T) -> T {
    if !std::io::stderr().is_terminal() {
        return task(None);
    }
    let style = ProgressStyle::with_template("{elapsed} {wide_bar} {pos}/{len} {msg}")
        .expect("the template is valid");
    let bar = ProgressBar::hidden().with_style(style).with_message(units);
    let (moved, (running, ended)) = (bar.clone(), mpsc::channel::<()>());
    std::thread::scope(|scope| {
        scope.spawn(move || {
            if ended.recv_timeout(DELAY) == Err(RecvTimeoutError::Timeout) {
                bar.set_draw_target(ProgressDrawTarget::stderr());
                bar.enable_steady_tick(DELAY);
                let _ = ended.recv();
            }
            bar.finish_and_clear();
        });
        let _running = running;
        task(Some(Progress::new(move |done, total| {
            moved.set_length(total);
            moved.set_position(done);
        })))
    })
}
