//! The `target` construct: map, make the kernel's arguments, launch, unmap.

use super::plan::{self, Plan};
use crate::abi::clauses::{Clause, Launch, MapType};
use crate::call::Call;
use crate::device_code::Region;
use crate::error::{Error, Result};
use crate::gpu::Profile;
use crate::invocation::Construct;
use crate::libomp;
use frontend::plugin::{CallInfo, Pointer, Supervisor};
use liboffload::{DeviceKind, DevicePtr, HostRange, Kernel, MemoryKind, Place, Queue};
use smallvec::SmallVec;

/// A CPU kernel makes no use of its launch environment.
const NO_ENVIRONMENT: usize = 0;

#[inline(always)]
pub(super) fn run(call: &Call, region: &Region, launch: &Launch<'_>) -> Result<()> {
    call.on_queue(
        #[inline(always)]
        |queue| match launch.clauses.len() {
            0 if call.plugins.is_none() => {
                start(call, queue, region, launch, &mut [NO_ENVIRONMENT][..launch.takes_environment.into()])
            }
            _ => run_with_clauses(call, queue, region, launch),
        },
    )
}

#[inline(never)]
fn run_with_clauses(call: &Call, queue: &Queue, region: &Region, launch: &Launch<'_>) -> Result<()> {
    Plan::with(
        #[inline(always)]
        |plan| {
            let data = call.lease().data();
            plan.add_all(call, Construct::Target, &launch.clauses)?;
            let maps_anything = !plan.batch.is_empty();
            if maps_anything {
                // SAFETY: the host ranges are the program's list items, which it keeps valid until the construct ends.
                unsafe {
                    // A plugin may read the counts, which a brief hold may not be in.
                    if call.plugins.is_none() {
                        data.enter_briefly(&mut plan.batch, queue, call.listener())
                    } else {
                        data.enter(&mut plan.batch, queue, call.listener())
                    }
                }?;
                plan.announce(call);
            }
            let mut arguments = Arguments { call, queue, privates: SmallVec::new() };
            arguments.collect(plan, launch)?;
            match call.plugins.and_then(|plugins| Some((plugins.supervisor()?, plugins.call()))) {
                Some((supervisor, info)) => start_watched(call, supervisor, info, queue, plan, region, launch),
                None => start(call, queue, region, launch, &mut plan.words),
            }?;
            if maps_anything {
                // SAFETY: as above.
                unsafe { data.exit(&mut plan.batch, queue, call.listener()) }?;
            }
            arguments.release_privates()
        },
    )
}

// clang made the kernel for this construct, and its parameters are the construct's, in order.
#[inline(always)]
fn start(call: &Call, queue: &Queue, region: &Region, launch: &Launch<'_>, arguments: &mut [usize]) -> Result<()> {
    if let Some(profile) = &region.gpu {
        return start_on_gpu(call, queue, (&region.kernel, profile), launch, arguments);
    }
    // A kernel may print, or sleep in libomp.
    let _postponed = frontend::cancel::postpone_if_threaded();
    let _team = launch.is_serial().then(libomp::alone);
    // SAFETY: see above.
    Ok(unsafe { queue.launch(&region.kernel, launch.geometry(), arguments, call.listener()) }?)
}

#[cold]
fn start_watched(
    call: &Call,
    supervisor: &dyn Supervisor,
    info: &CallInfo<'_>,
    queue: &Queue,
    plan: &mut Plan,
    region: &Region,
    launch: &Launch<'_>,
) -> Result<()> {
    if queue.device().kind() != DeviceKind::Isolated {
        return start(call, queue, region, launch, &mut plan.words);
    }
    let is_pointer = |(_, clause): &(usize, Clause)| {
        clause.kind.contains(MapType::KERNEL_PARAMETER) && !clause.kind.intersects(MapType::LITERAL | MapType::PRIVATE)
    };
    let pointer = |(index, clause): (usize, Clause)| {
        let (name, address) =
            (clause.label().variable().map(|variable| variable.name), plan.device_address(index, &clause));
        let section = address.ok().map(|base| DevicePtr(base).rebase(clause.object(), clause.begin));
        Pointer { name, value: address.unwrap_or_else(|host| host), section }
    };
    let pointers = Vec::from_iter(launch.clauses.iter().enumerate().filter(is_pointer).map(pointer));
    let outcome = supervisor.watch(info, queue.device(), &pointers, &mut |watcher| {
        // SAFETY: see `start`.
        unsafe { queue.launch_watched(&region.kernel, launch.geometry(), &plan.words, watcher, call.listener()) }
    });
    outcome.map_err(|error| match error {
        liboffload::Error::IllegalAddress { .. } => Error::StoppedByCheck,
        other => other.into(),
    })
}

