//! Refusing a run whose texture cannot fit, since a failed allocation ends the program without a word.

use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System};

use crate::methods::{Kind, Method, TrainingConfig, Variant};
use crate::run::Study;
use crate::train::views_at_once;
use crate::{Error, Result};

/// What the program and a small detector take.
const BASE_BYTES: f64 = 0.2e9;
/// A run that needs less is never refused: its detector and its pictures decide, and those are not counted.
const LEAST_BYTES: f64 = 0.6e9;
/// Addresses for each byte in use. Lists grow by doubling, and the allocator leaves gaps.
const ADDRESSES_PER_BYTE: f64 = 1.45;

impl Study<'_> {
    /// Fails if the texture and the batch need more memory than the system, a container or `ulimit -v` leaves.
    /// [`Self::recipe`] calls it. The environment variable `CAMOUFLAGE_IGNORE_MEMORY` turns it off.
    pub fn check_memory(&self) -> Result<()> {
        let size = self.config.choice(&self.scene).size;
        let needed = |painted| BASE_BYTES + self.textures_at_peak(size.area(), painted) * (12 * size.area()) as f64;
        if needed(1.0) < LEAST_BYTES || std::env::var_os("CAMOUFLAGE_IGNORE_MEMORY").is_some() {
            return Ok(());
        }
        let painted = self.scene.paint_mask(size)?.cells().iter().filter(|&&is_painted| is_painted).count();
        let needed = needed(painted as f64 / size.area() as f64);
        let limits = [
            (needed, available_bytes(), "the system or the container has free"),
            (needed * ADDRESSES_PER_BYTE, address_limit(), "`ulimit -v` allows"),
        ];
        for (needed, available, limit) in limits {
            if let Some(available) = available.filter(|&available| needed > available as f64) {
                let on_car = self.config.kind() == Kind::Vehicle;
                let setting = if on_car { "training.texture_size" } else { "pattern.texture_size" };
                return Err(Error::Memory { needed: needed as u64, available, limit, setting });
            }
        }
        Ok(())
    }

    /// The peak, in `f32` textures of so many `texels`, of which a share is `painted`. The figures count the copies
    /// that the parts make.
    fn textures_at_peak(&self, texels: usize, painted: f64) -> f64 {
        /// Baking and writing the texture and its controls, and reading them back.
        const EXPORT: f64 = 6.0;
        let TrainingConfig { method, batch, average, ref layers, .. } = self.config.training;
        let threads = rayon::current_num_threads().min(batch) as f64;
        let averaged = if average > 0.0 { 2.0 } else { 0.0 };
        // What stays for the whole run, and what a view takes while a thread works on it.
        let (held, working) = match (self.config.kind(), method) {
            _ if self.variant.as_ref().is_some_and(Variant::has_pattern) => return EXPORT,
            // Autograd keeps every term of the penalties.
            (Kind::Voronoi, Method::Pixels) => (3.0, 23.0),
            (Kind::Voronoi, _) => return EXPORT.max(3.0 * threads),
            // Each layer lists four taps for each painted texel. Adam works on a quarter of the texture.
            (_, Method::Layered) => (1.75 + 3.7 * (layers.len() + 1) as f64 * painted, 1.0),
            (_, Method::Surface) => (3.0 + 1.5 * painted, 2.0),
            (_, Method::Paper | Method::PaperPlus | Method::Ngc | Method::Lpgd | Method::Adam) => (3.0, 1.0),
            _ => return EXPORT,
        };
        // A checkpoint takes no more than the export.
        held + averaged + EXPORT.max(self.textures_in_step(texels, painted, working))
    }

    /// The gradients of a batch whose parameters are the texture.
    fn textures_in_step(&self, texels: usize, painted: f64, working: f64) -> f64 {
        let TrainingConfig { method, batch, normalize, .. } = self.config.training;
        let detectors = self.detectors.len();
        let at_once = views_at_once(3 * texels * detectors).min(batch);
        let (waiting, all) = ((at_once * detectors) as f64, (batch * detectors) as f64);
        let working = working * rayon::current_num_threads().min(at_once) as f64;
        if at_once == batch {
            return waiting + working.max(1.0 + if normalize { waiting } else { 0.0 });
        }
        let kept = match (self.config.kind(), method) {
            _ if self.variant.as_ref().is_some_and(Variant::has_combination) => all - waiting,
            // A view shows at most about half of the paint.
            (Kind::Vehicle, Method::Paper | Method::PaperPlus | Method::Surface | Method::Lpgd) => all * painted / 2.0,
            _ => 2.0,
        };
        waiting + working + kept
    }
}

/// What this process could hold in all, if the system tells. What it holds already counts as free, since most of
/// that may be left from an earlier run, for the next to use.
fn available_bytes() -> Option<u64> {
    let (mut system, id) = (System::new().ok()?, sysinfo::get_current_pid().ok()?);
    system.refresh_memory();
    let memory = ProcessRefreshKind::nothing().with_memory();
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[id]), false, memory);
    let process = system.process(id)?;
    // Not the group's free memory: its file cache gives way.
    let in_group = process.cgroup_limits().map_or(u64::MAX, |group| group.total_memory.saturating_sub(group.rss));
    let in_system = Some(system.available_memory()).filter(|&bytes| bytes > 0)? + system.free_swap();
    Some(in_system.min(in_group) + process.memory())
}

#[cfg(unix)]
fn address_limit() -> Option<u64> {
    rlimit::Resource::AS.get_soft().ok()
}

#[cfg(not(unix))]
fn address_limit() -> Option<u64> {
    None
}