#[inline(never)]
fn start_on_gpu(
    call: &Call,
    queue: &Queue,
    (kernel, profile): (&Kernel, &Profile),
    launch: &Launch<'_>,
    arguments: &mut [usize],
) -> Result<()> {
    profile.with_environment(queue, |environment| {
        if launch.takes_environment {
            arguments[0] = environment;
        }
        let geometry = profile.geometry(launch.geometry(), launch.iterations);
        // SAFETY: see `start`.
        Ok(unsafe { queue.launch(kernel, geometry, arguments, call.listener()) }?)
    })
}

struct Arguments<'a> {
    call: &'a Call<'a>,
    queue: &'a Queue,
    /// The `firstprivate` items that do not fit in a word, and their device copies.
    privates: SmallVec<[(HostRange, DevicePtr); 4]>,
}

impl Arguments<'_> {
    #[inline(always)]
    fn collect(&mut self, plan: &mut Plan, launch: &Launch<'_>) -> Result<()> {
        const UNUSUAL: MapType = MapType::LITERAL.union(MapType::PRIVATE).union(MapType::KERNEL_PARAMETER);
        if launch.takes_environment {
            plan.words.push(NO_ENVIRONMENT);
        }
        for (index, clause) in launch.clauses.iter().enumerate() {
            let word = match clause.kind & UNUSUAL {
                MapType::KERNEL_PARAMETER => {
                    plan.device_address(index, &clause).unwrap_or_else(|host| self.unmapped(host))
                }
                kind if kind.contains(MapType::KERNEL_PARAMETER | MapType::LITERAL) => clause.base,
                kind if kind.contains(MapType::KERNEL_PARAMETER) => self.make_private(&launch.clauses.get(index))?,
                _ => {
                    if clause.kind.contains(MapType::LAMBDA_CAPTURE) {
                        self.point_private_copy(&launch.clauses.get(index), clause.begin)?;
                    }
                    continue;
                }
            };
            plan.words.push(word);
        }
        Ok(())
    }

    /// A CPU kernel calls through a function pointer as it is, so this is the last chance to translate one.
    #[inline(never)]
    fn unmapped(&self, host: usize) -> usize {
        self.call.device().catalogue().indirect_function(host).map_or(host, |function| function.0)
    }

    #[inline(never)]
    fn make_private(&mut self, clause: &Clause) -> Result<usize> {
        // With `ATTACH` the item is the pointer at the base, and the section only says what that points into.
        let is_pointer = clause.kind.contains(MapType::ATTACH);
        let range = plan::section(&Clause { begin: if is_pointer { clause.base } else { clause.begin }, ..*clause })?;
        let (label, listener) = (clause.label(), self.call.listener());
        if range.start() == 0 && !range.is_empty() {
            return Err(Error::NullSection { label, size: clause.size });
        }
        let address = self.queue.allocate(range.len(), MemoryKind::Device, label, listener)?;
        self.privates.push((range, address));
        if clause.kind.intersects(MapType::TO | MapType::ATTACH) {
            let (to, from) = (Place::Device(self.queue.device(), address), Place::Host(range.start()));
            // SAFETY: the source is the program's list item, and the destination was just allocated for it.
            unsafe { self.queue.copy(to, from, range.len(), label, listener) }?;
        }
        if is_pointer {
            self.point_private_copy(clause, clause.object())?;
        }
        Ok(address.rebase(range.start(), clause.base).0)
    }

    /// If the pointer at the clause's base has a private copy, gives that the device address for `value`.
    fn point_private_copy(&self, clause: &Clause, value: usize) -> Result<()> {
        let holds_it = |(range, _): &&(HostRange, DevicePtr)| {
            HostRange::new(clause.base, size_of::<usize>()).is_some_and(|pointer| range.contains(pointer))
        };
        if let Some((range, copy)) = self.privates.iter().rfind(holds_it)
            && let Some(target) = self.call.lease().data().find(HostRange::at(clause.begin))
        {
            let (pointer, bytes) = (copy.rebase(range.start(), clause.base), target.translate(value).0.to_ne_bytes());
            // SAFETY: the pointer lies inside the private copy.
            unsafe { self.queue.write(pointer, &bytes, clause.label(), self.call.listener()) }?;
        }
        Ok(())
    }

    #[inline]
    fn release_privates(&self) -> Result<()> {
        for &(_, address) in &self.privates {
            // SAFETY: only the kernel used the copy, and that is on this queue.
            unsafe { self.queue.release(address, self.call.listener()) }?;
        }
        Ok(())
    }
}
